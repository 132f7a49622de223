/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a peer sends and does next: its flows, its control records, and work that is put off.
 * Private to the RDMA layer.
 */
#ifndef TBV_RDMA_SCHEDULE_H
#define TBV_RDMA_SCHEDULE_H

#include "record.h"

/*
 * Programs and the peer can pile up any amount of work, and the lock turns interrupts off. So each
 * call has a budget, and leaves the rest to the next ticks. The unit is the work of one completion.
 */
#define TBV_BUDGET 1024
#define TBV_FRAME_BUDGET 128 /* more than the requests that fit one frame */
#define TBV_QP_COST 32 /* failing a QP, or returning to one */
#define TBV_LOCAL_COST 4 /* a TBV_OP_LOCAL request */
#define TBV_BYTES_PER_COST 256

/* What a flow did with its turn. */
enum tbv_turn {
	TBV_TURN_DONE, /* it has nothing more to send for now */
	TBV_TURN_FRAME_FULL,
};

/* Its stream has ended. Until it has been failed, it must send nothing on the next one. */
static inline bool tbv_qp_orphaned(const struct tbv_qp *qp)
{
	return qp->generation != qp->peer->generation;
}

static inline void tbv_schedule(struct tbv_peer *peer, struct tbv_flow *flow)
{
	if (list_empty(&flow->node))
		list_add_tail(&flow->node, &peer->scheduler.new_flows);
	peer->stream.records_pending = true;
}

static inline void tbv_schedule_acks(struct tbv_peer *peer)
{
	peer->scheduler.acks_due = true;
	peer->stream.records_pending = true;
}

/* Follows anything that may have taken the last flow or control record off its list. */
static inline void tbv_schedule_update(struct tbv_peer *peer)
{
	const struct tbv_scheduler *scheduler = &peer->scheduler;

	peer->stream.records_pending = !list_empty(&scheduler->new_flows) ||
				       !list_empty(&scheduler->old_flows) || scheduler->acks_due ||
				       peer->relay.queued;
}

/* ack.c */
void tbv_ack_take_over(struct tbv_peer *peer, struct tbv_ack *ack, const struct tbv_record *record);
struct tbv_ack *tbv_ack_for_qp(const struct tbv_qp *qp);
void tbv_ack_send(struct tbv_peer *peer, struct tbv_ack *ack);
void tbv_ack_send_nak(struct tbv_peer *peer, struct tbv_ack *ack, u8 attempt, u8 syndrome);
void tbv_send_disconnect(struct tbv_qp *qp);
void tbv_send_reconnect(struct tbv_qp *qp);
enum tbv_turn tbv_acks_fill(const struct tbv_frame_ctx *ctx);

/*
 * The slot for the record's sender. Whatever it held for an earlier QP, an earlier reset of this
 * one or an earlier stream is dropped. The stream counts too, because a peer that has restarted
 * uses the same QP numbers and reset counts again.
 */
static inline struct tbv_ack *tbv_ack_for_record(struct tbv_peer *peer,
						 const struct tbv_record *record)
{
	struct tbv_ack *ack = &peer->acks[record->source % TBV_MAX_QPS];

	if (unlikely(ack->generation != peer->generation || ack->remote != record->source ||
		     ack->local != record->dest || ack->epoch != record->epoch))
		tbv_ack_take_over(peer, ack, record);
	return ack;
}

/* Until the deadline, the ACK goes only in a frame that is leaving anyway. */
static inline void tbv_ack_send_by(struct tbv_peer *peer, struct tbv_ack *ack, u64 deadline)
{
	if (!ack->queued)
		list_add_tail(&ack->node, &peer->scheduler.acks);
	ack->queued = true;
	peer->scheduler.acks_at = min(peer->scheduler.acks_at, deadline);
}

/* datagram.c */
void tbv_datagrams_init(struct tbv_peer *peer);
void tbv_datagrams_reset(struct tbv_peer *peer);
void tbv_datagram_copied(struct tbv_datagram *datagram);
enum tbv_turn tbv_datagram_fill(const struct tbv_frame_ctx *ctx, struct tbv_datagram_queue *queue);
void tbv_datagram_receive(const struct tbv_frame_ctx *ctx, const struct tbv_record *record);

/* relay.c */
void tbv_relay_init(struct tbv_relay *relay);
enum tbv_turn tbv_relay_fill(const struct tbv_frame_ctx *ctx);

/* False if the record has to wait for a batch to end. */
bool tbv_relay_receive(const struct tbv_frame_ctx *ctx, const struct tbv_record *record);

/* For a batch that has packets. The first runs without the lock. */
void tbv_relay_copy(struct tbv_batch *batch);
void tbv_relay_finish(struct tbv_peer *peer, struct tbv_batch *batch);

/* deferred.c */
void tbv_deferred_init(struct tbv_deferred *deferred);
void tbv_deferred_tick(struct tbv_peer *peer, u64 now);

/* The stream has ended. Its QPs fail, the first few of them at once. */
void tbv_deferred_stream_ended(struct tbv_peer *peer);

/* Called whenever the QP's deadline may have come closer. */
void tbv_qp_arm_timer(struct tbv_qp *qp);

/* Drops the QP's timer and its deferred work. */
void tbv_qp_cancel_work(struct tbv_qp *qp);

/* A paced QP has made progress, so the next paced timer need not wait a turn. */
void tbv_qp_refund_turn(struct tbv_qp *qp);

/* A later tick goes on with the QP's unexpected messages, requests and flush. */
void tbv_qp_defer(struct tbv_qp *qp);

static inline void tbv_budget_top_up(struct tbv_peer *peer, int budget)
{
	if (peer->deferred.budget < budget)
		peer->deferred.budget = budget;
}

static inline bool tbv_budget_left(const struct tbv_peer *peer)
{
	return peer->deferred.budget > 0;
}

/* False, with the QP deferred, if nothing is left. A QP with no peer has nothing piled up. */
static inline bool tbv_budget_spend(struct tbv_qp *qp, int cost)
{
	if (!qp->peer)
		return true;
	if (unlikely(!tbv_budget_left(qp->peer))) {
		tbv_qp_defer(qp);
		return false;
	}
	qp->peer->deferred.budget -= cost;
	return true;
}

#endif
