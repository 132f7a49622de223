// SPDX-License-Identifier: GPL-2.0
/*
 * The traffic of tensor-parallel inference: in each round every rank sends a message to every
 * other, waits for theirs, and pauses. It prints its times as JSON.
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "options.h"
#include "support/check.h"
#include "support/pattern.h"
#include "support/tcp.h"
#include "transport.h"

#define MICROSECONDS 1e6

struct times {
	double *seconds;
	size_t count;
};

static const struct transport *transport;
static int sockets[MAX_RANKS];
static struct times round_times, send_times;

void report_failure(const char *message)
{
	fprintf(stderr, "tbv-exchange: %s\n", message);
	_exit(1);
}

static void give_up(int)
{
	static const char message[] = "tbv-exchange: another rank did not answer in time\n";

	_exit(write(STDERR_FILENO, message, sizeof(message) - 1) < 0 ? 2 : 1);
}

/* Each rank calls those before it, and is called by those after it. */
static void meet(void)
{
	int listener = options.rank < options.ranks - 1 ? tcp_listen(options.port) : -1;
	uint8_t rank = options.rank;

	for (int other = 0; other < options.rank; other++) {
		sockets[other] = tcp_connect(options.hosts[other], options.port);
		tcp_send(sockets[other], &rank, sizeof(rank));
	}
	for (int callers = options.ranks - 1 - options.rank; callers; callers--) {
		int fd = tcp_accept(listener);

		tcp_receive(fd, &rank, sizeof(rank));
		if (rank <= options.rank || rank >= options.ranks || sockets[rank])
			fail("an unexpected rank %d called", rank);
		sockets[rank] = fd;
	}
	if (listener >= 0)
		close(listener);
}

static void barrier(void)
{
	char token = 0;

	for_each_other(other)
		tcp_send(sockets[other], &token, sizeof(token));
	for_each_other(other)
		tcp_receive(sockets[other], &token, sizeof(token));
}

static uint64_t seed(long round, int from, int to)
{
	return (round * MAX_RANKS + from) * MAX_RANKS + to;
}

static void write_messages(long round)
{
	for_each_other(other) {
		uint8_t *bytes = transport->outgoing(other, round);

		pattern_fill(bytes, options.size, seed(round, options.rank, other), 0);
		if (round + 1 == options.spoil)
			bytes[options.size - 1] ^= 1;
	}
}

static void verify_messages(long round)
{
	for_each_other(other) {
		long right = pattern_match(transport->incoming(other, round), options.size,
					   seed(round, other, options.rank), 0);

		if (right != options.size)
			fail("byte %ld of message %ld from rank %d is wrong", right, round + 1,
			     other);
	}
}

static void note(struct times *times, long round, double seconds)
{
	if (round >= options.warm_up)
		times->seconds[times->count++] = seconds;
}

static void exchange(long round)
{
	bool answers = options.ping_pong && options.rank == 1;
	double start = now();

	if (answers)
		transport->receive(round);
	for_each_other(other)
		note(&send_times, round, transport->send(other, round));
	if (!answers)
		transport->receive(round);
	note(&round_times, round, now() - start);
}

static void pause_until(double end)
{
	for (double left; (left = end - now()) > 0;)
		if (options.sleep)
			usleep(left * MICROSECONDS);
}

/* Messages are compared and written in the pause, which that lengthens only if it takes longer. */
static void run(void)
{
	double pause_end = 0;

	for (long round = 0; round < options.warm_up + options.rounds; round++) {
		alarm(options.timeout);
		write_messages(round);
		pause_until(pause_end);
		exchange(round);
		pause_end = now() + options.pause_us / MICROSECONDS;
		verify_messages(round);
		transport->release(round);
	}
	transport->drain();
}

static int compare_times(const void *left, const void *right)
{
	double a = *(const double *)left, b = *(const double *)right;

	return (a > b) - (a < b);
}

/* In microseconds, by nearest rank. */
static double percentile(struct times *times, size_t percent)
{
	qsort(times->seconds, times->count, sizeof(double), compare_times);
	return times->seconds[(times->count * percent + 99) / 100 - 1] * MICROSECONDS;
}

int main(int argc, char **argv)
{
	options_parse(argc, argv);
	transport = options.tcp ? &over_tcp : &over_rc;
	round_times.seconds = calloc(options.rounds, sizeof(double));
	send_times.seconds = calloc(options.rounds * options.ranks, sizeof(double));
	CHECK(round_times.seconds && send_times.seconds);
	signal(SIGALRM, give_up);
	alarm(options.timeout);

	meet();
	transport->open(sockets);
	barrier();
	fputs("connected\n", stderr);
	run();
	barrier();

	printf("{\"rounds\": %zu, \"median_us\": %.1f, \"p99_us\": %.1f, ", round_times.count,
	       percentile(&round_times, 50), percentile(&round_times, 99));
	printf("\"post_send_median_us\": %.1f, \"post_send_max_us\": %.1f}\n",
	       percentile(&send_times, 50), percentile(&send_times, 100));
	return 0;
}
