// SPDX-License-Identifier: GPL-2.0
/* The RC responder: accepts or refuses requests, carries them out, and answers them in order. */
#include <linux/log2.h>

#include "connection.h"

/* The slot behind the queued responses, or NULL if the requester has asked for too many. */
static struct tbv_response *free_response(struct tbv_qp *qp)
{
	struct tbv_responder *responder = &qp->responder;
	/* Other devices round the limit up, and so hide a program that sets it too low. */
	u32 limit = roundup_pow_of_two(max_t(u32, qp->attr.max_dest_rd_atomic, 1));

	if (responder->count >= responder->capacity || responder->count >= limit)
		return NULL;
	return &responder->responses[(responder->first + responder->count) % responder->capacity];
}

static enum tbv_syndrome check_read(struct tbv_qp *qp, const struct tbv_sge *range)
{
	if (!(qp->attr.access & TBV_ACCESS_REMOTE_READ) || range->length > TBV_MAX_MESSAGE)
		return TBV_NAK_INVALID;
	if (range->length && !tbv_range_allowed(qp, range, TBV_ACCESS_REMOTE_READ))
		return TBV_NAK_ACCESS;
	return TBV_ACK;
}

/* Leaves the old value in the range's address. */
static enum tbv_syndrome run_atomic(struct tbv_qp *qp, const struct tbv_record *record,
				    struct tbv_sge *range)
{
	const struct tbv_wire_atomic *atomic = (const void *)record->payload;
	u8 opcode = record->message.opcode;
	unsigned int access = opcode == TBV_OP_ATOMIC_WRITE ? TBV_ACCESS_REMOTE_WRITE :
							      TBV_ACCESS_REMOTE_ATOMIC;
	struct tbv_span span = {};
	bool aligned;

	if (!(qp->attr.access & access) || range->length != sizeof(u64) ||
	    range->address % sizeof(u64))
		return TBV_NAK_INVALID;
	if (!tbv_env_resolve(qp, range, access, &span))
		return TBV_NAK_ACCESS;
	aligned = tbv_env_atomic(&span, opcode, le64_to_cpu(atomic->operand),
				 le64_to_cpu(atomic->compare), &range->address);
	tbv_env_release(span.region);
	return aligned ? TBV_ACK : TBV_NAK_INVALID;
}

/* Every earlier write is in memory by now, so only the checks are left. */
static enum tbv_syndrome check_flush(struct tbv_qp *qp, u8 flags, const struct tbv_sge *range)
{
	unsigned int access = 0;

	if (flags & TBV_MESSAGE_FLUSH_GLOBAL)
		access |= TBV_ACCESS_FLUSH_GLOBAL;
	if (flags & TBV_MESSAGE_FLUSH_PERSISTENT)
		access |= TBV_ACCESS_FLUSH_PERSISTENT;
	if (!access)
		return TBV_NAK_INVALID;
	if (flags & TBV_MESSAGE_FLUSH_REGION)
		access |= TBV_ACCESS_ANY_RANGE;
	return tbv_range_allowed(qp, range, access) ? TBV_ACK : TBV_NAK_ACCESS;
}

/* Carries out a request that brings no data: a READ, an atomic or a flush. */
static enum tbv_syndrome run_operation(struct tbv_qp *qp, const struct tbv_record *record)
{
	const struct tbv_message *message = &record->message;
	bool atomic = tbv_op_is_atomic(message->opcode);
	struct tbv_response *response = NULL;
	enum tbv_syndrome syndrome;
	struct tbv_sge range = {
		.address = message->address,
		.length = message->length,
		.key = message->key,
	};

	if (message->opcode >= TBV_WIRE_OPCODES || !(record->flags & TBV_RECORD_LAST) ||
	    record->length != (atomic ? sizeof(struct tbv_wire_atomic) : 0))
		return TBV_NAK_INVALID;
	if (tbv_op_has_response(message->opcode)) {
		response = free_response(qp);
		if (!response)
			return TBV_NAK_INVALID;
	}

	if (atomic)
		syndrome = run_atomic(qp, record, &range);
	else if (message->opcode == TBV_OP_READ)
		syndrome = check_read(qp, &range);
	else
		syndrome = check_flush(qp, message->flags, &range);
	if (syndrome != TBV_ACK)
		return syndrome;

	qp->peer->messages++;
	qp->peer->counters.verbs_rx_messages++;
	if (response) {
		*response = (struct tbv_response){
			.range = range,
			.number = record->number,
			.atomic = atomic,
		};
		qp->responder.count++;
		tbv_schedule(qp->peer, &qp->responder.flow);
	}
	return TBV_ACK;
}

