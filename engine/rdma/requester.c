// SPDX-License-Identifier: GPL-2.0
/*
 * The send queue of an RC or UC QP: requests are posted, cut into records, and completed in order.
 */
#include <linux/compiler.h>
#include <linux/string.h>

#include "connection.h"

static enum tbv_status check_send(const struct tbv_qp *qp, const struct tbv_send *send)
{
	u8 opcode = send->message.opcode;

	if (send->status != TBV_SUCCESS || opcode == TBV_OP_LOCAL)
		return send->status;
	if (!qp->reliable && !tbv_op_has_data(opcode))
		return TBV_LOC_QP_OP_ERR;
	if (opcode != TBV_OP_FLUSH && send->message.length > TBV_MAX_MESSAGE)
		return TBV_LOC_LEN_ERR;
	return TBV_SUCCESS;
}

void tbv_qp_post_send(struct tbv_qp *qp, u64 now)
{
	struct tbv_requester *requester = &qp->requester;
	struct tbv_send *send = tbv_send_at(requester, requester->tail++);

	WARN_ON_ONCE(requester->tail - requester->head > requester->slot_mask + 1);
	send->ran = false;
	send->finished = false;
	send->copies = 0;
	/* A request brings the budget for running and completing itself. */
	if (qp->peer) {
		lockdep_assert_held(qp->peer->stream.lock);
		tbv_budget_top_up(qp->peer, TBV_LOCAL_COST + 2);
	}
	if (qp->state == TBV_QP_ERROR || qp->state == TBV_QP_SQE) {
		tbv_requester_flush(qp, TBV_WR_FLUSH_ERR);
		return;
	}

	send->status = check_send(qp, send);
	send->number = requester->next_number;
	if (send->message.opcode != TBV_OP_LOCAL)
		requester->next_number++;
	if (qp->reliable)
		tbv_rc_note_send(qp, now);
	else
		tbv_uc_recheck(qp, now);
	/* Behind a request that is still to be framed, nothing can happen yet. */
	if (requester->cursor + 1 == requester->tail)
		tbv_requester_advance(qp);
}

static void count_completion(struct tbv_peer *peer, const struct tbv_send *send)
{
	if (send->status == TBV_WR_FLUSH_ERR)
		peer->counters.wr_flushed++;
	else if (send->status != TBV_SUCCESS)
		peer->counters.wr_errors++;
	else if (send->message.opcode != TBV_OP_LOCAL)
		peer->counters.verbs_tx_messages++;
}

static void complete_sends(struct tbv_qp *qp)
{
	struct tbv_requester *requester = &qp->requester;

	while (requester->head != requester->finished) {
		struct tbv_send *send = tbv_send_at(requester, requester->head);

		if (send->copies || !tbv_budget_spend(qp, 1))
			return;
		if (!send->finished)
			send->status = TBV_WR_FLUSH_ERR;
		requester->head++;
		if (qp->peer)
			count_completion(qp->peer, send);
		tbv_env_complete_send(qp, send, send->status);
	}
	if (unlikely(requester->draining))
		tbv_qp_check_drained(qp);
}

static inline void complete_finished(struct tbv_qp *qp)
{
	if (qp->requester.head != qp->requester.finished || qp->requester.draining)
		complete_sends(qp);
}

void tbv_requester_flush(struct tbv_qp *qp, enum tbv_status oldest)
{
	struct tbv_requester *requester = &qp->requester;

	WARN_ON_ONCE(tbv_before(requester->finished, requester->head) ||
		     tbv_before(requester->tail, requester->cursor));
	if (requester->finished != requester->tail) {
		tbv_send_at(requester, requester->finished)->status = oldest;
		tbv_finish_oldest(requester);
	}
	requester->finished = requester->tail;
	requester->cursor = requester->tail;
	requester->begun = false;
	requester->framed = 0;
	complete_finished(qp);
}

