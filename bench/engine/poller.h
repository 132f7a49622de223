/* SPDX-License-Identifier: GPL-2.0 */
/* One CPU's work for an end, with the peer's lock taken and dropped as in driver/peer. */
#ifndef BENCH_POLLER_H
#define BENCH_POLLER_H

#include "ends.h"

struct poller {
	struct end *end;
	struct tbv_rail *rail; /* it alone reaps and refills this one, but it may fill any */
	struct ring *outward;
	struct ring *inward;

	/* How its last call left things. */
	bool more;
	bool ring_bound;
	u64 deadline;

	bool times_lock;
	u64 held_ns; /* includes one reading of the clock for each hold */
	u64 holds;
	u64 copies;

	struct tbv_frame *chunk[CHUNK];
	struct tbv_batch batch;
} ____cacheline_aligned;

void poller_init(struct poller *poller, struct end *end, unsigned int rail);

/* From this offset in the end's memory, and for a write to the same at the other end. */
void poller_post(struct poller *poller, u32 qp, enum tbv_opcode opcode, size_t offset, u32 length);

/* What the module does after a doorbell, and after an interrupt or its timer. */
void poller_doorbell(struct poller *poller);
void poller_poll(struct poller *poller);

/* Whether the module would poll now. It takes no lock. */
bool poller_due(const struct poller *poller, u64 time);

#endif
