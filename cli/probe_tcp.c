// SPDX-License-Identifier: GPL-2.0
/*
 * Most RDMA programs first meet over TCP, which a firewall may stop while it passes ping. A host
 * answers for a closed port with a reset, and any user can ask for that.
 */
#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "fields.h"
#include "output.h"
#include "probe.h"

/* Long enough for ARP to ask three times. */
#define PATIENCE_MS 2500

/* A firewall's "port unreachable" gives the same errno as a reset does. */
static bool icmp_came(int connection)
{
	struct msghdr message = { 0 };

	return recvmsg(connection, &message, MSG_ERRQUEUE) >= 0;
}

static const char *outcome(int connection, const union endpoint *destination)
{
	struct pollfd wait = { .fd = connection, .events = POLLOUT };

	if (connect(connection, &destination->any, sizeof(*destination)) && errno != EINPROGRESS)
		return "blocked";
	if (poll(&wait, 1, PATIENCE_MS) < 1)
		return "silent";
	return icmp_came(connection) ? "rejected" : "answered";
}

void probe_tcp(struct json_object *path, const union endpoint *destination)
{
	int family = destination->any.sa_family, on = 1;
	int connection = socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (connection < 0)
		fail("cannot open a TCP socket: %s", strerror(errno));
	if (family == AF_INET)
		setsockopt(connection, IPPROTO_IP, IP_RECVERR, &on, sizeof(on));
	else
		setsockopt(connection, IPPROTO_IPV6, IPV6_RECVERR, &on, sizeof(on));
	put_text(path, "tcp", outcome(connection, destination));
	close(connection);
}
