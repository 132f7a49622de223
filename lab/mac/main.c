// SPDX-License-Identifier: GPL-2.0
/*
 * The program on the stand-in Mac. It swaps addresses as ibv_uc_pingpong's server does, then sends
 * each message back. `mac-peer SIZE COUNT` serves one client. With no arguments it serves any
 * number, and each orders its echoes over TCP, with lines of "SIZE COUNT".
 */
#include <arpa/inet.h>
#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "qp.h"

#define PORT 18515
#define ADDRESS_SIZE sizeof("0000:000000:000000:00000000000000000000000000000000")
#define NUMBER_AT 5
#define GID_AT 19

static int listen_for_clients(void)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_port = htons(PORT) };
	int listener = socket(AF_INET, SOCK_STREAM, 0), yes = 1;

	if (listener < 0 || setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes)) ||
	    bind(listener, (struct sockaddr *)&address, sizeof(address)) ||
	    listen(listener, SOMAXCONN))
		err(1, "cannot listen on port %d", PORT);
	return listener;
}

static int next_client(int listener)
{
	int client = accept(listener, NULL, NULL);

	if (client < 0)
		err(1, "accept");
	return client;
}

static void read_exactly(int client, char *bytes, size_t size)
{
	if (recv(client, bytes, size, MSG_WAITALL) != (ssize_t)size)
		errx(1, "the client hung up");
}

static struct in6_addr parse_gid(const char *digits)
{
	struct in6_addr gid;

	for (size_t i = 0; i < sizeof(gid); i++)
		gid.s6_addr[i] = strtoul((char[]){ digits[2 * i], digits[2 * i + 1], 0 }, NULL, 16);
	return gid;
}

static void meet(int client, int qp)
{
	char text[ADDRESS_SIZE];
	struct sockaddr_in ours = { 0 };
	socklen_t size = sizeof(ours);
	struct in6_addr gid;

	read_exactly(client, text, sizeof(text));
	text[sizeof(text) - 1] = 0;
	gid = parse_gid(text + GID_AT);
	qp_connect(qp, strtoul(text + NUMBER_AT, NULL, 16), &gid);

	if (getsockname(client, (struct sockaddr *)&ours, &size))
		err(1, "getsockname");
	snprintf(text, sizeof(text), "0000:%06x:000000:%020xffff%08x", qp_number(qp) & 0xffffff, 0,
		 ntohl(ours.sin_addr.s_addr));
	if (write(client, text, sizeof(text)) < 0)
		err(1, "cannot answer the client");
	read_exactly(client, text, sizeof("done"));
}

/* The first receive is posted. Each next one precedes an echo, as a client may lack credits. */
static void echo(int qp, size_t size, unsigned long count)
{
	static uint8_t message[MAX_MESSAGE];

	while (count--) {
		size_t length = qp_receive(qp, message, size);

		if (count)
			qp_post_receive(qp, size);
		qp_send(qp, message, length);
	}
}

static void serve_one(int client, size_t size, unsigned long count)
{
	int qp = qp_create();

	qp_post_receive(qp, size);
	meet(client, qp);
	echo(qp, size, count);
	qp_destroy(qp);
}

static _Noreturn void take_orders(int client)
{
	int qp = qp_create();
	FILE *orders = fdopen(client, "r");
	char line[64], *rest;

	if (!orders)
		err(1, "fdopen");
	meet(client, qp);
	while (fgets(line, sizeof(line), orders)) {
		size_t size = strtoul(line, &rest, 10);

		qp_post_receive(qp, size);
		echo(qp, size, strtoul(rest, NULL, 10));
	}
	/* The client sees the connection close only when the QP's number is free again. */
	qp_destroy(qp);
	exit(0);
}

int main(int argc, char **argv)
{
	int listener;

	if (argc != 1 && argc != 3)
		errx(2, "usage: mac-peer [SIZE COUNT]");
	listener = listen_for_clients();
	signal(SIGCHLD, SIG_IGN);
	while (argc == 1) {
		int client = next_client(listener);

		if (!fork()) {
			close(listener);
			take_orders(client);
		}
		close(client);
	}
	serve_one(next_client(listener), strtoul(argv[1], NULL, 10), strtoul(argv[2], NULL, 10));
	return 0;
}