static void fail_responder(struct tbv_qp *qp, u8 syndrome)
{
	const struct tbv_inbound *inbound = &qp->inbound;

	qp->peer->counters.access_errors += syndrome == TBV_NAK_ACCESS;
	/* Unless a receive's completion reports the error, an event must. */
	if (!inbound->claimed || inbound->recv_status == TBV_WR_FLUSH_ERR)
		tbv_env_qp_event(qp, syndrome == TBV_NAK_ACCESS ? TBV_EVENT_ACCESS_ERROR :
								  TBV_EVENT_REQUEST_ERROR);
	tbv_qp_fail(qp);
}

static void acknowledge(struct tbv_qp *qp, struct tbv_ack *ack, u64 deadline)
{
	ack->number = qp->responder.expected;
	ack->has_number = true;
	if (deadline)
		tbv_ack_send_by(qp->peer, ack, deadline);
	else
		tbv_ack_send(qp->peer, ack);
}

/* Sends the ACK or NAK that is owed, unless it would overtake a response that is not yet framed. */
static void send_owed_ack(struct tbv_qp *qp)
{
	struct tbv_responder *responder = &qp->responder;
	struct tbv_ack *ack = tbv_ack_for_qp(qp);
	u8 syndrome = responder->syndrome;

	if (responder->count)
		return;
	if (ack && responder->ack_owed)
		acknowledge(qp, ack, 0);
	if (ack && syndrome != TBV_ACK) {
		ack->rnr_timer = qp->attr.min_rnr_timer;
		tbv_ack_send_nak(qp->peer, ack, responder->attempt, syndrome);
	}
	responder->ack_owed = false;
	responder->syndrome = TBV_ACK;
	if (syndrome > TBV_NAK_NO_QP)
		fail_responder(qp, syndrome);
}

static void refuse(struct tbv_qp *qp, enum tbv_syndrome syndrome)
{
	qp->peer->counters.rx_refused_records++;
	qp->peer->counters.rnr_refusals += syndrome == TBV_NAK_RNR;
	qp->inbound.active = false;
	qp->responder.syndrome = syndrome;
	send_owed_ack(qp);
}

/* If the program answered the last message promptly, this ACK is delayed to ride on its answer. */
static void finish_message(struct tbv_qp *qp, struct tbv_ack *ack, bool has_response, u64 now)
{
	struct tbv_responder *responder = &qp->responder;
	u64 deadline = responder->answers ? now + qp->peer->stream.round_trip.ack_delay : 0;

	responder->expected++;
	responder->ack_owed = responder->count && !has_response;
	responder->answers = false;
	responder->finished_at = now;
	if (!responder->count)
		acknowledge(qp, ack, deadline);
}

static inline enum tbv_syndrome place(const struct tbv_frame_ctx *ctx, struct tbv_qp *qp,
				      const struct tbv_record *record)
{
	const struct tbv_inbound *inbound = &qp->inbound;

	if (!inbound->active || !tbv_record_fits(record, inbound->message.length - inbound->placed))
		return TBV_NAK_INVALID;
	return tbv_inbound_place(ctx, qp, record->payload, record->length);
}

static enum tbv_syndrome accept(const struct tbv_frame_ctx *ctx, struct tbv_qp *qp,
				const struct tbv_record *record)
{
	enum tbv_syndrome syndrome;

	if (record->number != qp->responder.expected)
		return TBV_NAK_NO_QP;
	if (!(record->flags & TBV_RECORD_FIRST))
		return qp->inbound.active ? place(ctx, qp, record) : TBV_NAK_NO_QP;
	if (qp->inbound.active)
		return TBV_NAK_INVALID;
	if (!tbv_op_has_data(record->message.opcode))
		return run_operation(qp, record);

	syndrome = tbv_inbound_begin(qp, &record->message, record->length);
	return syndrome == TBV_ACK ? place(ctx, qp, record) : syndrome;
}

static void drop_responses(struct tbv_responder *responder)
{
	responder->count = 0;
	responder->framed = 0;
	responder->ack_owed = false;
}

/* The requester has stopped, so nobody waits for what it left unfinished. */
void tbv_rc_disconnected(struct tbv_qp *qp)
{
	struct tbv_inbound *inbound = &qp->inbound;

	drop_responses(&qp->responder);
	send_owed_ack(qp);
	if (!inbound->active)
		return;
	inbound->active = false;
	if (inbound->claimed) {
		inbound->recv_status = TBV_REM_ABORT_ERR;
		tbv_qp_fail(qp);
	}
}

