// SPDX-License-Identifier: GPL-2.0
/*
 * How long the peer's lock is held when two CPUs work for one end, over two rails. So that two
 * cores are enough, both threads serve a until its rings are full, and then b until they are empty.
 * The engine's clock is virtual, since each end stands still during the other's turn.
 */
#include <stdio.h>

#include "clock.h"
#include "workloads.h"

struct crew {
	struct poller pollers[2];
	u32 working ____cacheline_aligned; /* threads */
};

static const struct writes *writes;
static struct crew senders, receivers;
static bool round_over;

/* A thread that has run out of work rests until the other starts a full batch, or stops too. */
static bool called_back(struct crew *crew, const struct end *end)
{
	u32 seen = READ_ONCE(end->full_batches);

	__atomic_fetch_sub(&crew->working, 1, __ATOMIC_RELAXED);
	while (READ_ONCE(crew->working)) {
		if (READ_ONCE(end->full_batches) != seen) {
			__atomic_fetch_add(&crew->working, 1, __ATOMIC_RELAXED);
			return true;
		}
		cpu_relax();
	}
	return false;
}

static void take_turn(struct crew *crew, unsigned int thread)
{
	struct poller *poller = &crew->pollers[thread];

	__atomic_fetch_add(&crew->working, 1, __ATOMIC_RELAXED);
	pair_meet();
	do
		poller_poll(poller);
	while (poller->more || called_back(crew, poller->end));
}

static void run_round(unsigned int thread, u32 round)
{
	u64 done = (u64)(round + 1) * writes->messages;

	if (!thread)
		writes_post(writes, round, &senders.pollers[0]);
	do {
		take_turn(&senders, thread);
		take_turn(&receivers, thread);
		pair_meet();
		if (!thread) {
			engine_clock_step();
			round_over = a.sends_done == done;
		}
		pair_meet();
	} while (!round_over);
}

static void reset(struct crew *crew)
{
	for (unsigned int i = 0; i < 2; i++) {
		crew->pollers[i].held_ns = 0;
		crew->pollers[i].holds = 0;
		crew->pollers[i].copies = 0;
	}
}

static void print_crew(const char *name, const struct crew *crew)
{
	const struct poller *one = &crew->pollers[0], *two = &crew->pollers[1];

	printf("\"%s_held_ns\": %llu, \"%s_holds\": %llu, ", name, one->held_ns + two->held_ns,
	       name, one->holds + two->holds);
	printf("\"%s_copies\": %llu, \"%s_lesser_copies\": %llu, ", name, one->copies + two->copies,
	       name, min(one->copies, two->copies));
}

static void print_sample(void)
{
	printf("{\"frames\": %llu, ", writes_bytes(writes) / PAYLOAD);
	print_crew("sender", &senders);
	print_crew("receiver", &receivers);
	printf("\"clock_ns\": %llu}\n", clock_cost_ns());
}

static void run_thread(unsigned int thread)
{
	u32 warm_up = writes_rounds_in_pass(writes);

	for (u32 round = 0; round < warm_up + writes->samples; round++) {
		run_round(thread, round);
		if (thread)
			continue;
		if (round + 1 == warm_up)
			writes_check(writes);
		if (round >= warm_up)
			print_sample();
		reset(&senders);
		reset(&receivers);
	}
}

static void open_crew(struct crew *crew, struct end *end)
{
	for (unsigned int i = 0; i < 2; i++) {
		poller_init(&crew->pollers[i], end, i);
		crew->pollers[i].times_lock = true;
	}
}

void run_contended(const struct writes *wanted)
{
	writes = wanted;
	ends_open(2, writes->qps, writes->size);
	open_crew(&senders, &a);
	open_crew(&receivers, &b);
	pair_run(run_thread);
	writes_check(writes);
}
