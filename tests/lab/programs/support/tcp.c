// SPDX-License-Identifier: GPL-2.0
#include "tcp.h"

#include <netdb.h>
#include <netinet/tcp.h>
#include <unistd.h>

#include "check.h"

#define RETRY_US 20000

static int enable(int fd, int level, int option)
{
	int on = 1;

	CHECK(fd >= 0);
	CHECK(!setsockopt(fd, level, option, &on, sizeof(on)));
	return fd;
}

int tcp_listen(int port)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_port = htons(port) };
	int fd = enable(socket(AF_INET, SOCK_STREAM, 0), SOL_SOCKET, SO_REUSEADDR);

	CHECK(!bind(fd, (struct sockaddr *)&address, sizeof(address)));
	CHECK(!listen(fd, 1));
	return fd;
}

int tcp_accept(int listener)
{
	return enable(accept(listener, NULL, NULL), IPPROTO_TCP, TCP_NODELAY);
}

int tcp_connect(const char *host, int port)
{
	struct addrinfo hints = { .ai_family = AF_INET, .ai_socktype = SOCK_STREAM }, *found;
	struct sockaddr_in address;
	int error = getaddrinfo(host, NULL, &hints, &found);

	if (error)
		fail("%s: %s", host, gai_strerror(error));
	memcpy(&address, found->ai_addr, sizeof(address));
	freeaddrinfo(found);
	address.sin_port = htons(port);
	for (;;) {
		int fd = enable(socket(AF_INET, SOCK_STREAM, 0), IPPROTO_TCP, TCP_NODELAY);

		if (!connect(fd, (struct sockaddr *)&address, sizeof(address)))
			return fd;
		close(fd);
		usleep(RETRY_US);
	}
}

void tcp_send(int fd, const void *data, size_t size)
{
	if (send(fd, data, size, MSG_NOSIGNAL) != (ssize_t)size)
		fail("cannot write to the other end: %m");
}

void tcp_receive(int fd, void *data, size_t size)
{
	if (recv(fd, data, size, MSG_WAITALL) != (ssize_t)size)
		fail("the other end closed its TCP connection");
}