/* A UC QP goes on receiving after a local error, and may be asked to send again. */
static void fail_uc_send(struct tbv_qp *qp, const struct tbv_send *send)
{
	struct tbv_requester *requester = &qp->requester;

	/*
	 * The receiver may have granted credit for the whole message, so count it all as used. It
	 * drops the part that it has, which frees at least enough room to begin the next.
	 */
	if (requester->begun) {
		requester->position += send->message.length - requester->framed;
		if (tbv_before(requester->limit, requester->position + TBV_UC_MESSAGE_COST + 1))
			requester->limit = requester->position + TBV_UC_MESSAGE_COST + 1;
	}
	tbv_qp_set_state(qp, TBV_QP_SQE);
	tbv_requester_flush(qp, send->status);
}

/* The request at the cursor, unless the QP's state or a NAK holds it back. */
static inline struct tbv_send *current_send(const struct tbv_qp *qp)
{
	const struct tbv_requester *requester = &qp->requester;

	if (requester->cursor == requester->tail || requester->resume_at)
		return NULL;
	if (qp->state == TBV_QP_SQD && requester->cursor == requester->drain_at)
		return NULL;
	if (requester->retrying && tbv_requester_outstanding(requester))
		return NULL;
	return tbv_send_at(requester, requester->cursor);
}

static u32 message_cost(const struct tbv_requester *requester)
{
	return requester->begun ? 0 : TBV_UC_MESSAGE_COST;
}

static inline bool may_frame(struct tbv_qp *qp, const struct tbv_send *send)
{
	struct tbv_requester *requester = &qp->requester;
	bool was_out = requester->out_of_credit;

	if (!qp->reliable) {
		requester->out_of_credit =
			!tbv_before(requester->position + message_cost(requester),
				    requester->limit);
		qp->peer->counters.uc_credit_waits += requester->out_of_credit && !was_out;
		return !requester->out_of_credit;
	}
	if (!requester->reads)
		return true;
	if (send->flags & TBV_SEND_FENCE)
		return false;
	return !tbv_op_has_response(send->message.opcode) ||
	       requester->reads < qp->attr.max_rd_atomic;
}

/* Finishes the requests that get no ACK: local ones, and UC messages once they are framed. */
static inline void finish_unanswered(struct tbv_qp *qp)
{
	struct tbv_requester *requester = &qp->requester;

	while (requester->finished != requester->cursor) {
		const struct tbv_send *send = tbv_send_at(requester, requester->finished);

		if (qp->reliable &&
		    (send->message.opcode != TBV_OP_LOCAL || !tbv_budget_spend(qp, 1)))
			return;
		tbv_finish_oldest(requester);
	}
}

/* Runs and fails what it can at the cursor. Gives the request to frame next, if any. */
static noinline struct tbv_send *run_to_next(struct tbv_qp *qp)
{
	struct tbv_requester *requester = &qp->requester;
	struct tbv_send *send;

	for (;;) {
		finish_unanswered(qp);
		send = current_send(qp);
		if (!send)
			return NULL;
		if (send->status != TBV_SUCCESS)
			break;
		if (send->message.opcode != TBV_OP_LOCAL)
			return may_frame(qp, send) ? send : NULL;
		if (send->flags & TBV_SEND_FENCE && requester->finished != requester->cursor)
			return NULL;
		if (!tbv_budget_spend(qp, TBV_LOCAL_COST))
			return NULL;
		if (!send->ran)
			send->status = tbv_env_run_local(qp, send);
		send->ran = true;
		requester->cursor += send->status == TBV_SUCCESS;
	}

	/* The requests before a bad one complete first, with their own statuses. */
	if (requester->finished != requester->cursor)
		return NULL;
	if (qp->reliable)
		tbv_qp_abort(qp, send->status);
	else
		fail_uc_send(qp, send);
	return NULL;
}

static inline struct tbv_send *next_to_frame(struct tbv_qp *qp)
{
	struct tbv_send *send;

	finish_unanswered(qp);
	send = current_send(qp);
	if (!send)
		return NULL;
	if (send->status != TBV_SUCCESS || send->message.opcode == TBV_OP_LOCAL)
		return run_to_next(qp);
	return may_frame(qp, send) ? send : NULL;
}

