/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Packets as records in the stream to a neighbour. engine/mesh makes them and decides where they
 * go. The peer's lock covers all of this.
 */
#ifndef TBV_RDMA_RELAY_H
#define TBV_RDMA_RELAY_H

#include "engine/stream/stream.h"

/* It holds the windows of all the streams that cross a cable among eight hosts. */
#define TBV_RELAY_QUEUE_PACKETS 8192
#define TBV_URGENT_PACKETS 256 /* queued beside those */
#define TBV_BATCH_PACKETS 32

struct tbv_peer;

struct tbv_packet {
	struct list_head node;
	u16 length;
	bool urgent; /* it goes first, so that a full queue cannot hold up a change of route */
	bool upkeep; /* it carries no program's data */
	u8 bytes[] __aligned(8);
};

/* What became of a packet that arrived. Each has a counter. */
enum tbv_packet_fate {
	TBV_FATE_NO_ROUTE,
	TBV_FATE_FORWARDED,
	TBV_FATE_DELIVERED,
	TBV_FATE_REFUSED,
};

/* A packet's place in a frame, which a batch holds while the lock is dropped. */
struct tbv_packet_place {
	struct tbv_frame *frame;
	u8 *bytes;
	u32 length;
	struct tbv_packet *leaving; /* to copy there, or NULL if the packet has arrived */
	enum tbv_packet_fate fate; /* the caller sets these two for one that has arrived */
	bool upkeep;
};

/* The packets to and from one neighbour. */
struct tbv_relay {
	u32 queued; /* in both lists */
	u32 urgent_count;
	bool open; /* a cable to it works, and both ends relay */
	bool has_turn; /* it takes every other frame */
	u32 flushes;
	u32 arriving; /* packets that a batch holds */
	u64 upkeep; /* such packets, sent and received */
	struct list_head urgent;
	struct list_head normal;
	struct list_head dropped; /* counted, and for the caller to free without the lock */
};

/* Takes the packet. False: it is counted as dropped. */
bool tbv_relay_send(struct tbv_peer *peer, struct tbv_packet *packet);

/* Drops all that is queued. */
void tbv_relay_flush(struct tbv_peer *peer);

#endif
