/* SPDX-License-Identifier: GPL-2.0 */
/* Calls among the files that carry RC and UC. Private to the RDMA layer. */
#ifndef TBV_RDMA_CONNECTION_H
#define TBV_RDMA_CONNECTION_H

#include "schedule.h"

static inline bool tbv_op_is_send(u8 opcode)
{
	return opcode <= TBV_OP_SEND_INV;
}

/* Sends and writes: all that UC can do. */
static inline bool tbv_op_has_data(u8 opcode)
{
	return opcode <= TBV_OP_WRITE_IMM;
}

static inline bool tbv_op_has_response(u8 opcode)
{
	return opcode >= TBV_OP_READ && opcode <= TBV_OP_FETCH_ADD;
}

static inline bool tbv_op_is_atomic(u8 opcode)
{
	return opcode >= TBV_OP_COMPARE_SWAP && opcode <= TBV_OP_ATOMIC_WRITE;
}

/* Only a QP that is connected on this stream, and to the record's source, can be found. */
static inline struct tbv_qp *tbv_qp_find(struct tbv_peer *peer, const struct tbv_record *record)
{
	struct tbv_qp *qp = peer->slots[record->dest % TBV_MAX_QPS].qp;

	if (!qp || qp->number != record->dest || qp->remote_qpn != record->source)
		return NULL;
	return qp->generation == peer->generation ? qp : NULL;
}

static inline void tbv_finish_oldest(struct tbv_requester *requester)
{
	tbv_send_at(requester, requester->finished++)->finished = true;
}

/* Whether any of an unfinished request has been framed. */
static inline bool tbv_requester_outstanding(const struct tbv_requester *requester)
{
	return requester->finished != requester->cursor || requester->begun;
}

/* connection.c: flushes the receives of a failed QP, once no copy is running for it. */
void tbv_qp_settle(struct tbv_qp *qp);

/* requester.c */
void tbv_requester_advance(struct tbv_qp *qp);
void tbv_requester_flush(struct tbv_qp *qp, enum tbv_status oldest);
enum tbv_turn tbv_requester_fill(const struct tbv_frame_ctx *ctx, struct tbv_qp *qp);

/* completer.c */
bool tbv_completer_waits_long(const struct tbv_qp *qp);
/* False if the budget ran out: the same record has to be delivered again. */
bool tbv_completer_ack(const struct tbv_frame_ctx *ctx, struct tbv_qp *qp,
		       const struct tbv_record *record, const struct tbv_wire_ack *ack);
bool tbv_completer_response(const struct tbv_frame_ctx *ctx, struct tbv_qp *qp,
			    const struct tbv_record *record);

/* inbound.c */
enum tbv_syndrome tbv_inbound_begin(struct tbv_qp *qp, const struct tbv_message *message,
				    u32 present);
enum tbv_syndrome tbv_inbound_place(const struct tbv_frame_ctx *ctx, struct tbv_qp *qp, u8 *bytes,
				    u32 length);

/* rc.c */
void tbv_rc_receive(const struct tbv_frame_ctx *ctx, const struct tbv_record *record);
void tbv_rc_disconnected(struct tbv_qp *qp);
void tbv_rc_stop(struct tbv_qp *qp);
enum tbv_turn tbv_rc_fill_responses(const struct tbv_frame_ctx *ctx, struct tbv_qp *qp);

/* Notes whether the program answers messages promptly. See finish_message() in rc.c. */
static inline void tbv_rc_note_send(struct tbv_qp *qp, u64 now)
{
	struct tbv_responder *responder = &qp->responder;

	if (!responder->finished_at)
		return;
	responder->answers = tbv_elapsed(now, responder->finished_at) <=
			     qp->peer->stream.round_trip.ack_delay;
	responder->finished_at = 0;
}

/* uc.c */
void tbv_uc_receive(const struct tbv_frame_ctx *ctx, const struct tbv_record *record);
void tbv_uc_ack(struct tbv_qp *qp, const struct tbv_record *record, const struct tbv_wire_ack *ack,
		u64 now);
void tbv_uc_disconnected(struct tbv_qp *qp, u64 now);
void tbv_uc_stop(struct tbv_qp *qp);
void tbv_uc_recheck(struct tbv_qp *qp, u64 now);
u64 tbv_uc_deadline(const struct tbv_qp *qp);
bool tbv_uc_waits_long(const struct tbv_qp *qp);
void tbv_uc_tick(struct tbv_qp *qp, u64 now);

#endif
