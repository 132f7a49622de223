// SPDX-License-Identifier: GPL-2.0
/*
 * Writes over one rail, with a thread for each end and the real clock. Each sample is a round of
 * plain copies and then one by the engine. Time spent waiting for the other end is not work.
 */
#include <malloc.h>
#include <stdio.h>

#include "clock.h"
#include "plain.h"
#include "workloads.h"

enum {
	SENDER,
	RECEIVER
};

struct timing {
	u64 worked_ns;
	u64 at; /* when the sender began, or the receiver had the last byte */
} ____cacheline_aligned;

static const struct writes *writes;
static struct poller pollers[2];
static struct timing engine[2], plain[2];

static struct {
	u32 rounds;
} ____cacheline_aligned completed;

static u64 poll_if_due(struct poller *poller)
{
	u64 start = engine_clock();

	if (!poller_due(poller, start)) {
		cpu_relax();
		return 0;
	}
	poller_poll(poller);
	return engine_clock() - start;
}

static void engine_send(struct timing *timing, u32 round)
{
	u64 done = a.sends_done + writes->messages;

	timing->at = clock_ns();
	writes_post(writes, round, &pollers[SENDER]);
	timing->worked_ns = clock_ns() - timing->at;
	while (a.sends_done != done)
		timing->worked_ns += poll_if_due(&pollers[SENDER]);
	WRITE_ONCE(completed.rounds, round + 1);
}

static void engine_receive(struct timing *timing, u32 round)
{
	u32 done = b.station.peer.messages + writes->messages;

	timing->worked_ns = 0;
	while (b.station.peer.messages != done)
		timing->worked_ns += poll_if_due(&pollers[RECEIVER]);
	timing->at = clock_ns();
	while (READ_ONCE(completed.rounds) != round + 1)
		timing->worked_ns += poll_if_due(&pollers[RECEIVER]);
}

static void engine_round(unsigned int thread, u32 round)
{
	pair_meet();
	if (thread == SENDER)
		engine_send(&engine[thread], round);
	else
		engine_receive(&engine[thread], round);
	pair_meet();
}

static void plain_round(unsigned int thread, u32 round)
{
	struct timing *timing = &plain[thread];

	pair_meet();
	if (thread == SENDER) {
		timing->at = clock_ns();
		timing->worked_ns = plain_send(writes, round);
	} else {
		timing->worked_ns = plain_receive(writes, round);
		timing->at = clock_ns();
	}
}

static void print_timings(const char *name, const struct timing timings[2])
{
	printf("\"%s_sender_ns\": %llu, \"%s_receiver_ns\": %llu, \"%s_ns\": %llu, ", name,
	       timings[SENDER].worked_ns, name, timings[RECEIVER].worked_ns, name,
	       timings[RECEIVER].at - timings[SENDER].at);
}

static void print_sample(void)
{
	struct mallinfo2 heap = mallinfo2();

	printf("{\"bytes\": %llu, \"frames\": %llu, ", writes_bytes(writes),
	       writes_bytes(writes) / PAYLOAD);
	print_timings("engine", engine);
	print_timings("plain", plain);
	printf("\"heap\": %zu}\n", heap.uordblks + heap.hblkhd - 2 * writes->size);
}

static void run_end(unsigned int thread)
{
	u32 round = 0;

	/* One pass by the engine alone, to warm up and to show that it moves the right bytes. */
	while (round < writes_rounds_in_pass(writes))
		engine_round(thread, round++);
	if (thread == SENDER)
		writes_check(writes);
	for (u32 i = 0; i < writes->samples; i++) {
		plain_round(thread, round++);
		engine_round(thread, round++);
		if (thread == SENDER)
			print_sample();
	}
}

void run_bulk(const struct writes *wanted)
{
	writes = wanted;
	ends_open(1, writes->qps, writes->size);
	plain_open();
	poller_init(&pollers[SENDER], &a, 0);
	poller_init(&pollers[RECEIVER], &b, 0);
	engine_clock_run();
	pair_run(run_end);
	writes_check(writes);
}