static struct tbv_qp *find_responder(struct tbv_peer *peer, const struct tbv_record *record)
{
	struct tbv_qp *qp = tbv_qp_find(peer, record);

	if (!qp || !qp->reliable)
		return NULL;
	if (likely(qp->responder.heard && qp->responder.epoch == record->epoch))
		return qp;

	if (qp->responder.heard)
		tbv_rc_disconnected(qp);
	else if (qp->state == TBV_QP_RTR)
		tbv_env_qp_event(qp, TBV_EVENT_ESTABLISHED);
	if (!tbv_qp_live(qp))
		return NULL;
	qp->responder.heard = true;
	qp->responder.epoch = record->epoch;
	return qp;
}

void tbv_rc_receive(const struct tbv_frame_ctx *ctx, const struct tbv_record *record)
{
	struct tbv_peer *peer = ctx->peer;
	struct tbv_ack *ack = tbv_ack_for_record(peer, record);
	struct tbv_qp *qp = find_responder(peer, record);
	enum tbv_syndrome syndrome;

	if (qp && qp->responder.syndrome != TBV_ACK) {
		peer->counters.rx_refused_records++;
		return;
	}
	/*
	 * Each message of a refused attempt draws another NAK. That is harmless, and the slot's
	 * refusal may be an old one whose 8-bit reset count has come round again.
	 */
	if (!qp || (ack->refused && ack->attempt == record->attempt)) {
		peer->counters.rx_refused_records++;
		if (record->flags & TBV_RECORD_FIRST || !ack->refused)
			tbv_ack_send_nak(peer, ack, record->attempt, TBV_NAK_NO_QP);
		return;
	}

	ack->refused = false;
	qp->responder.attempt = record->attempt;
	syndrome = accept(ctx, qp, record);
	if (syndrome != TBV_ACK) {
		refuse(qp, syndrome);
	} else if (record->flags & TBV_RECORD_LAST) {
		finish_message(qp, ack,
			       record->flags & TBV_RECORD_FIRST &&
				       tbv_op_has_response(record->message.opcode),
			       ctx->now);
	} else if (record->flags & TBV_RECORD_RETRY) {
		ack->attempt = record->attempt;
		ack->syndrome = TBV_ACK_ACCEPTED;
		tbv_ack_send(peer, ack);
	}
}

void tbv_rc_stop(struct tbv_qp *qp)
{
	struct tbv_responder *responder = &qp->responder;
	struct tbv_ack *ack = tbv_ack_for_qp(qp);

	if (ack && (qp->inbound.active || responder->count))
		tbv_ack_send_nak(qp->peer, ack, responder->attempt, TBV_NAK_NO_QP);
	else if (ack && ack->queued)
		tbv_ack_send(qp->peer, ack);
	drop_responses(responder);
	qp->inbound.active = false;
	if (tbv_requester_outstanding(&qp->requester))
		tbv_send_disconnect(qp);
}

/* READ data is fetched only now, so its key is checked again for each record. */
static bool fetch(const struct tbv_frame_ctx *ctx, struct tbv_qp *qp,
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
		return tbv_transfer(ctx, &transfer);
	*(__le64 *)record->payload = cpu_to_le64(response->range.address);
	return true;
}

enum tbv_turn tbv_rc_fill_responses(const struct tbv_frame_ctx *ctx, struct tbv_qp *qp)
{
	struct tbv_responder *responder = &qp->responder;

	while (responder->count) {
		const struct tbv_response *response = &responder->responses[responder->first];
		struct tbv_record record = {
			.type = TBV_RECORD_RESPONSE,
			.dest = qp->remote_qpn,
			.source = qp->number,
			.attempt = responder->attempt,
			.epoch = responder->epoch,
			.number = response->number,
		};

		if (!tbv_record_begin(ctx, &record, response->range.length - responder->framed))
			return TBV_TURN_FRAME_FULL;
		if (!fetch(ctx, qp, response, &record)) {
			responder->expected = response->number;
			drop_responses(responder);
			responder->ack_owed = true;
			responder->syndrome = TBV_NAK_ACCESS;
			break;
		}
		tbv_record_commit(ctx, &record);
		ctx->peer->counters.verbs_tx_bytes += record.length;
		responder->framed += record.length;
		if (record.flags & TBV_RECORD_LAST) {
			responder->framed = 0;
			responder->first = (responder->first + 1) % responder->capacity;
			responder->count--;
		}
	}
	send_owed_ack(qp);
	return TBV_TURN_DONE;
}
