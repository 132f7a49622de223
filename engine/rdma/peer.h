/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The RDMA layer: RC, UC and datagrams as records in the stream to one peer.
 *
 * Like the stream it does no I/O, reads no clock and takes no lock. The caller holds the peer's
 * lock (peer->stream.lock) around every call, and that covers the peer and its connected QPs. After
 * any call there may be frames to send, and the deadline may have moved.
 *
 * The engine decides under the lock which bytes go where, and lists the copies in a batch. The
 * caller makes them with the lock dropped. So a CPU that an interrupt or the deadline has woken
 * does this:
 *
 *	tbv_rail_sent() and tbv_rail_receive() for what the rings have finished
 *	while (tbv_peer_deliver()) { unlock; tbv_batch_copy(); lock; tbv_peer_delivered(); }
 *	tbv_rail_take_buffer() to refill the receive rings
 *	tbv_peer_tick(), if the deadline has passed and every ring has been reaped
 *	while (tbv_peer_fill()) { unlock; tbv_batch_copy(); post; lock; tbv_peer_filled(); }
 *	arm the timer for tbv_peer_deadline()
 *
 * A batch that delivered packets also goes to tbv_mesh_receive(), while the lock is dropped.
 *
 * Any number of CPUs may do so at once, each with a batch of its own, as long as each rail's frames
 * are received in the order of its ring.
 */
#ifndef TBV_RDMA_PEER_H
#define TBV_RDMA_PEER_H

#include "datagram.h"
#include "engine/stream/stream.h"
#include "relay.h"

#define TBV_BATCH_COPIES 32

struct tbv_region; /* the environment's memory region; opaque here */

/* A checked place in a region, which stays usable until the region is released. */
struct tbv_span {
	struct tbv_region *region;
	u64 offset;
	bool revocable; /* a request may invalidate its key, so it is copied under the lock */
};

/* A copy between a frame and memory, which is left for after the lock is dropped. */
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

/* One CPU's share of the work, which it alone uses. It is too large for the stack. */
struct tbv_batch {
	struct tbv_tx_batch tx;
	struct list_head datagrams; /* whole ones that were delivered; the caller takes them */
	unsigned int copy_count;
	unsigned int packet_count;
	/* A run: copies that continue the last one, and so need no new check of its key. */
	u32 run_offset; /* in the scatter list */
	u32 run_left; /* bytes that have passed the checks */
	u32 run_access;
	struct tbv_copy copies[TBV_BATCH_COPIES];
	u64 packets_from; /* the host ID of the neighbour that sent them */
	struct tbv_packet_place packets[TBV_BATCH_PACKETS];
};

/* The next ACK record for one remote QP. It outlives the local QP, whose last NAK it may be. */
struct tbv_ack {
	struct list_head node;
	u32 generation; /* of the stream that it belongs to */
	u32 remote;
	u32 local;
	u32 number;
	u8 epoch;
	u8 attempt;
	u8 syndrome;
	u8 rnr_timer;
	bool has_number;
	bool refused; /* the rest of this attempt is discarded */
	bool queued;
};

/* A slot of the local QP numbers, with the DISCONNECT and RECONNECT records that it owes. */
struct tbv_qp_slot {
	struct tbv_qp *qp; /* if it is connected to this peer */
	struct list_head node;
	u32 generation; /* of the stream that the rest belongs to */
	u32 disconnect_from; /* 0: none */
	u32 disconnect_to;
	bool reconnect;
	bool queued;
};

/* The flows and control records that wait for room in a frame. */
struct tbv_scheduler {
	struct list_head new_flows; /* those that were idle */
	struct list_head old_flows;
	struct list_head stopped; /* those of streams that have ended */
	struct list_head acks;
	struct list_head notices; /* slots that owe a DISCONNECT or a RECONNECT */
	bool old_flows_turn;
	bool acks_due; /* those two lists must not wait for other records */
	u64 acks_at; /* the delayed ACK's timer */
};

/* The QPs' timers, and work that a call's budget cut short. See deferred.c. */
struct tbv_deferred {
	u64 deadline;
	int budget; /* what is left to the call that is running */
	struct timerqueue_head prompt; /* timers that run when they are due */
	struct timerqueue_head paced; /* those of long waits, which take turns at a fixed rate */
	u64 next_turn;
	struct list_head connected; /* the live QPs of this stream */
	struct list_head orphans; /* those of ended streams, which have yet to fail */
	struct list_head working; /* live QPs with deferred work */
	struct list_head flushing; /* failed ones */
	struct list_head stale_datagrams; /* of ended streams, yet to be dropped */
};

/* Another host, or this one. It is large: allocate it zeroed, from virtual memory. */
struct tbv_peer {
	u32 generation; /* counts the streams that have ended */
	u32 qp_count; /* QPs whose peer this is */
	u32 messages; /* RC and UC messages carried out, for a program that awaits one */

	/* Progress through the frame that is being delivered. */
	u32 rx_offset; /* of its next record */
	bool rx_tail_left; /* all of that record but its tail is delivered */
	u32 rx_copies; /* unfinished copies out of frames, on any CPU */

	struct tbv_deferred deferred;
	struct tbv_scheduler scheduler;
	struct tbv_relay relay;
	struct tbv_peer_counters counters;
	struct tbv_datagram_queue datagrams[TBV_DATAGRAM_KINDS];
	struct tbv_stream stream;
	struct tbv_qp_slot slots[TBV_MAX_QPS]; /* by local QP number */
	struct tbv_ack acks[TBV_MAX_QPS]; /* by remote QP number */
};

static inline struct tbv_peer *tbv_stream_peer(struct tbv_stream *stream)
{
	return container_of(stream, struct tbv_peer, stream);
}

void tbv_peer_init(struct tbv_peer *peer, const struct tbv_host *host, spinlock_t *lock);

/* Whether everything that was queued has been framed and acknowledged. */
bool tbv_peer_quiet(const struct tbv_peer *peer);

u64 tbv_peer_deadline(const struct tbv_peer *peer);
void tbv_peer_tick(struct tbv_peer *peer, u64 now);

/*
 * Delivers up to TBV_BATCH_FRAMES frames in order. True if it did that many, spent its budget, or
 * the batch has copies, datagrams or packets; then tbv_peer_delivered() must follow, and after it
 * another call of this, since frames may be waiting.
 */
bool tbv_peer_deliver(struct tbv_peer *peer, struct tbv_batch *batch, u64 now);
void tbv_peer_delivered(struct tbv_peer *peer, struct tbv_batch *batch);

/* As tbv_stream_fill(). If it is true, the batch's copies come before its frames are posted. */
static inline bool tbv_peer_fill(struct tbv_peer *peer, struct tbv_batch *batch, u64 now)
{
	batch->copy_count = 0;
	batch->packet_count = 0;
	return tbv_stream_fill(&peer->stream, &batch->tx, now);
}

void tbv_peer_filled(struct tbv_peer *peer, struct tbv_batch *batch);

/* Moves the batch's bytes. The only call that is made without the lock. */
void tbv_batch_copy(struct tbv_batch *batch);

#endif
