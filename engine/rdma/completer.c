// SPDX-License-Identifier: GPL-2.0
/* The RC completer: finishes, retries or fails requests as ACKs, NAKs and responses arrive. */
#include <linux/time64.h>

#include "connection.h"
#include "engine/trace.h"

#define RNR_RETRY_FOR_EVER 7
#define PROMPT_RETRIES 7 /* as many as any finite count allows */
#define TIMEOUT_UNIT_NS 4096ULL
#define TIMEOUT_CODES 32

/* InfiniBand's codes run 10, 20, 30, 40, 60, 80, 120 us and so on, with 0 the longest. */
static u64 rnr_delay(u8 code)
{
	u64 unit = 10 * NSEC_PER_USEC;

	code = code % TIMEOUT_CODES ? code % TIMEOUT_CODES : TIMEOUT_CODES;
	if (code == 1)
		return unit;
	return code % 2 ? 3 * unit << (code - 3) / 2 : unit << code / 2;
}

bool tbv_completer_waits_long(const struct tbv_qp *qp)
{
	return qp->requester.endless_retries > PROMPT_RETRIES;
}

static inline void note_progress(struct tbv_qp *qp)
{
	struct tbv_requester *requester = &qp->requester;

	if (tbv_completer_waits_long(qp))
		tbv_qp_refund_turn(qp);
	requester->endless_retries = 0;
	requester->retrying = false;
	requester->rnr_retries = 0;
	requester->absent_retries = 0;
}

enum ack_result {
	ACK_DONE,
	ACK_UNFINISHED, /* the budget ran out */
	ACK_WRONG, /* it covers a request that is unsent, or that needs a response */
};

/* Finishes the requests before this number. */
static inline enum ack_result acknowledge(struct tbv_qp *qp, u32 number)
{
	struct tbv_requester *requester = &qp->requester;
	u32 unsent = requester->cursor == requester->tail ?
			     requester->next_number :
			     tbv_send_at(requester, requester->cursor)->number;

	if (tbv_before(unsent, number))
		return ACK_WRONG;

	while (requester->finished != requester->cursor) {
		const struct tbv_send *send = tbv_send_at(requester, requester->finished);

		if (send->message.opcode != TBV_OP_LOCAL) {
			if (!tbv_before(send->number, number))
				break;
			if (tbv_op_has_response(send->message.opcode))
				return ACK_WRONG;
			note_progress(qp);
		}
		if (!tbv_budget_spend(qp, 1))
			return ACK_UNFINISHED;
		tbv_finish_oldest(requester);
	}
	return ACK_DONE;
}

static void bad_response(struct tbv_qp *qp)
{
	qp->peer->counters.rx_bad_records++;
	tbv_env_qp_event(qp, TBV_EVENT_FATAL);
	tbv_qp_abort(qp, TBV_BAD_RESP_ERR);
}

static void rewind_to_oldest(struct tbv_qp *qp, u64 resume_at)
{
	struct tbv_requester *requester = &qp->requester;

	requester->cursor = requester->finished;
	requester->begun = false;
	requester->framed = 0;
	requester->responded = 0;
	requester->reads = 0;
	requester->attempt++;
	requester->retrying = true;
	requester->resume_at = resume_at;
	tbv_qp_arm_timer(qp);
}

static void retry_rnr(struct tbv_qp *qp, u8 rnr_timer, u64 now)
{
	if (qp->attr.rnr_retry != RNR_RETRY_FOR_EVER &&
	    qp->requester.rnr_retries++ >= qp->attr.rnr_retry) {
		tbv_qp_abort(qp, TBV_RNR_RETRY_EXC_ERR);
		return;
	}
	if (qp->attr.rnr_retry == RNR_RETRY_FOR_EVER && !tbv_completer_waits_long(qp))
		qp->requester.endless_retries++;
	qp->peer->counters.rnr_waits++;
	rewind_to_oldest(qp, now + rnr_delay(rnr_timer));
}

/* A timeout of 0 never expires, so such a QP keeps asking at a gentle pace. */
static void retry_no_qp(struct tbv_qp *qp, u64 now)
{
	u8 timeout = qp->attr.timeout % TIMEOUT_CODES;

	if (timeout && qp->requester.absent_retries++ >= qp->attr.retry_count) {
		tbv_qp_abort(qp, TBV_RETRY_EXC_ERR);
		return;
	}
	if (!timeout)
		qp->requester.endless_retries = PROMPT_RETRIES + 1;
	qp->peer->counters.absent_retries++;
	rewind_to_oldest(qp, now + (timeout ? TIMEOUT_UNIT_NS << timeout : NSEC_PER_SEC));
}

