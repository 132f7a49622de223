// SPDX-License-Identifier: GPL-2.0
/*
 * The UC receiver, which loses nothing. A message with no receive is parked, and
 * credit keeps the sender within the room for that. A message that has its
 * receive needs no such room, so the whole of it is granted at once.
 */
#include <linux/minmax.h>
#include <linux/time64.h>

#include "message.h"
#include "parking.h"
#include "trace.h"

/* Posting a receive makes no system call, so only looking again can find it. */
#define FIRST_RECHECK (25 * NSEC_PER_USEC)
#define SLOWEST_RECHECK (8 * NSEC_PER_MSEC)

#define UNPARK_AT_ONCE (64 * 1024) /* bytes */

static void grant(struct tbv_peer *peer, struct tbv_reply *reply, u32 limit, u8 verdict)
{
	u32 owed = limit - reply->number;
	bool waited = reply->queued;

	if (reply->verdict != TBV_VERDICT_EXPIRED)
		reply->verdict = verdict;
	if (owed < TBV_UC_WINDOW / 8 && verdict == TBV_VERDICT_NONE)
		return;

	reply->number = limit;
	reply->has_number = true;
	/* An eighth of the window rides on another frame; a second eighth goes alone. */
	if (waited || owed >= TBV_UC_WINDOW / 4 || verdict != TBV_VERDICT_NONE)
		tbv_reply_send(peer, reply);
	else
		tbv_reply_send_by(peer, reply, TBV_NEVER);
}

static void return_credit(struct tbv_qp *qp, u8 verdict)
{
	u32 limit = qp->responder.expected - tbv_parking_used(&qp->parking) + qp->parking.size;
	const struct tbv_arrival *arrival = &qp->arrival;
	struct tbv_reply *reply = tbv_reply_for_qp(qp);

	if (arrival->active && !tbv_parking_used(&qp->parking))
		limit += arrival->message.length - arrival->placed;
	if (reply)
		grant(qp->peer, reply, limit, verdict);
}

/* A bad receive fails the QP. Anything else is the sender's fault, and costs only its message. */
static void judge(struct tbv_qp *qp, enum tbv_verdict verdict)
{
	struct tbv_arrival *arrival = &qp->arrival;

	if (verdict == TBV_VERDICT_NONE)
		return;
	arrival->active = false;
	qp->peer->counters.uc_dropped++;
	qp->peer->counters.access_errors += verdict == TBV_VERDICT_ACCESS;
	if (arrival->claimed && arrival->recv_status != TBV_WR_FLUSH_ERR)
		tbv_qp_fail(qp);
}

/* Drops the newest message if it is incomplete. An older one may be leaving the parking. */
static void cut_off(struct tbv_qp *qp)
{
	struct tbv_parking *parking = &qp->parking;

	if (parking->missing)
		tbv_parking_cancel(parking);
	else if (!qp->arrival.active || parking->leaving)
		return;
	if (!parking->leaving)
		qp->arrival.active = false;
	qp->peer->counters.uc_dropped++;
}

/* Places a piece of the oldest message. False if that has no receive. */
static bool unpark_piece(struct tbv_qp *qp)
{
	enum tbv_verdict verdict = TBV_VERDICT_NONE;
	struct tbv_parking *parking = &qp->parking;
	u32 length = UNPARK_AT_ONCE;
	struct tbv_parked oldest;
	u8 *bytes;

	if (!parking->leaving) {
		tbv_parking_peek(parking, &oldest);
		verdict = tbv_arrival_begin(qp, &oldest.message, 0);
		if (verdict == TBV_VERDICT_NOT_READY)
			return false;
		tbv_parking_open(parking, &oldest);
	}

	bytes = tbv_parking_take(parking, &length);
	qp->peer->agenda.budget -= length / TBV_BYTES_PER_COST;
	if (verdict == TBV_VERDICT_NONE)
		verdict = tbv_arrival_place(NULL, qp, bytes, length);
	while (verdict != TBV_VERDICT_NONE && parking->leaving) {
		length = parking->leaving;
		tbv_parking_take(parking, &length);
	}
	judge(qp, verdict);
	return true;
}

