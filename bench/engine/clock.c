// SPDX-License-Identifier: GPL-2.0
#include <linux/minmax.h>
#include <linux/time64.h>
#include <time.h>

#include "clock.h"

#define FLIGHT_NS (4 * NSEC_PER_USEC)
#define COST_ROUNDS 16
#define COST_READINGS 256

u64 engine_epoch;

u64 clock_ns(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * NSEC_PER_SEC + time.tv_nsec;
}

/* The least of several means: a clock may tick coarsely, and a round may be preempted. */
u64 clock_cost_ns(void)
{
	u64 least = TBV_NEVER;

	for (unsigned int round = 0; round < COST_ROUNDS; round++) {
		u64 start = clock_ns(), last = start;

		for (unsigned int i = 0; i < COST_READINGS; i++)
			last = clock_ns();
		least = min(least, last - start);
	}
	return least / COST_READINGS;
}

void engine_clock_run(void)
{
	engine_epoch = clock_ns() - now;
}

void engine_clock_step(void)
{
	now += FLIGHT_NS;
}
