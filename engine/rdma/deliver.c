// SPDX-License-Identifier: GPL-2.0
/*
 * Takes frames from the stream in order, and hands each record to its QP or datagram queue.
 *
 * Several CPUs may copy the middle of a message at once. A record that starts or ends one waits for
 * those copies, so that a message's tail is stored last and a later message never overtakes it.
 * That wait is for another CPU's memcpy(), and never for a program.
 */
#include "connection.h"

static bool deliver_ack(const struct tbv_frame_ctx *ctx, const struct tbv_record *record)
{
	const struct tbv_wire_ack *ack = (const void *)record->payload;
	struct tbv_qp *qp = tbv_qp_find(ctx->peer, record);

	if (record->length != sizeof(*ack) || ack->syndrome >= TBV_SYNDROMES) {
		ctx->peer->counters.rx_bad_records++;
		return true;
	}
	if (!qp || record->epoch != qp->epoch)
		return true;
	if (qp->reliable)
		return tbv_completer_ack(ctx, qp, record, ack);
	tbv_uc_ack(qp, record, ack, ctx->now);
	return true;
}

static bool deliver_response(const struct tbv_frame_ctx *ctx, const struct tbv_record *record)
{
	struct tbv_qp *qp = tbv_qp_find(ctx->peer, record);

	if (qp && qp->reliable && record->epoch == qp->epoch)
		return tbv_completer_response(ctx, qp, record);
	return true;
}

static void deliver_notice(const struct tbv_frame_ctx *ctx, const struct tbv_record *record)
{
	struct tbv_qp *qp = tbv_qp_find(ctx->peer, record);

	if (!qp)
		return;
	if (record->type == TBV_RECORD_RECONNECT)
		qp->unexpected.gone_at = 0;
	else if (qp->reliable)
		tbv_rc_disconnected(qp);
	else
		tbv_uc_disconnected(qp, ctx->now);
}

/* False if the record has to wait, as when the budget has run out. */
static bool deliver_record(const struct tbv_frame_ctx *ctx, const struct tbv_record *record)
{
	struct tbv_peer_counters *counters = &ctx->peer->counters;

	switch (record->type) {
	case TBV_RECORD_RC:
		counters->verbs_rx_bytes += record->length;
		tbv_rc_receive(ctx, record);
		break;
	case TBV_RECORD_UC:
		counters->verbs_rx_bytes += record->length;
		tbv_uc_receive(ctx, record);
		break;
	case TBV_RECORD_RESPONSE:
		if (!deliver_response(ctx, record))
			return false;
		counters->verbs_rx_bytes += record->length;
		break;
	case TBV_RECORD_ACK:
		return deliver_ack(ctx, record);
	case TBV_RECORD_DISCONNECT:
	case TBV_RECORD_RECONNECT:
		deliver_notice(ctx, record);
		break;
	case TBV_RECORD_DATAGRAM:
		tbv_datagram_receive(ctx, record);
		break;
	case TBV_RECORD_PACKET:
		return tbv_relay_receive(ctx, record);
	default:
		counters->rx_bad_records++;
	}
	return true;
}

/* A long last record is delivered as two, so that only its tail waits for the copies. */
static void split_record(struct tbv_record *record, bool tail)
{
	if (tail) {
		record->flags = TBV_RECORD_LAST;
		record->payload += record->length - TBV_LONG_TAIL;
		record->length = TBV_LONG_TAIL;
		return;
	}
	record->flags &= ~TBV_RECORD_LAST;
	record->length -= TBV_LONG_TAIL;
	if (record->type == TBV_RECORD_UC)
		record->number -= TBV_LONG_TAIL;
}

/* False if the rest of the frame has to wait for copies, or for the next budget. */
static bool deliver_frame(const struct tbv_frame_ctx *ctx)
{
	struct tbv_peer *peer = ctx->peer;
	u8 *records = ctx->frame->data + sizeof(struct tbv_wire_frame);
	u32 length = ctx->frame->length - sizeof(struct tbv_wire_frame);

	while (peer->rx_offset < length) {
		struct tbv_record record;
		bool splits;
		u32 size;

		size = tbv_record_parse(&record, records + peer->rx_offset,
					length - peer->rx_offset);
		if (!size) {
			ctx->peer->counters.rx_bad_records++;
			break;
		}
		splits = record.flags & TBV_RECORD_LAST && record.length > TBV_SHORT_MESSAGE;
		if (splits)
			split_record(&record, peer->rx_tail_left);
		if (record.flags & (TBV_RECORD_FIRST | TBV_RECORD_LAST) && peer->rx_copies)
			return false;

		if (!deliver_record(ctx, &record))
			return false;
		peer->rx_tail_left = splits && !peer->rx_tail_left;
		if (!peer->rx_tail_left)
			peer->rx_offset += size;
	}
	return true;
}

bool tbv_peer_deliver(struct tbv_peer *peer, struct tbv_batch *batch, u64 now)
{
	struct tbv_frame_ctx ctx = { .peer = peer, .batch = batch, .now = now };

	lockdep_assert_held(peer->stream.lock);
	batch->copy_count = 0;
	batch->packet_count = 0;
	INIT_LIST_HEAD(&batch->datagrams);
	tbv_budget_top_up(peer, TBV_BUDGET);
	tbv_stream_prefetch(&peer->stream);
	/* Counting frames bounds the time under the lock, even if every copy is made under it. */
	for (unsigned int i = 0; i < TBV_BATCH_FRAMES; i++) {
		ctx.frame = tbv_stream_peek(&peer->stream);
		if (!ctx.frame || !deliver_frame(&ctx))
			return batch->copy_count || batch->packet_count ||
			       !list_empty(&batch->datagrams) || !tbv_budget_left(peer);
		peer->rx_offset = 0;
		tbv_stream_consume(&peer->stream, now);
	}
	return true;
}

void tbv_peer_delivered(struct tbv_peer *peer, struct tbv_batch *batch)
{
	lockdep_assert_held(peer->stream.lock);
	tbv_batch_finish(peer, batch);
	if (batch->packet_count)
		tbv_relay_finish(peer, batch);
}
