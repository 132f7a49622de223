// SPDX-License-Identifier: GPL-2.0
/* Placing a send or a write in memory, for RC and UC alike. */
#include "message.h"

static struct tbv_sge write_range(const struct tbv_message *message)
{
	return (struct tbv_sge){
		.address = message->address,
		.length = message->length,
		.key = message->key,
	};
}

/* The receive completes with the status once the QP has failed. */
static enum tbv_verdict spoil_receive(struct tbv_arrival *arrival, enum tbv_status status,
				      enum tbv_verdict verdict)
{
	arrival->recv_status = status;
	return verdict;
}

static enum tbv_verdict claim_receive(struct tbv_qp *qp, const struct tbv_message *message)
{
	struct tbv_arrival *arrival = &qp->arrival;

	/* A UC message that was cut off leaves its receive to the next. */
	if (!arrival->claimed && !tbv_env_claim_recv(qp, &arrival->recv))
		return TBV_VERDICT_NOT_READY;
	arrival->claimed = true;
	arrival->recv_status = TBV_WR_FLUSH_ERR;

	if (arrival->recv.status != TBV_SUCCESS)
		return spoil_receive(arrival, arrival->recv.status, TBV_VERDICT_OPERATION);
	if (tbv_op_is_send(message->opcode) && message->length > arrival->recv.length)
		return spoil_receive(arrival, TBV_LOC_LEN_ERR, TBV_VERDICT_INVALID);
	return TBV_VERDICT_NONE;
}

/* The first piece has present bytes. */
enum tbv_verdict tbv_arrival_begin(struct tbv_qp *qp, const struct tbv_message *message,
				   u32 present)
{
	struct tbv_sge range = write_range(message);
	enum tbv_verdict verdict = TBV_VERDICT_NONE;
	struct tbv_arrival *arrival = &qp->arrival;

	if (!tbv_op_has_data(message->opcode) || message->length > TBV_MAX_MESSAGE)
		return TBV_VERDICT_INVALID;
	if (!tbv_op_is_send(message->opcode)) {
		if (!(qp->attr.access & TBV_ACCESS_REMOTE_WRITE))
			return TBV_VERDICT_INVALID;
		/* A write that would fail further on stores nothing, and takes no receive. */
		if (message->length &&
		    (present < message->length || message->opcode == TBV_OP_WRITE_IMM) &&
		    !tbv_range_allowed(qp, &range, TBV_ACCESS_REMOTE_WRITE))
			return TBV_VERDICT_ACCESS;
	}
	arrival->message = *message;
	if (message->opcode != TBV_OP_WRITE)
		verdict = claim_receive(qp, message);
	arrival->placed = 0;
	arrival->active = verdict == TBV_VERDICT_NONE;
	return verdict;
}

static enum tbv_verdict finish(struct tbv_qp *qp)
{
	struct tbv_arrival *arrival = &qp->arrival;
	const struct tbv_message *message = &arrival->message;

	if (message->opcode == TBV_OP_SEND_INV && !tbv_env_invalidate(qp, message->immediate))
		return spoil_receive(arrival, TBV_LOC_ACCESS_ERR, TBV_VERDICT_ACCESS);

	arrival->active = false;
	qp->peer->counters.verbs_rx_messages++;
	if (message->opcode != TBV_OP_WRITE) {
		arrival->claimed = false;
		tbv_env_complete_recv(qp, &arrival->recv, message, TBV_SUCCESS);
	}
	return TBV_VERDICT_NONE;
}

/* The piece fits the message. If it ends the message, no copy is running for the QP. */
enum tbv_verdict tbv_arrival_place(const struct tbv_step *step, struct tbv_qp *qp, u8 *bytes,
				   u32 length)
{
	struct tbv_arrival *arrival = &qp->arrival;
	bool send = tbv_op_is_send(arrival->message.opcode);
	struct tbv_sge range = write_range(&arrival->message);
	struct tbv_transfer transfer = {
		.qp = qp,
		.sges = send ? arrival->recv.sges : &range,
		.sge_count = send ? arrival->recv.sge_count : 1,
		.access = send ? TBV_ACCESS_LOCAL_WRITE : TBV_ACCESS_REMOTE_WRITE,
		.offset = arrival->placed,
		.length = length,
		.bytes = bytes,
		.last = arrival->placed + length == arrival->message.length,
	};

	if (!tbv_place(step, &transfer, arrival->message.length, &arrival->ending))
		return send ? spoil_receive(arrival, TBV_LOC_PROT_ERR, TBV_VERDICT_OPERATION) :
			      TBV_VERDICT_ACCESS;
	arrival->placed += length;
	return transfer.last ? finish(qp) : TBV_VERDICT_NONE;
}
