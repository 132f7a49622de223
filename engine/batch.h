/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Frames, and the copies into and out of them. The engine decides which bytes
 * go where under the peer's lock, and its caller moves them outside it.
 */
#ifndef TBV_BATCH_H
#define TBV_BATCH_H

#include <linux/list.h>
#include <linux/types.h>

#define TBV_BATCH_FRAMES 16
#define TBV_BATCH_COPIES 32

struct tbv_datagram;
struct tbv_qp;
struct tbv_rail;
struct tbv_region; /* the environment's memory region; opaque here */
struct tbv_send;

/* The environment embeds this in its buffer and sets data; the rest starts zeroed. */
struct tbv_frame {
	u8 *data; /* TBV_FRAME_SIZE bytes, 8-byte aligned */
	u32 length;
	u32 seq;
	u32 rail_seq;
	u16 copies; /* unfinished copies into or out of it */
	bool posted; /* with a transmit ring */
	bool kept; /* in a window */
	bool receives;
	struct tbv_rail *rail; /* whose pool it belongs to */
	struct list_head node; /* in a pool, in flight, or waiting to be resent */
};

/* A checked place in a region, which stays usable until the region is released. */
struct tbv_span {
	struct tbv_region *region;
	u64 offset;
	bool revocable; /* a request may invalidate its key, so it is copied under the lock */
};

struct tbv_copy {
	struct tbv_span span; /* with no region, an offset in the datagram */
	struct tbv_datagram *datagram;
	struct tbv_qp *qp;
	struct tbv_send *send;
	struct tbv_frame *frame;
	u8 *bytes; /* within the frame */
	u32 length;
	bool holds; /* the region, for itself and for the copies that continue it */
};

/* One context's share of the work. It is too large for the stack. */
struct tbv_batch {
	struct tbv_rail *rail; /* sending: post the frames here, in order */
	struct tbv_frame *frames[TBV_BATCH_FRAMES];
	unsigned int frame_count;
	struct list_head datagrams; /* delivering: whole ones, the caller's at once */
	unsigned int copy_count;
	/* The last copy may be continued, with no new look at its key. */
	u32 run_offset; /* in the scatter list */
	u32 run_left; /* bytes that have passed the checks */
	u32 run_access;
	struct tbv_copy copies[TBV_BATCH_COPIES];
};

/* Moves the batch's bytes. The only engine call that is made without the lock. */
void tbv_batch_copy(struct tbv_batch *batch);

#endif
