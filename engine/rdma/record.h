/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Records: writing and parsing their headers, inline for speed, and moving their payload. Private
 * to the RDMA layer.
 */
#ifndef TBV_RDMA_RECORD_H
#define TBV_RDMA_RECORD_H

#include <asm/byteorder.h>
#include <linux/align.h>
#include <linux/bug.h>
#include <linux/minmax.h>

#include "env.h"

#define TBV_SHORTEST_CUT 64
#define TBV_RECORD_FLAGS (TBV_RECORD_FIRST | TBV_RECORD_LAST | TBV_RECORD_RETRY)

/*
 * A record's header, checked and in host byte order. The attempt and the epoch are kept apart from
 * the other bytes, or the compiler spends a dozen shifts to store all four at once.
 */
struct tbv_record {
	u8 type;
	u8 flags;
	u32 length;
	u32 dest;
	u8 attempt;
	u32 source;
	u8 epoch;
	u32 number;
	u8 *payload;
	struct tbv_message message; /* with TBV_RECORD_FIRST */
};

/* The frame that is being filled or delivered. */
struct tbv_frame_ctx {
	struct tbv_peer *peer;
	struct tbv_batch *batch;
	struct tbv_frame *frame;
	u64 now;
	u32 frame_size; /* for filling */
};

static inline u32 tbv_record_header_size(const struct tbv_record *record)
{
	return sizeof(struct tbv_wire_record) +
	       (record->flags & TBV_RECORD_FIRST ? sizeof(struct tbv_wire_message) : 0);
}

/*
 * Finds room for as much of wanted as fits, and sets the length, the payload and
 * TBV_RECORD_LAST. False if the frame is full. Up to 64 bytes are never cut.
 */
static inline bool tbv_record_begin(const struct tbv_frame_ctx *ctx, struct tbv_record *record,
				    u32 wanted)
{
	u32 start = ctx->frame->length + tbv_record_header_size(record);

	if ((u64)start + wanted <= ctx->frame_size) {
		record->length = wanted;
		record->flags |= TBV_RECORD_LAST;
	} else if (wanted > TBV_SHORTEST_CUT && start + TBV_SHORTEST_CUT <= ctx->frame_size) {
		record->length = ctx->frame_size - start;
	} else {
		return false;
	}
	record->payload = ctx->frame->data + start;
	return true;
}

static inline void tbv_record_commit(const struct tbv_frame_ctx *ctx,
				     const struct tbv_record *record)
{
	struct tbv_frame *frame = ctx->frame;
	struct tbv_wire_record *wire = (void *)(frame->data + frame->length);
	u32 padded = ALIGN(record->length, TBV_RECORD_ALIGN);

	*wire = (struct tbv_wire_record){
		.type = record->type,
		.flags = record->flags,
		.length = cpu_to_le16(record->length),
		.dest = cpu_to_le32(record->dest | (u32)record->attempt << TBV_QPN_BITS),
		.source = cpu_to_le32(record->source | (u32)record->epoch << TBV_QPN_BITS),
		.number = cpu_to_le32(record->number),
	};
	if (record->flags & TBV_RECORD_FIRST)
		*(struct tbv_wire_message *)(wire + 1) = (struct tbv_wire_message){
			.address = cpu_to_le64(record->message.address),
			.key = cpu_to_le32(record->message.key),
			.length = cpu_to_le32(record->message.length),
			.immediate = cpu_to_le32(record->message.immediate),
			.opcode = record->message.opcode,
			.flags = record->message.flags,
		};
	for (u32 i = record->length; i < padded; i++)
		record->payload[i] = 0;
	frame->length += tbv_record_header_size(record) + padded;
}

static inline void tbv_message_parse(struct tbv_message *message,
				     const struct tbv_wire_message *wire)
{
	message->address = le64_to_cpu(wire->address);
	message->key = le32_to_cpu(wire->key);
	message->length = le32_to_cpu(wire->length);
	message->immediate = le32_to_cpu(wire->immediate);
	message->opcode = wire->opcode;
	message->flags = wire->flags;
}