static void recheck_after(struct tbv_qp *qp, u32 delay, u64 now)
{
	qp->parking.backoff = delay;
	qp->parking.recheck_at = now + delay;
	tbv_agenda_arm(qp);
}

bool tbv_uc_waits_long(const struct tbv_qp *qp)
{
	return tbv_parking_used(&qp->parking) && qp->parking.backoff == SLOWEST_RECHECK;
}

/* False if it came to a message that has no receive. */
static bool unpark(struct tbv_qp *qp, u64 now)
{
	struct tbv_parking *parking = &qp->parking;
	bool paced = tbv_uc_waits_long(qp);
	bool progress = false, ready = true;

	if (parking->gone_at)
		parking->gone_at = now;
	while (ready && tbv_parking_used(parking) && tbv_budget_spend(qp, 1)) {
		ready = unpark_piece(qp);
		progress |= ready;
	}
	if (progress && tbv_qp_live(qp)) {
		if (paced)
			tbv_agenda_refund_turn(qp);
		return_credit(qp, TBV_VERDICT_NONE);
		recheck_after(qp, FIRST_RECHECK, now);
	}
	return ready;
}

void tbv_uc_recheck(struct tbv_qp *qp, u64 now)
{
	if (tbv_parking_used(&qp->parking))
		unpark(qp, now);
}

static void park(struct tbv_qp *qp, const struct tbv_message *message, u64 now)
{
	struct tbv_parked parked = { .message = *message, .since = now };
	bool first = !tbv_parking_used(&qp->parking);

	if (!tbv_parking_begin(&qp->parking, &parked)) {
		qp->peer->counters.uc_dropped++;
		return;
	}
	qp->peer->counters.rnr_waits++;
	if (first)
		recheck_after(qp, FIRST_RECHECK, now);
}

static void begin_message(struct tbv_qp *qp, const struct tbv_record *record, u64 now)
{
	enum tbv_verdict verdict = TBV_VERDICT_NOT_READY;

	cut_off(qp);
	tbv_uc_recheck(qp, now);
	if (!tbv_qp_live(qp)) {
		qp->peer->counters.uc_dropped++;
		return;
	}
	if (!tbv_parking_used(&qp->parking))
		verdict = tbv_arrival_begin(qp, &record->message, record->length);
	if (verdict == TBV_VERDICT_NOT_READY)
		park(qp, &record->message, now);
	else
		judge(qp, verdict);
}

/* With no message under way, the record is the rest of one that was dropped. */
static void take_payload(const struct tbv_step *step, struct tbv_qp *qp,
			 const struct tbv_record *record)
{
	const struct tbv_arrival *arrival = &qp->arrival;
	struct tbv_parking *parking = &qp->parking;
	bool direct = arrival->active && !parking->leaving;

	if (!parking->missing && !direct)
		return;
	if (!tbv_record_fits(record, direct ? arrival->message.length - arrival->placed :
					      parking->missing)) {
		step->peer->counters.rx_bad_records++;
		cut_off(qp);
	} else if (direct) {
		judge(qp, tbv_arrival_place(step, qp, record->payload, record->length));
	} else if (!tbv_parking_append(parking, record->payload, record->length)) {
		cut_off(qp);
	}
}

