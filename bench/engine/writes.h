/* SPDX-License-Identifier: GPL-2.0 */
/* The RDMA writes of a workload, from a to b. */
#ifndef BENCH_WRITES_H
#define BENCH_WRITES_H

#include "poller.h"

#define HEADERS (sizeof(struct tbv_wire_frame) + sizeof(struct tbv_wire_record))
#define PAYLOAD (TBV_FRAME_SIZE - HEADERS)

struct writes {
	u32 qps;
	u32 length; /* of a message */
	u32 messages; /* in a sample */
	size_t size; /* of each end's memory, which the messages walk through */
	u32 samples;
};

static inline u64 writes_bytes(const struct writes *writes)
{
	return (u64)writes->messages * writes->length;
}

/* Where a message lies. A round is one sample's worth of them. */
size_t writes_offset(const struct writes *writes, u32 round, u32 message);

/* The rounds that reach all of the memory. */
u32 writes_rounds_in_pass(const struct writes *writes);

/* Posts a round, and rings the doorbell. */
void writes_post(const struct writes *writes, u32 round, struct poller *poller);

/* After a pass: b must hold a's bytes, and no frame may have been sent twice. */
void writes_check(const struct writes *writes);

#endif
