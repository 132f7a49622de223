/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Two ends in one thread, with the module's window, ring depth, key checks and region
 * copies. A frame crosses with no copy, as it does by DMA. A completion is only counted.
 */
#ifndef BENCH_ENDS_H
#define BENCH_ENDS_H

#include "driver/verbs/keys.h"
#include "tests/fuzz/check.h"
#include "tests/fuzz/station.h"

#define RAIL_DEPTH 96
#define SEND_SLOTS 64

struct end {
	struct station station;
	struct tbv_verbs_qp *qps;
	u8 *memory;
	struct tbv_region region;
	u32 key;
	struct tbv_frame *ring[RAIL_DEPTH + TBV_CONTROL_SLOTS];
	unsigned int posted;
	u64 sends_done;
	u64 recvs_done;
	u64 locked_ns; /* in calls that need the peer's lock, while timing_locks is set */
};

extern struct end a, b;
extern bool timing_locks;

u64 clock_ns(void);

/* Connects RC QPs, and registers this much memory at each end. Only a's holds other than 0. */
void ends_open(u32 qp_count, size_t size);

/* From this offset in the end's memory, and for a write to the same at the other end. */
void end_post(struct end *end, u32 qp, enum tbv_opcode opcode, size_t offset, u32 length);

/* What the module does after a doorbell, and after an interrupt. */
void end_transmit(struct end *end);
void end_receive(struct end *end, const struct end *from);

#endif