void tbv_uc_receive(const struct tbv_step *step, const struct tbv_record *record)
{
	struct tbv_peer *peer = step->peer;
	struct tbv_reply *reply = tbv_reply_for_record(peer, record);
	struct tbv_qp *qp = tbv_qp_find(peer, record);

	if (!qp || qp->reliable) {
		peer->counters.uc_dropped += !!(record->flags & TBV_RECORD_FIRST);
		grant(peer, reply, record->number + TBV_UC_WINDOW,
		      tbv_env_qp_unready(peer, record->dest) ? TBV_VERDICT_NONE :
							       TBV_VERDICT_ABSENT);
		return;
	}

	if (!qp->responder.heard && qp->state == TBV_QP_RTR)
		tbv_env_qp_event(qp, TBV_EVENT_ESTABLISHED);

	/* Until the record is taken in, credit is reckoned from where it starts. */
	qp->responder.expected = record->number - record->length;
	qp->responder.epoch = record->epoch;
	qp->responder.heard = true;
	qp->parking.gone_at = 0;
	if (record->flags & TBV_RECORD_FIRST) {
		qp->responder.expected -= TBV_UC_MESSAGE_COST;
		begin_message(qp, record, step->now);
	}
	take_payload(step, qp, record);
	qp->responder.expected = record->number;
	return_credit(qp, tbv_qp_live(qp) ? TBV_VERDICT_NONE : TBV_VERDICT_ABSENT);
}

static void note_gone(struct tbv_qp *qp, u64 now)
{
	if (!qp->parking.gone_at)
		qp->parking.gone_at = now;
	tbv_agenda_arm(qp);
}

void tbv_uc_farewell(struct tbv_qp *qp, u64 now)
{
	cut_off(qp);
	note_gone(qp, now);
}

void tbv_uc_reply(struct tbv_qp *qp, const struct tbv_record *record,
		  const struct tbv_wire_reply *reply, u64 now)
{
	if (reply->verdict != TBV_VERDICT_NONE)
		trace_tbv_qp_verdict(qp, reply->verdict);
	if (reply->verdict == TBV_VERDICT_EXPIRED) {
		tbv_env_qp_event(qp, TBV_EVENT_FATAL);
		tbv_qp_abort(qp, TBV_RNR_RETRY_EXC_ERR);
		return;
	}
	if (reply->verdict == TBV_VERDICT_ABSENT)
		note_gone(qp, now);
	if (reply->has_number && tbv_before(qp->requester.limit, record->number)) {
		qp->requester.limit = record->number;
		tbv_requester_advance(qp);
	}
}

void tbv_uc_stop(struct tbv_qp *qp)
{
	cut_off(qp);
	qp->peer->counters.uc_dropped += tbv_parking_clear(&qp->parking);
	qp->arrival.active = false;
	return_credit(qp, TBV_VERDICT_ABSENT);
	tbv_notice_farewell(qp);
}

/*
 * Programs destroy a QP while the other end still polls for its last completion,
 * so a partner's going is fatal only after as long as a peer's silence is.
 */
u64 tbv_uc_deadline(const struct tbv_qp *qp)
{
	const struct tbv_parking *parking = &qp->parking;

	if (tbv_parking_used(parking))
		return parking->recheck_at;
	if (parking->gone_at)
		return parking->gone_at + (u64)qp->peer->host->peer_timeout_ms * NSEC_PER_MSEC;
	return TBV_NEVER;
}

static bool waited_too_long(const struct tbv_qp *qp, u64 now)
{
	u64 budget = (u64)qp->peer->host->uc_rnr_budget_ms * NSEC_PER_MSEC;
	struct tbv_parked oldest;

	tbv_parking_peek(&qp->parking, &oldest);
	return budget && tbv_elapsed(now, oldest.since) >= budget;
}

void tbv_uc_tick(struct tbv_qp *qp, u64 now)
{
	struct tbv_parking *parking = &qp->parking;

	if (!tbv_parking_used(parking)) {
		tbv_env_qp_event(qp, TBV_EVENT_FATAL);
		tbv_qp_fail(qp);
		return;
	}

	recheck_after(qp, min_t(u32, 2 * parking->backoff, SLOWEST_RECHECK), now);
	if (!unpark(qp, now) && waited_too_long(qp, now)) {
		qp->peer->counters.uc_expired += tbv_parking_clear(parking);
		return_credit(qp, TBV_VERDICT_EXPIRED);
	}
}
