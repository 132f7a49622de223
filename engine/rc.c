// SPDX-License-Identifier: GPL-2.0
/* The RC responder: accepting or refusing requests, and answering them in order. */
#include <asm/byteorder.h>

#include "message.h"

static void fail_responder(struct tbv_qp *qp, u8 verdict)
{
	const struct tbv_arrival *arrival = &qp->arrival;

	qp->peer->counters.access_errors += verdict == TBV_VERDICT_ACCESS;
	/* An error that no completion carries is an event. */
	if (!arrival->claimed || arrival->recv_status == TBV_WR_FLUSH_ERR)
		tbv_env_qp_event(qp, verdict == TBV_VERDICT_ACCESS ? TBV_EVENT_ACCESS_ERROR :
								     TBV_EVENT_REQUEST_ERROR);
	tbv_qp_fail(qp);
}

static void acknowledge(struct tbv_qp *qp, struct tbv_reply *reply, u64 deadline)
{
	reply->number = qp->responder.expected;
	reply->has_number = true;
	if (deadline)
		tbv_reply_send_by(qp->peer, reply, deadline);
	else
		tbv_reply_send(qp->peer, reply);
}

/* Passes on what the requester is owed, unless that would pass an unframed response. */
static void tell(struct tbv_qp *qp, u64 ack_deadline)
{
	struct tbv_responder *responder = &qp->responder;
	struct tbv_reply *reply = tbv_reply_for_qp(qp);
	u8 verdict = responder->verdict;

	if (responder->count)
		return;
	if (reply && responder->ack_owed)
		acknowledge(qp, reply, ack_deadline);
	if (reply && verdict != TBV_VERDICT_NONE) {
		reply->rnr_timer = qp->attr.min_rnr_timer;
		tbv_reply_refuse(qp->peer, reply, responder->attempt, verdict);
	}
	responder->ack_owed = false;
	responder->verdict = TBV_VERDICT_NONE;
	if (verdict > TBV_VERDICT_ABSENT)
		fail_responder(qp, verdict);
}

static void refuse(struct tbv_qp *qp, enum tbv_verdict verdict)
{
	qp->peer->counters.rx_refused_records++;
	qp->peer->counters.rnr_refusals += verdict == TBV_VERDICT_NOT_READY;
	qp->arrival.active = false;
	qp->responder.verdict = verdict;
	tell(qp, 0);
}

/* The acknowledgment waits for the program's answer only if the last one came in time. */
static void finish_message(struct tbv_qp *qp, bool has_response, u64 now)
{
	struct tbv_responder *responder = &qp->responder;
	u64 deadline = responder->answers ? now + qp->peer->round_trip.ack_delay : 0;

	responder->expected++;
	responder->ack_owed = !has_response;
	responder->answers = false;
	responder->finished_at = now;
	tell(qp, deadline);
}

void tbv_rc_note_send(struct tbv_qp *qp, u64 now)
{
	struct tbv_responder *responder = &qp->responder;

	if (!responder->finished_at)
		return;
	responder->answers = tbv_elapsed(now, responder->finished_at) <=
			     qp->peer->round_trip.ack_delay;
	responder->finished_at = 0;
}

static enum tbv_verdict place(const struct tbv_step *step, struct tbv_qp *qp,
			      const struct tbv_record *record)
{
	const struct tbv_arrival *arrival = &qp->arrival;

	if (!arrival->active || !tbv_record_fits(record, arrival->message.length - arrival->placed))
		return TBV_VERDICT_INVALID;
	return tbv_arrival_place(step, qp, record->payload, record->length);
}

static enum tbv_verdict accept(const struct tbv_step *step, struct tbv_qp *qp,
			       const struct tbv_record *record)
{
	enum tbv_verdict verdict;

	if (record->number != qp->responder.expected)
		return TBV_VERDICT_ABSENT;
	if (!(record->flags & TBV_RECORD_FIRST))
		return qp->arrival.active ? place(step, qp, record) : TBV_VERDICT_ABSENT;
	if (qp->arrival.active)
		return TBV_VERDICT_INVALID;
	if (!tbv_op_has_data(record->message.opcode))
		return tbv_operation_run(qp, record);

	verdict = tbv_arrival_begin(qp, &record->message, record->length);
	return verdict == TBV_VERDICT_NONE ? place(step, qp, record) : verdict;
}

static void drop_responses(struct tbv_responder *responder)
{
	responder->count = 0;
	responder->framed = 0;
	responder->ack_owed = false;
}

/* The requester has stopped, so nobody waits for what it left unfinished. */
void tbv_rc_farewell(struct tbv_qp *qp)
{
	struct tbv_arrival *arrival = &qp->arrival;

	drop_responses(&qp->responder);
	tell(qp, 0);
	if (!arrival->active)
		return;
	arrival->active = false;
	if (arrival->claimed) {
		arrival->recv_status = TBV_REM_ABORT_ERR;
		tbv_qp_fail(qp);
	}
}

