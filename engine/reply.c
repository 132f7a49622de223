// SPDX-License-Identifier: GPL-2.0
/*
 * What this host owes to remote QPs. It waits in fixed slots of the peer, so
 * delivering a record never needs memory or a free frame, and a QP's last word
 * outlives the QP.
 */
#include <linux/minmax.h>

#include "message.h"

static void dequeue(struct tbv_reply *reply)
{
	if (reply->queued)
		list_del(&reply->node);
	reply->queued = false;
	reply->has_number = false;
	reply->verdict = TBV_VERDICT_NONE;
}

/*
 * A record from a later life of the remote slot makes whatever was owed to it
 * stale. A peer that has restarted uses the same QP numbers and reset counts again.
 */
struct tbv_reply *tbv_reply_for_record(struct tbv_peer *peer, const struct tbv_record *record)
{
	struct tbv_reply *reply = &peer->replies[record->source % TBV_MAX_QPS];

	if (reply->generation != peer->generation)
		reply->queued = false;
	else if (reply->remote == record->source && reply->local == record->dest &&
		 reply->epoch == record->epoch)
		return reply;

	dequeue(reply);
	reply->generation = peer->generation;
	reply->remote = record->source;
	reply->local = record->dest;
	reply->epoch = record->epoch;
	reply->refused = false;
	/* The window that a UC sender grants itself when it starts. */
	reply->number = record->number - record->length - TBV_UC_MESSAGE_COST + TBV_UC_WINDOW;
	return reply;
}

/* NULL if the QP has heard nothing, or the link or the remote slot has moved on. */
struct tbv_reply *tbv_reply_for_qp(const struct tbv_qp *qp)
{
	struct tbv_reply *reply = &qp->peer->replies[qp->partner % TBV_MAX_QPS];

	if (qp->responder.heard && reply->remote == qp->partner && reply->local == qp->number &&
	    reply->epoch == qp->responder.epoch && !tbv_qp_orphaned(qp))
		return reply;
	return NULL;
}

/* Until the deadline, the reply only rides on a frame that is leaving anyway. */
void tbv_reply_send_by(struct tbv_peer *peer, struct tbv_reply *reply, u64 deadline)
{
	if (!reply->queued)
		list_add_tail(&reply->node, &peer->scheduler.replies);
	reply->queued = true;
	peer->scheduler.replies_at = min(peer->scheduler.replies_at, deadline);
}

void tbv_reply_send(struct tbv_peer *peer, struct tbv_reply *reply)
{
	tbv_reply_send_by(peer, reply, TBV_NEVER);
	peer->scheduler.replies_due = true;
}

/* The first refusal of an attempt is the one that names the cause. */
void tbv_reply_refuse(struct tbv_peer *peer, struct tbv_reply *reply, u8 attempt, u8 verdict)
{
	if (reply->verdict <= TBV_VERDICT_ACCEPTED || reply->attempt != attempt)
		reply->verdict = verdict;
	reply->attempt = attempt;
	reply->refused = true;
	tbv_reply_send(peer, reply);
}

static struct tbv_qp_slot *queue_notice(struct tbv_qp *qp)
{
	struct tbv_qp_slot *slot = &qp->peer->slots[qp->number % TBV_MAX_QPS];

	if (slot->generation != qp->generation)
		*slot = (struct tbv_qp_slot){ .qp = slot->qp, .generation = qp->generation };
	if (!slot->queued)
		list_add_tail(&slot->node, &qp->peer->scheduler.notices);
	slot->queued = true;
	qp->peer->scheduler.replies_due = true;
	return slot;
}

void tbv_notice_farewell(struct tbv_qp *qp)
{
	struct tbv_qp_slot *slot;

	if (tbv_qp_orphaned(qp))
		return;
	slot = queue_notice(qp);
	slot->greeting = false;
	/* Notices go before any message, so behind an unsent farewell this QP sent nothing. */
	if (slot->farewell_from)
		return;
	slot->farewell_from = qp->number;
	slot->farewell_to = qp->partner;
}

void tbv_notice_greeting(struct tbv_qp *qp)
{
	queue_notice(qp)->greeting = true;
}

static bool fill_reply(const struct tbv_step *step, const struct tbv_reply *reply)
{
	struct tbv_record record = {
		.type = TBV_RECORD_REPLY,
		.dest = reply->remote,
		.source = reply->local,
		.attempt = reply->attempt,
		.epoch = reply->epoch,
		.number = reply->number,
	};

	if (!tbv_record_begin(step, &record, sizeof(struct tbv_wire_reply)))
		return false;
	*(struct tbv_wire_reply *)record.payload = (struct tbv_wire_reply){
		.verdict = reply->verdict,
		.has_number = reply->has_number,
		.rnr_timer = reply->rnr_timer,
	};
	/* It belongs to no message, so it need not wait for the receiver's copies. */
	record.flags = 0;
	tbv_record_commit(step, &record);
	return true;
}

static bool fill_notice(const struct tbv_step *step, u8 type, u32 from, u32 to)
{
	struct tbv_record record = { .type = type, .dest = to, .source = from };

	if (!tbv_record_begin(step, &record, 0))
		return false;
	record.flags = 0;
	tbv_record_commit(step, &record);
	return true;
}

static bool fill_notices(const struct tbv_step *step, const struct tbv_qp_slot *slot)
{
	if (slot->farewell_from &&
	    !fill_notice(step, TBV_RECORD_FAREWELL, slot->farewell_from, slot->farewell_to))
		return false;
	return !slot->greeting ||
	       fill_notice(step, TBV_RECORD_GREETING, slot->qp->number, slot->qp->partner);
}

static void dequeue_notices(struct tbv_qp_slot *slot)
{
	list_del(&slot->node);
	slot->queued = false;
	slot->greeting = false;
	slot->farewell_from = 0;
}

enum tbv_turn tbv_replies_fill(const struct tbv_step *step)
{
	struct tbv_scheduler *scheduler = &step->peer->scheduler;
	struct tbv_qp_slot *slot, *next_slot;
	struct tbv_reply *reply, *next;

	list_for_each_entry_safe(reply, next, &scheduler->replies, node) {
		if (!fill_reply(step, reply))
			return TBV_TURN_FRAME_FULL;
		dequeue(reply);
	}
	list_for_each_entry_safe(slot, next_slot, &scheduler->notices, node) {
		if (!fill_notices(step, slot))
			return TBV_TURN_FRAME_FULL;
		dequeue_notices(slot);
	}
	scheduler->replies_due = false;
	scheduler->replies_at = TBV_NEVER;
	return TBV_TURN_DONE;
}
