// SPDX-License-Identifier: GPL-2.0
/* A socket for each other rank. No call blocks, since both ends may fill theirs at once. */
#include <poll.h>
#include <sys/socket.h>

#include "options.h"
#include "support/check.h"
#include "support/rdma.h"
#include "transport.h"

static struct neighbour {
	int fd;
	uint8_t *outgoing, *incoming;
	long unsent, unreceived;
} neighbours[MAX_RANKS];

static void stream_open(const int *sockets)
{
	for_each_other(other) {
		neighbours[other].fd = sockets[other];
		neighbours[other].outgoing = map_memory(options.size);
		neighbours[other].incoming = map_memory(options.size);
	}
}

static long bytes_moved(ssize_t result)
{
	if (!result)
		fail("another rank closed its TCP connection");
	if (result < 0 && errno != EAGAIN)
		fail("a TCP connection failed: %m");
	return result < 0 ? 0 : result;
}

static void push(struct neighbour *to)
{
	const uint8_t *rest = to->outgoing + options.size - to->unsent;

	to->unsent -= bytes_moved(send(to->fd, rest, to->unsent, MSG_DONTWAIT | MSG_NOSIGNAL));
}

static void pull(struct neighbour *from)
{
	uint8_t *rest = from->incoming + options.size - from->unreceived;

	from->unreceived -= bytes_moved(recv(from->fd, rest, from->unreceived, MSG_DONTWAIT));
}

static void finish_transfers(void)
{
	for (;;) {
		struct pollfd busy[MAX_RANKS];
		int count = 0;

		for_each_other(other) {
			struct neighbour *each = &neighbours[other];
			short events;

			if (each->unsent)
				push(each);
			if (each->unreceived)
				pull(each);
			events = (each->unsent ? POLLOUT : 0) | (each->unreceived ? POLLIN : 0);
			if (events)
				busy[count++] = (struct pollfd){ .fd = each->fd, .events = events };
		}
		if (!count)
			return;
		CHECK(poll(busy, count, options.sleep ? -1 : 0) >= 0);
	}
}

static uint8_t *stream_outgoing(int other, long)
{
	return neighbours[other].outgoing;
}

static double stream_send(int other, long)
{
	double start = now();

	neighbours[other].unsent = options.size;
	push(&neighbours[other]);
	return now() - start;
}

static void stream_receive(long)
{
	for_each_other(other)
		neighbours[other].unreceived = options.size;
	finish_transfers();
}

static const uint8_t *stream_incoming(int other, long)
{
	return neighbours[other].incoming;
}

static void stream_release(long)
{
	finish_transfers();
}

const struct transport over_tcp = {
	.open = stream_open,
	.outgoing = stream_outgoing,
	.send = stream_send,
	.receive = stream_receive,
	.incoming = stream_incoming,
	.release = stream_release,
	.drain = finish_transfers,
};