static void apply_syndrome(struct tbv_qp *qp, const struct tbv_wire_ack *ack, u64 now)
{
	trace_tbv_qp_verdict(qp->number, ack->syndrome);
	switch (ack->syndrome) {
	case TBV_ACK_ACCEPTED:
		note_progress(qp);
		break;
	case TBV_NAK_RNR:
		retry_rnr(qp, ack->rnr_timer, now);
		break;
	case TBV_NAK_NO_QP:
		retry_no_qp(qp, now);
		break;
	case TBV_NAK_INVALID:
		tbv_qp_abort(qp, TBV_REM_INV_REQ_ERR);
		break;
	case TBV_NAK_ACCESS:
		tbv_qp_abort(qp, TBV_REM_ACCESS_ERR);
		break;
	case TBV_NAK_OPERATION:
		tbv_qp_abort(qp, TBV_REM_OP_ERR);
		break;
	default:
		bad_response(qp);
	}
}

bool tbv_completer_ack(const struct tbv_frame_ctx *ctx, struct tbv_qp *qp,
		       const struct tbv_record *record, const struct tbv_wire_ack *ack)
{
	struct tbv_requester *requester = &qp->requester;
	enum ack_result result;
	u32 number = record->number;

	if (!tbv_requester_outstanding(requester))
		return true;
	/* Even with no number, finish the local requests in front: a NAK is not about them. */
	if (!ack->has_number)
		number = tbv_send_at(requester, requester->finished)->number;
	result = acknowledge(qp, number);
	if (result == ACK_UNFINISHED)
		return false;
	if (result == ACK_WRONG)
		bad_response(qp);
	else if (ack->syndrome != TBV_ACK && record->attempt == requester->attempt &&
		 tbv_requester_outstanding(requester))
		apply_syndrome(qp, ack, ctx->now);
	tbv_requester_advance(qp);
	return true;
}

static bool place_response(const struct tbv_frame_ctx *ctx, struct tbv_qp *qp,
			   struct tbv_send *send, const struct tbv_record *record)
{
	struct tbv_transfer transfer = {
		.qp = qp,
		.send = send,
		.sges = send->sges,
		.sge_count = send->sge_count,
		.access = TBV_ACCESS_LOCAL_WRITE,
		.offset = qp->requester.responded,
		.length = record->length,
		.bytes = record->payload,
		.last = record->flags & TBV_RECORD_LAST,
	};
	u64 old;

	if (send->message.opcode == TBV_OP_READ)
		return tbv_place(ctx, &transfer, send->message.length, &qp->read_tail);
	if (record->length != sizeof(old) || !transfer.last)
		return false;
	old = le64_to_cpu(*(__le64 *)record->payload);
	transfer.bytes = (u8 *)&old;
	return tbv_transfer(NULL, &transfer);
}

static void take_response(const struct tbv_frame_ctx *ctx, struct tbv_qp *qp,
			  const struct tbv_record *record)
{
	struct tbv_requester *requester = &qp->requester;
	struct tbv_send *send;

	send = tbv_send_at(requester, requester->finished);
	if (send->number != record->number || !tbv_op_has_response(send->message.opcode) ||
	    !tbv_record_fits(record, send->message.length - requester->responded)) {
		bad_response(qp);
		return;
	}
	if (!place_response(ctx, qp, send, record)) {
		tbv_qp_abort(qp, TBV_LOC_PROT_ERR);
		return;
	}

	note_progress(qp);
	requester->responded += record->length;
	if (record->flags & TBV_RECORD_LAST) {
		requester->responded = 0;
		requester->reads--;
		tbv_finish_oldest(requester);
	}
	tbv_requester_advance(qp);
}

/* A response also acknowledges every request before its own. */
bool tbv_completer_response(const struct tbv_frame_ctx *ctx, struct tbv_qp *qp,
			    const struct tbv_record *record)
{
	struct tbv_requester *requester = &qp->requester;
	enum ack_result result;

	if (record->attempt != requester->attempt || !tbv_requester_outstanding(requester))
		return true;
	result = acknowledge(qp, record->number);
	if (result == ACK_UNFINISHED)
		return false;
	if (result == ACK_WRONG || requester->finished == requester->cursor)
		bad_response(qp);
	else
		take_response(ctx, qp, record);
	return true;
}
