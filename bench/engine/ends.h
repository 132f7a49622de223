/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Two connected ends, with the module's window, ring depth, key checks and region copies. A
 * completion is only counted.
 */
#ifndef BENCH_ENDS_H
#define BENCH_ENDS_H

#include <pthread.h>

#include "driver/verbs/keys.h"
#include "ring.h"
#include "tests/fuzz/check.h"
#include "tests/fuzz/station.h"

#define MIB (1024 * 1024)
#define SEND_SLOTS 64

struct end {
	struct end *other;
	struct tbv_verbs_qp *qps;
	u8 *memory;
	u32 key;
	struct tbv_region region ____cacheline_aligned;
	struct ring rings[STATION_RAILS]; /* towards the other end */
	u32 full_batches ____cacheline_aligned; /* for each, the module would call on other CPUs */

	pthread_spinlock_t lock ____cacheline_aligned; /* the peer's, which covers the rest */
	u64 sends_done;
	u64 recvs_done;
	struct station station;
};

extern struct end a, b;

/* Connects RC QPs, and registers this much memory at each end. Only a's holds other than 0. */
void ends_open(unsigned int rails, u32 qp_count, size_t size);

#endif
