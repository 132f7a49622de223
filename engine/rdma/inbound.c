// SPDX-License-Identifier: GPL-2.0
/* Places an arriving send or write in memory, for RC and UC alike. */
#include "connection.h"

static struct tbv_sge write_range(const struct tbv_message *message)
{
	return (struct tbv_sge){
		.address = message->address,
		.length = message->length,
		.key = message->key,
	};
}

/* The receive will complete with this status when the QP fails. */
static enum tbv_syndrome fail_receive(struct tbv_inbound *inbound, enum tbv_status status,
				      enum tbv_syndrome syndrome)
{
	inbound->recv_status = status;
	return syndrome;
}

static enum tbv_syndrome claim_receive(struct tbv_qp *qp, const struct tbv_message *message)
{
	struct tbv_inbound *inbound = &qp->inbound;

	/* A UC message that was cut off leaves its receive to the next. */
	if (!inbound->claimed && !tbv_env_claim_recv(qp, &inbound->recv))
		return TBV_NAK_RNR;
	inbound->claimed = true;
	inbound->recv_status = TBV_WR_FLUSH_ERR;

	if (inbound->recv.status != TBV_SUCCESS)
		return fail_receive(inbound, inbound->recv.status, TBV_NAK_OPERATION);
	if (tbv_op_is_send(message->opcode) && message->length > inbound->recv.length)
		return fail_receive(inbound, TBV_LOC_LEN_ERR, TBV_NAK_INVALID);
	return TBV_ACK;
}

/* Checks a new message, and claims its receive. Its first record has that many bytes present. */
enum tbv_syndrome tbv_inbound_begin(struct tbv_qp *qp, const struct tbv_message *message,
				    u32 present)
{
	enum tbv_syndrome syndrome = TBV_ACK;
	struct tbv_inbound *inbound = &qp->inbound;

	if (!tbv_op_has_data(message->opcode) || message->length > TBV_MAX_MESSAGE)
		return TBV_NAK_INVALID;
	if (!tbv_op_is_send(message->opcode)) {
		struct tbv_sge range = write_range(message);

		if (!(qp->attr.access & TBV_ACCESS_REMOTE_WRITE))
			return TBV_NAK_INVALID;
		/* A write that would fail further on stores nothing, and takes no receive. */
		if (message->length &&
		    (present < message->length || message->opcode == TBV_OP_WRITE_IMM) &&
		    !tbv_range_allowed(qp, &range, TBV_ACCESS_REMOTE_WRITE))
			return TBV_NAK_ACCESS;
	}
	inbound->message = *message;
	if (message->opcode != TBV_OP_WRITE)
		syndrome = claim_receive(qp, message);
	inbound->placed = 0;
	inbound->active = syndrome == TBV_ACK;
	return syndrome;
}

static enum tbv_syndrome finish(struct tbv_qp *qp)
{
	struct tbv_inbound *inbound = &qp->inbound;
	const struct tbv_message *message = &inbound->message;

	if (message->opcode == TBV_OP_SEND_INV && !tbv_env_invalidate(qp, message->immediate))
		return fail_receive(inbound, TBV_LOC_ACCESS_ERR, TBV_NAK_ACCESS);

	inbound->active = false;
	qp->peer->messages++;
	qp->peer->counters.verbs_rx_messages++;
	if (message->opcode != TBV_OP_WRITE) {
		inbound->claimed = false;
		tbv_env_complete_recv(qp, &inbound->recv, message, TBV_SUCCESS);
	}
	return TBV_ACK;
}

/* The caller has checked that the bytes fit the message, and that no copy runs if they end it. */
enum tbv_syndrome tbv_inbound_place(const struct tbv_frame_ctx *ctx, struct tbv_qp *qp, u8 *bytes,
				    u32 length)
{
	struct tbv_inbound *inbound = &qp->inbound;
	bool send = tbv_op_is_send(inbound->message.opcode);
	struct tbv_transfer transfer = {
		.qp = qp,
		.offset = inbound->placed,
		.length = length,
		.bytes = bytes,
		.last = inbound->placed + length == inbound->message.length,
	};
	struct tbv_sge range;

	if (send) {
		transfer.sges = inbound->recv.sges;
		transfer.sge_count = inbound->recv.sge_count;
		transfer.access = TBV_ACCESS_LOCAL_WRITE;
	} else {
		range = write_range(&inbound->message);
		transfer.sges = &range;
		transfer.sge_count = 1;
		transfer.access = TBV_ACCESS_REMOTE_WRITE;
	}
	if (!tbv_place(ctx, &transfer, inbound->message.length, &inbound->tail))
		return send ? fail_receive(inbound, TBV_LOC_PROT_ERR, TBV_NAK_OPERATION) :
			      TBV_NAK_ACCESS;
	inbound->placed += length;
	return transfer.last ? finish(qp) : TBV_ACK;
}
