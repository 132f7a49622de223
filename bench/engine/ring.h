/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One direction of a rail, without locks. It stands for the two rings and the DMA between them.
 *
 * A frame crosses with no copy: the receiver keeps its buffer, and the sender's frame gets an empty
 * one in exchange. Lending it would not do, since an acknowledgment can leave while another CPU
 * still copies. So a sent frame loses its bytes, and cannot be sent again. None is ever lost.
 *
 * Each call may run beside the others but not beside itself, and the last two share a thread.
 */
#ifndef BENCH_RING_H
#define BENCH_RING_H

#include "engine/stream/stream.h"
#include "pair.h"

#define RAIL_DEPTH 96
#define RING_SLOTS 128

/* Frames that the module reaps or refills at a time. */
#define CHUNK 32

struct ring_slot {
	u8 *data;
	u32 length;
};

struct ring {
	u32 posted ____cacheline_aligned;
	u32 received ____cacheline_aligned;
	u32 reaped ____cacheline_aligned;
	struct tbv_frame *sent[RING_SLOTS];
	struct list_head empty ____cacheline_aligned; /* the receiver's frames */
	struct ring_slot slots[RING_SLOTS] ____cacheline_aligned;
};

void ring_init(struct ring *ring);

/* For the sender, which keeps count of the room. */
void ring_post(struct ring *ring, struct tbv_frame *const *frames, unsigned int count);
unsigned int ring_reap(struct ring *ring, struct tbv_frame *frames[CHUNK]);

/* For the receiver. */
void ring_refill(struct ring *ring, struct tbv_frame *const *frames, unsigned int count);
unsigned int ring_receive(struct ring *ring, struct tbv_frame *frames[CHUNK]);

static inline bool ring_can_reap(const struct ring *ring)
{
	return READ_ONCE(ring->received) != ring->reaped;
}

static inline bool ring_can_receive(const struct ring *ring)
{
	return READ_ONCE(ring->posted) != ring->received;
}

#endif