void tbv_requester_advance(struct tbv_qp *qp)
{
	if (qp->state < TBV_QP_RTR)
		return;
	if (next_to_frame(qp))
		tbv_schedule(qp->peer, &qp->requester.flow);
	complete_finished(qp);
}

static u32 payload_length(const struct tbv_send *send)
{
	if (tbv_op_has_data(send->message.opcode))
		return send->message.length;
	return tbv_op_is_atomic(send->message.opcode) ? sizeof(struct tbv_wire_atomic) : 0;
}

static bool fill_payload(const struct tbv_frame_ctx *ctx, struct tbv_qp *qp, struct tbv_send *send,
			 const struct tbv_record *record)
{
	struct tbv_transfer transfer = {
		.qp = qp,
		.send = send,
		.sges = send->sges,
		.sge_count = send->sge_count,
		.access = TBV_ACCESS_LOCAL_READ,
		.offset = qp->requester.framed,
		.length = record->length,
		.bytes = record->payload,
	};

	if (tbv_op_is_atomic(send->message.opcode)) {
		*(struct tbv_wire_atomic *)record->payload = (struct tbv_wire_atomic){
			.operand = cpu_to_le64(send->operand),
			.compare = cpu_to_le64(send->compare),
		};
		return true;
	}
	if (!(send->flags & TBV_SEND_INLINE))
		return tbv_transfer(ctx, &transfer);
	memcpy(record->payload, (u8 *)send->sges + transfer.offset, record->length);
	return true;
}

static bool begin_record(const struct tbv_frame_ctx *ctx, const struct tbv_qp *qp,
			 const struct tbv_send *send, struct tbv_record *record)
{
	const struct tbv_requester *requester = &qp->requester;
	u32 left = payload_length(send) - requester->framed;
	u32 start = requester->position + message_cost(requester);

	record->type = qp->reliable ? TBV_RECORD_RC : TBV_RECORD_UC;
	record->flags = requester->retrying ? TBV_RECORD_RETRY : 0;
	record->dest = qp->remote_qpn;
	record->source = qp->number;
	record->attempt = requester->attempt;
	record->epoch = qp->epoch;
	record->number = send->number;
	record->message = send->message;
	if (!requester->begun)
		record->flags |= TBV_RECORD_FIRST;
	if (qp->reliable)
		return tbv_record_begin(ctx, record, left);

	if (!tbv_record_begin(ctx, record, min(left, requester->limit - start)))
		return false;
	if (record->length < left)
		record->flags &= ~TBV_RECORD_LAST;
	record->number = start + record->length;
	return true;
}

static void note_framed(struct tbv_qp *qp, const struct tbv_send *send,
			const struct tbv_record *record)
{
	struct tbv_requester *requester = &qp->requester;

	qp->peer->counters.verbs_tx_bytes += record->length;
	requester->position = record->number;
	requester->begun = !(record->flags & TBV_RECORD_LAST);
	if (requester->begun) {
		requester->framed += record->length;
		return;
	}
	requester->framed = 0;
	requester->reads += tbv_op_has_response(send->message.opcode);
	requester->cursor++;
}

enum tbv_turn tbv_requester_fill(const struct tbv_frame_ctx *ctx, struct tbv_qp *qp)
{
	struct tbv_record record;
	struct tbv_send *send;

	while ((send = next_to_frame(qp)) && begin_record(ctx, qp, send, &record)) {
		u32 start = ctx->frame->length;

		/* The header goes first, so that its fields need not be kept across the copy. */
		tbv_record_commit(ctx, &record);
		if (!fill_payload(ctx, qp, send, &record)) {
			ctx->frame->length = start;
			send->status = TBV_LOC_PROT_ERR;
			continue;
		}
		note_framed(qp, send, &record);
		if (qp->requester.begun && ctx->frame->length == ctx->frame_size)
			break;
	}
	complete_finished(qp);
	return send ? TBV_TURN_FRAME_FULL : TBV_TURN_DONE;
}
