/* SPDX-License-Identifier: GPL-2.0 */
/* The real clock, which times the work, and the engine's, which may be virtual. */
#ifndef BENCH_CLOCK_H
#define BENCH_CLOCK_H

#include "tests/fuzz/station.h"

extern u64 engine_epoch; /* 0 while the engine's clock is virtual */

u64 clock_ns(void);

/* What two readings add to the time between them. */
u64 clock_cost_ns(void);

/* The engine's clock starts as the stations' virtual one, and from this call follows real time. */
void engine_clock_run(void);

/* Moves the virtual clock by a frame's flight. No other thread may be reading it. */
void engine_clock_step(void);

static inline u64 engine_clock(void)
{
	return engine_epoch ? clock_ns() - engine_epoch : now;
}

#endif