static struct tbv_qp *find_responder(struct tbv_peer *peer, const struct tbv_record *record)
{
	struct tbv_qp *qp = tbv_qp_find(peer, record);

	if (!qp || !qp->reliable)
		return NULL;
	if (qp->responder.heard && qp->responder.epoch != record->epoch)
		tbv_rc_farewell(qp);
	if (!tbv_qp_live(qp))
		return NULL;

	if (!qp->responder.heard && qp->state == TBV_QP_RTR)
		tbv_env_qp_event(qp, TBV_EVENT_ESTABLISHED);
	qp->responder.heard = true;
	qp->responder.epoch = record->epoch;
	return qp;
}

void tbv_rc_receive(const struct tbv_step *step, const struct tbv_record *record)
{
	struct tbv_peer *peer = step->peer;
	struct tbv_reply *reply = tbv_reply_for_record(peer, record);
	struct tbv_qp *qp = find_responder(peer, record);
	enum tbv_verdict verdict;

	if (qp && qp->responder.verdict != TBV_VERDICT_NONE) {
		peer->counters.rx_refused_records++;
		return;
	}
	/* Saying so again is harmless, and the slot may hold a refusal from 256 resets ago. */
	if (!qp || (reply->refused && reply->attempt == record->attempt)) {
		peer->counters.rx_refused_records++;
		if (record->flags & TBV_RECORD_FIRST || !reply->refused)
			tbv_reply_refuse(peer, reply, record->attempt, TBV_VERDICT_ABSENT);
		return;
	}

	reply->refused = false;
	qp->responder.attempt = record->attempt;
	verdict = accept(step, qp, record);
	if (verdict != TBV_VERDICT_NONE) {
		refuse(qp, verdict);
	} else if (record->flags & TBV_RECORD_LAST) {
		finish_message(qp,
			       record->flags & TBV_RECORD_FIRST &&
				       tbv_op_has_response(record->message.opcode),
			       step->now);
	} else if (record->flags & TBV_RECORD_RETRY) {
		reply->attempt = record->attempt;
		reply->verdict = TBV_VERDICT_ACCEPTED;
		tbv_reply_send(peer, reply);
	}
}

void tbv_rc_stop(struct tbv_qp *qp)
{
	struct tbv_responder *responder = &qp->responder;
	struct tbv_reply *reply = tbv_reply_for_qp(qp);

	if (reply && (qp->arrival.active || responder->count))
		tbv_reply_refuse(qp->peer, reply, responder->attempt, TBV_VERDICT_ABSENT);
	else if (reply && reply->queued)
		tbv_reply_send(qp->peer, reply);
	drop_responses(responder);
	qp->arrival.active = false;
	if (tbv_requester_outstanding(&qp->requester))
		tbv_notice_farewell(qp);
}

/* READ data is fetched only now, so its key is checked again for each record. */
static bool fetch(const struct tbv_step *step, struct tbv_qp *qp,
		  const struct tbv_response *response, const struct tbv_record *record)
{
	struct tbv_transfer transfer = {
		.qp = qp,
		.sges = &response->range,
		.sge_count = 1,
		.access = TBV_ACCESS_REMOTE_READ,
		.offset = qp->responder.framed,
		.length = record->length,
		.bytes = record->payload,
	};

	if (!response->atomic)
		return tbv_transfer(step, &transfer);
	*(__le64 *)record->payload = cpu_to_le64(response->range.address);
	return true;
}

enum tbv_turn tbv_rc_fill_responses(const struct tbv_step *step, struct tbv_qp *qp)
{
	struct tbv_responder *responder = &qp->responder;

	while (responder->count) {
		const struct tbv_response *response = &responder->responses[responder->first];
		struct tbv_record record = {
			.type = TBV_RECORD_RESPONSE,
			.dest = qp->partner,
			.source = qp->number,
			.attempt = responder->attempt,
			.epoch = responder->epoch,
			.number = response->number,
		};

		if (!tbv_record_begin(step, &record, response->range.length - responder->framed))
			return TBV_TURN_FRAME_FULL;
		if (!fetch(step, qp, response, &record)) {
			responder->expected = response->number;
			drop_responses(responder);
			responder->ack_owed = true;
			responder->verdict = TBV_VERDICT_ACCESS;
			break;
		}
		tbv_record_commit(step, &record);
		step->peer->counters.verbs_tx_bytes += record.length;
		responder->framed += record.length;
		if (record.flags & TBV_RECORD_LAST) {
			responder->framed = 0;
			responder->first = (responder->first + 1) % responder->capacity;
			responder->count--;
		}
	}
	tell(qp, 0);
	return TBV_TURN_DONE;
}
