/* SPDX-License-Identifier: GPL-2.0 */
/* How busy a peer is, and so how often its timer should poll it. Private to driver/peer. */
#ifndef TBV_PEER_LOAD_H
#define TBV_PEER_LOAD_H

#include "engine/stream/stream.h"

/* A frame costs about as much as copying this many bytes. */
#define TBV_FRAME_COST 512

/* It starts zeroed, and the peer's lock covers it. Times are in ns. */
struct tbv_load {
	u64 busy_until;
	u64 counted_since;
	u64 paced_since;
	u32 cost; /* bytes and frame costs since counted_since */
	u32 frames; /* since paced_since */
	u32 round_trip; /* the shortest that this peer has shown, or 0 */
	u32 pace; /* the time that half of what the transmit rings hold takes to move, or 0 */
};

static inline void tbv_load_count_frame(struct tbv_load *load, const struct tbv_frame *frame)
{
	load->cost += frame->length + TBV_FRAME_COST;
	load->frames++;
}

/* Moves busy_until and the interval, from the frames counted since they last moved. */
void tbv_load_measure(struct tbv_load *load, const struct tbv_stream *stream, u64 now);

/* The time between two polls of a busy peer. */
u64 tbv_load_interval(const struct tbv_load *load);

#endif
