/* SPDX-License-Identifier: GPL-2.0 */
/* The copies of a round of writes with no engine, but with its ring and its batches. */
#ifndef BENCH_PLAIN_H
#define BENCH_PLAIN_H

#include "writes.h"

void plain_open(void);

/* One thread calls each, at the same time. They give their time at work. */
u64 plain_send(const struct writes *writes, u32 round);
u64 plain_receive(const struct writes *writes, u32 round);

#endif
