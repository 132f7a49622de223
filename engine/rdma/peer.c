// SPDX-License-Identifier: GPL-2.0
/*
 * A peer's life, and whose records go into its next frame.
 *
 * Control records go first. New flows, which were idle, then alternate frame by frame with old
 * ones, as in fq_codel. So a small message waits for only one frame of a large one, and neither can
 * starve the other. Packets for other hosts take every other frame, however many flows there are.
 */
#include <linux/container_of.h>

#include "connection.h"

static inline enum tbv_turn take_turn(const struct tbv_frame_ctx *ctx, struct tbv_flow *flow)
{
	struct tbv_qp *qp;

	switch (flow->kind) {
	case TBV_FLOW_REQUESTS:
		qp = container_of(flow, struct tbv_qp, requester.flow);
		/* A program may still post to a QP whose stream has ended. */
		return tbv_qp_orphaned(qp) ? TBV_TURN_DONE : tbv_requester_fill(ctx, qp);
	case TBV_FLOW_RESPONSES:
		return tbv_rc_fill_responses(ctx,
					     container_of(flow, struct tbv_qp, responder.flow));
	default:
		return tbv_datagram_fill(ctx, container_of(flow, struct tbv_datagram_queue, flow));
	}
}

static inline enum tbv_turn serve(const struct tbv_frame_ctx *ctx, struct list_head *flows)
{
	while (!list_empty(flows)) {
		struct tbv_flow *flow = list_first_entry(flows, struct tbv_flow, node);
		u32 length = ctx->frame->length;

		if (take_turn(ctx, flow) == TBV_TURN_DONE) {
			list_del_init(&flow->node);
			continue;
		}
		/* One that found no room at all keeps its place. */
		if (ctx->frame->length != length)
			list_move_tail(&flow->node, &ctx->peer->scheduler.old_flows);
		return TBV_TURN_FRAME_FULL;
	}
	return TBV_TURN_DONE;
}

static inline enum tbv_turn fill_own(const struct tbv_frame_ctx *ctx)
{
	struct tbv_scheduler *scheduler = &ctx->peer->scheduler;
	bool old_first = scheduler->old_flows_turn;
	struct list_head *first = old_first ? &scheduler->old_flows : &scheduler->new_flows;
	struct list_head *second = old_first ? &scheduler->new_flows : &scheduler->old_flows;
	bool acks = scheduler->acks_due || !list_empty(&scheduler->acks);

	if (acks && tbv_acks_fill(ctx) == TBV_TURN_FRAME_FULL)
		return TBV_TURN_FRAME_FULL;
	tbv_budget_top_up(ctx->peer, TBV_FRAME_BUDGET);
	scheduler->old_flows_turn = !old_first && !list_empty(first);
	return serve(ctx, first) == TBV_TURN_DONE ? serve(ctx, second) : TBV_TURN_FRAME_FULL;
}

static bool packets_take_frame(const struct tbv_frame_ctx *ctx)
{
	struct tbv_relay *relay = &ctx->peer->relay;

	if (likely(!relay->queued))
		return false;
	relay->has_turn = !relay->has_turn;
	return relay->has_turn && tbv_relay_fill(ctx) == TBV_TURN_FRAME_FULL;
}

static bool fill_frame(struct tbv_stream *stream, struct tbv_tx_batch *tx, struct tbv_frame *frame,
		       u64 now)
{
	struct tbv_frame_ctx ctx = {
		.peer = tbv_stream_peer(stream),
		.batch = container_of(tx, struct tbv_batch, tx),
		.frame = frame,
		.now = now,
		.frame_size = stream->frame_size,
	};

	if (!packets_take_frame(&ctx) && fill_own(&ctx) == TBV_TURN_DONE && ctx.peer->relay.queued)
		tbv_relay_fill(&ctx);
	tbv_schedule_update(ctx.peer);
	return stream->records_pending && ctx.batch->copy_count < TBV_BATCH_COPIES;
}

void tbv_peer_filled(struct tbv_peer *peer, struct tbv_batch *batch)
{
	tbv_stream_posted(&batch->tx);
	if (batch->copy_count)
		tbv_batch_finish(peer, batch);
	if (batch->packet_count)
		tbv_relay_finish(peer, batch);
}

static void forget_acks(struct tbv_scheduler *scheduler)
{
	INIT_LIST_HEAD(&scheduler->acks);
	INIT_LIST_HEAD(&scheduler->notices);
	scheduler->acks_due = false;
	scheduler->acks_at = TBV_NEVER;
}

/*
 * There may be thousands of flows and ACKs, so no list is walked here. A flow unlinks itself when
 * its QP fails, and the generation shows an ACK to be stale.
 */
static void stream_ended(struct tbv_stream *stream)
{
	struct tbv_peer *peer = tbv_stream_peer(stream);
	struct tbv_scheduler *scheduler = &peer->scheduler;

	peer->generation++;
	peer->rx_offset = 0;
	peer->rx_tail_left = false;
	list_splice_tail_init(&scheduler->new_flows, &scheduler->stopped);
	list_splice_tail_init(&scheduler->old_flows, &scheduler->stopped);
	forget_acks(scheduler);
	tbv_datagrams_reset(peer);
	peer->relay.open = false;
	tbv_relay_flush(peer);
	tbv_deferred_stream_ended(peer);
	tbv_schedule_update(peer);
}

static const struct tbv_stream_ops stream_ops = {
	.fill = fill_frame,
	.ended = stream_ended,
};

void tbv_peer_init(struct tbv_peer *peer, const struct tbv_host *host, spinlock_t *lock)
{
	peer->stream.host = host;
	peer->stream.ops = &stream_ops;
	peer->stream.lock = lock;
	peer->stream.counters = &peer->counters;
	tbv_stream_init(&peer->stream);
	INIT_LIST_HEAD(&peer->scheduler.new_flows);
	INIT_LIST_HEAD(&peer->scheduler.old_flows);
	INIT_LIST_HEAD(&peer->scheduler.stopped);
	forget_acks(&peer->scheduler);
	tbv_deferred_init(&peer->deferred);
	tbv_datagrams_init(peer);
	tbv_relay_init(&peer->relay);
}

bool tbv_peer_quiet(const struct tbv_peer *peer)
{
	const struct tbv_stream *stream = &peer->stream;

	lockdep_assert_held(stream->lock);
	return stream->sender.acked == stream->sender.next && !stream->records_pending &&
	       peer->scheduler.acks_at == TBV_NEVER;
}

u64 tbv_peer_deadline(const struct tbv_peer *peer)
{
	u64 deadline = tbv_stream_deadline(&peer->stream);

	lockdep_assert_held(peer->stream.lock);
	deadline = min(deadline, peer->deferred.deadline);
	return min(deadline, peer->scheduler.acks_at);
}

void tbv_peer_tick(struct tbv_peer *peer, u64 now)
{
	tbv_deferred_tick(peer, now);
	tbv_stream_tick(&peer->stream, now);
	if (now >= peer->scheduler.acks_at) {
		peer->scheduler.acks_at = TBV_NEVER;
		tbv_schedule_acks(peer);
	}
}