/* The record's size in the frame, or 0 if it is malformed. */
static inline u32 tbv_record_parse(struct tbv_record *record, u8 *bytes, u32 length)
{
	const struct tbv_wire_record *wire = (void *)bytes;
	u32 dest, source, size = sizeof(*wire);

	if (length < size)
		return 0;

	dest = le32_to_cpu(wire->dest);
	source = le32_to_cpu(wire->source);
	record->type = wire->type;
	record->flags = wire->flags;
	record->length = le16_to_cpu(wire->length);
	record->dest = dest & TBV_QPN_MASK;
	record->attempt = dest >> TBV_QPN_BITS;
	record->source = source & TBV_QPN_MASK;
	record->epoch = source >> TBV_QPN_BITS;
	record->number = le32_to_cpu(wire->number);
	if (record->flags & ~TBV_RECORD_FLAGS)
		return 0;

	if (record->flags & TBV_RECORD_FIRST) {
		size += sizeof(struct tbv_wire_message);
		if (length < size)
			return 0;
		tbv_message_parse(&record->message, (const void *)(wire + 1));
	}
	record->payload = bytes + size;
	size += ALIGN(record->length, TBV_RECORD_ALIGN);
	return size <= length ? size : 0;
}

/* Whether the record fits what is left of its message, and is marked last just if it is. */
static inline bool tbv_record_fits(const struct tbv_record *record, u32 left)
{
	return record->flags & TBV_RECORD_LAST ? record->length == left : record->length < left;
}

/* Handing a copy to the batch costs more than making one this short under the lock. */
#define TBV_SHORT_COPY 256

/* A piece of a message, and the memory that it comes from or goes to. */
struct tbv_transfer {
	struct tbv_qp *qp;
	struct tbv_send *send; /* which may not complete before the copy does */
	const struct tbv_sge *sges;
	u8 *bytes;
	u32 offset; /* in the scatter list */
	u32 length;
	u8 sge_count;
	u8 access; /* a write right makes the bytes go to memory */
	bool last; /* the message ends here, and no earlier copy is running */
};

/* Copies, or adds the copies to the batch if there is a ctx. False: a bad SGE. */
bool tbv_transfer(const struct tbv_frame_ctx *ctx, const struct tbv_transfer *transfer);
void tbv_transfer_datagram(const struct tbv_frame_ctx *ctx, const struct tbv_record *record,
			   struct tbv_datagram *datagram, u32 offset);

/* For a piece that reaches into the tail. If it has all of the tail, that argument may be NULL. */
bool tbv_place_tail(const struct tbv_frame_ctx *ctx, struct tbv_transfer *piece, u32 tail_offset,
		    struct tbv_message_tail *tail);

/*
 * Stores the next piece of an arriving message, and may change *piece. Bytes of the
 * message's tail are held back until the last piece. False: a bad SGE.
 */
static inline bool tbv_place(const struct tbv_frame_ctx *ctx, struct tbv_transfer *piece,
			     u32 message_length, struct tbv_message_tail *tail)
{
	u32 tail_offset = message_length - tbv_tail_length(message_length);
	bool only_body = piece->offset + piece->length <= tail_offset;
	bool only_tail = piece->last && piece->offset == tail_offset;

	if (only_body || only_tail)
		return tbv_transfer(ctx, piece);
	return tbv_place_tail(ctx, piece, tail_offset, tail);
}

/* Whether a range passes its checks, with nothing copied. */
bool tbv_range_allowed(struct tbv_qp *qp, const struct tbv_sge *range, unsigned int access);

/* Lets go of everything that the batch's copies held. */
void tbv_batch_finish(struct tbv_peer *peer, struct tbv_batch *batch);

#endif
