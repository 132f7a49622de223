// SPDX-License-Identifier: GPL-2.0
/*
 * The control records: ACK, DISCONNECT and RECONNECT. They wait in fixed slots of the peer. So
 * delivering a record never needs memory or a free frame, and one can still be sent after its QP is
 * destroyed.
 */
#include "schedule.h"

static void dequeue(struct tbv_ack *ack)
{
	if (ack->queued)
		list_del(&ack->node);
	ack->queued = false;
	ack->has_number = false;
	ack->syndrome = TBV_ACK;
}

/* Gives the slot to the record's sender, and drops whatever it held. */
void tbv_ack_take_over(struct tbv_peer *peer, struct tbv_ack *ack, const struct tbv_record *record)
{
	if (ack->generation != peer->generation)
		ack->queued = false;
	dequeue(ack);
	ack->generation = peer->generation;
	ack->remote = record->source;
	ack->local = record->dest;
	ack->epoch = record->epoch;
	ack->refused = false;
	/* For UC: the credit limit that the sender assumed when it began. */
	ack->number = record->number - record->length - TBV_UC_MESSAGE_COST + TBV_UC_CREDIT;
}

/* NULL if the QP has received nothing, its stream has ended, or another QP has the slot. */
struct tbv_ack *tbv_ack_for_qp(const struct tbv_qp *qp)
{
	struct tbv_ack *ack = &qp->peer->acks[qp->remote_qpn % TBV_MAX_QPS];

	if (qp->responder.heard && ack->remote == qp->remote_qpn && ack->local == qp->number &&
	    ack->epoch == qp->responder.epoch && !tbv_qp_orphaned(qp))
		return ack;
	return NULL;
}

void tbv_ack_send(struct tbv_peer *peer, struct tbv_ack *ack)
{
	tbv_ack_send_by(peer, ack, TBV_NEVER);
	tbv_schedule_acks(peer);
}

/* The first NAK of an attempt names the cause, so a later one does not replace it. */
void tbv_ack_send_nak(struct tbv_peer *peer, struct tbv_ack *ack, u8 attempt, u8 syndrome)
{
	if (ack->syndrome <= TBV_ACK_ACCEPTED || ack->attempt != attempt)
		ack->syndrome = syndrome;
	ack->attempt = attempt;
	ack->refused = true;
	tbv_ack_send(peer, ack);
}

static struct tbv_qp_slot *queue_notice(struct tbv_qp *qp)
{
	struct tbv_qp_slot *slot = &qp->peer->slots[qp->number % TBV_MAX_QPS];

	if (slot->generation != qp->generation)
		*slot = (struct tbv_qp_slot){ .qp = slot->qp, .generation = qp->generation };
	if (!slot->queued)
		list_add_tail(&slot->node, &qp->peer->scheduler.notices);
	slot->queued = true;
	tbv_schedule_acks(qp->peer);
	return slot;
}

void tbv_send_disconnect(struct tbv_qp *qp)
{
	struct tbv_qp_slot *slot;

	if (tbv_qp_orphaned(qp))
		return;
	slot = queue_notice(qp);
	slot->reconnect = false;
	/* These go before any message, so if one is still waiting, this QP has sent nothing. */
	if (slot->disconnect_from)
		return;
	slot->disconnect_from = qp->number;
	slot->disconnect_to = qp->remote_qpn;
}

void tbv_send_reconnect(struct tbv_qp *qp)
{
	queue_notice(qp)->reconnect = true;
}

static bool fill_ack(const struct tbv_frame_ctx *ctx, const struct tbv_ack *ack)
{
	struct tbv_record record = {
		.type = TBV_RECORD_ACK,
		.dest = ack->remote,
		.source = ack->local,
		.attempt = ack->attempt,
		.epoch = ack->epoch,
		.number = ack->number,
	};

	if (!tbv_record_begin(ctx, &record, sizeof(struct tbv_wire_ack)))
		return false;
	*(struct tbv_wire_ack *)record.payload = (struct tbv_wire_ack){
		.syndrome = ack->syndrome,
		.has_number = ack->has_number,
		.rnr_timer = ack->rnr_timer,
	};
	/* Without TBV_RECORD_LAST, the receiver need not finish its copies before it reads this. */
	record.flags = 0;
	tbv_record_commit(ctx, &record);
	return true;
}

static bool fill_notice(const struct tbv_frame_ctx *ctx, u8 type, u32 from, u32 to)
{
	struct tbv_record record = { .type = type, .dest = to, .source = from };

	if (!tbv_record_begin(ctx, &record, 0))
		return false;
	record.flags = 0;
	tbv_record_commit(ctx, &record);
	return true;
}

static bool fill_notices(const struct tbv_frame_ctx *ctx, const struct tbv_qp_slot *slot)
{
	if (slot->disconnect_from &&
	    !fill_notice(ctx, TBV_RECORD_DISCONNECT, slot->disconnect_from, slot->disconnect_to))
		return false;
	return !slot->reconnect ||
	       fill_notice(ctx, TBV_RECORD_RECONNECT, slot->qp->number, slot->qp->remote_qpn);
}

static void dequeue_notices(struct tbv_qp_slot *slot)
{
	list_del(&slot->node);
	slot->queued = false;
	slot->reconnect = false;
	slot->disconnect_from = 0;
}

enum tbv_turn tbv_acks_fill(const struct tbv_frame_ctx *ctx)
{
	struct tbv_scheduler *scheduler = &ctx->peer->scheduler;

	while (!list_empty(&scheduler->acks)) {
		struct tbv_ack *ack = list_first_entry(&scheduler->acks, struct tbv_ack, node);

		if (!fill_ack(ctx, ack))
			return TBV_TURN_FRAME_FULL;
		dequeue(ack);
	}
	while (!list_empty(&scheduler->notices)) {
		struct tbv_qp_slot *slot =
			list_first_entry(&scheduler->notices, struct tbv_qp_slot, node);

		if (!fill_notices(ctx, slot))
			return TBV_TURN_FRAME_FULL;
		dequeue_notices(slot);
	}
	scheduler->acks_due = false;
	scheduler->acks_at = TBV_NEVER;
	return TBV_TURN_DONE;
}
