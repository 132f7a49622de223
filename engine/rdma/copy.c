// SPDX-License-Identifier: GPL-2.0
/* Moves payload between frames and memory: at once, or in a batch outside the lock. */
#include <linux/compiler.h>
#include <linux/string.h>

#include "connection.h"

#define WRITE_RIGHTS (TBV_ACCESS_LOCAL_WRITE | TBV_ACCESS_REMOTE_WRITE)

static bool deferrable(const struct tbv_frame_ctx *ctx, u32 length)
{
	return ctx && length > TBV_SHORT_COPY && ctx->batch->copy_count < TBV_BATCH_COPIES;
}

static inline void count_copy(struct tbv_peer *peer, const struct tbv_copy *copy, int change)
{
	struct tbv_datagram *datagram = copy->datagram;
	struct tbv_frame *frame = copy->frame;
	struct tbv_send *send = copy->send;
	struct tbv_qp *qp = copy->qp;

	frame->copies += change;
	if (frame->receives)
		peer->rx_copies += change;
	if (datagram)
		datagram->copies += change;
	if (qp)
		qp->copies += change;
	if (send)
		send->copies += change;
}

static inline void defer(const struct tbv_frame_ctx *ctx, const struct tbv_transfer *transfer,
			 struct tbv_span span, u32 done, u32 length, bool holds)
{
	struct tbv_batch *batch = ctx->batch;
	struct tbv_copy *copy = &batch->copies[batch->copy_count++];

	copy->span = span;
	copy->bytes = transfer->bytes + done;
	copy->length = length;
	copy->holds = holds;
	copy->datagram = NULL;
	copy->qp = transfer->qp;
	copy->send = transfer->send;
	copy->frame = ctx->frame;
	count_copy(ctx->peer, copy, 1);
	batch->run_offset = transfer->offset + done + length;
	batch->run_access = transfer->access;
}

/* Undoes the copies of a record that is given up, since the next takes its place in the frame. */
static void cancel_copies(const struct tbv_frame_ctx *ctx, unsigned int keep)
{
	struct tbv_batch *batch = ctx->batch;

	batch->run_left = 0;
	while (batch->copy_count > keep) {
		struct tbv_copy *copy = &batch->copies[--batch->copy_count];

		count_copy(ctx->peer, copy, -1);
		tbv_env_release(copy->span.region);
	}
}

/* Extends the last copy's run, to save a key check that costs as much as a cached frame's copy. */
static bool continue_run(const struct tbv_frame_ctx *ctx, const struct tbv_transfer *transfer)
{
	struct tbv_batch *batch = ctx->batch;
	const struct tbv_copy *last;
	struct tbv_span span;

	if (!batch->copy_count || transfer->length > batch->run_left ||
	    transfer->offset != batch->run_offset || transfer->access != batch->run_access)
		return false;
	last = &batch->copies[batch->copy_count - 1];
	if (last->qp != transfer->qp || last->send != transfer->send)
		return false;

	span = last->span;
	span.offset += last->length;
	defer(ctx, transfer, span, 0, transfer->length, false);
	batch->run_left -= transfer->length;
	return true;
}

static inline void copy_now(const struct tbv_transfer *transfer, struct tbv_span *span, u32 done,
			    u32 length)
{
	u8 *bytes = transfer->bytes + done;

	if (transfer->last)
		tbv_env_write_in_order(span, bytes, length);
	else if (transfer->access & WRITE_RIGHTS)
		tbv_env_write(span, bytes, length);
	else
		tbv_env_read(span, bytes, length);
	tbv_env_release(span->region);
}

/*
 * Checks all that is left of an SGE, so that later frames can continue the run. If that fails, only
 * the bytes needed now have to be valid.
 */
static bool begin_run(const struct tbv_frame_ctx *ctx, const struct tbv_transfer *transfer,
		      struct tbv_sge *range, u32 done, u32 length)
{
	struct tbv_span span = {};

	if (!tbv_env_resolve(transfer->qp, range, transfer->access, &span)) {
		range->length = length;
		if (!tbv_env_resolve(transfer->qp, range, transfer->access, &span))
			return false;
	}
	if (span.revocable) {
		copy_now(transfer, &span, done, length);
		return true;
	}
	defer(ctx, transfer, span, done, length, true);
	ctx->batch->run_left = range->length - length;
	return true;
}

static inline bool transfer_now(const struct tbv_transfer *transfer, const struct tbv_sge *range,
				u32 done)
{
	struct tbv_span span = {};

	if (!tbv_env_resolve(transfer->qp, range, transfer->access, &span))
		return false;
	copy_now(transfer, &span, done, range->length);
	return true;
}

static noinline bool transfer_list(const struct tbv_frame_ctx *ctx,
				   const struct tbv_transfer *transfer)
{
	unsigned int copies_before = ctx ? ctx->batch->copy_count : 0;
	u32 offset = transfer->offset;
	u32 done = 0;

	for (unsigned int i = 0; i < transfer->sge_count && done < transfer->length; i++) {
		struct tbv_sge range = transfer->sges[i];
		u32 length;

		if (offset >= range.length) {
			offset -= range.length;
			continue;
		}
		if (range.address + offset < range.address)
			break;
		range.address += offset;
		range.length -= offset;
		length = min(range.length, transfer->length - done);
		if (!transfer->last && deferrable(ctx, length)) {
			if (!begin_run(ctx, transfer, &range, done, length))
				break;
		} else {
			range.length = length;
			if (!transfer_now(transfer, &range, done))
				break;
		}
		done += length;
		offset = 0;
	}
	if (done < transfer->length && ctx)
		cancel_copies(ctx, copies_before);
	return done == transfer->length;
}

bool tbv_transfer(const struct tbv_frame_ctx *ctx, const struct tbv_transfer *transfer)
{
	struct tbv_sge range;

	if (ctx) {
		if (deferrable(ctx, transfer->length) && !transfer->last &&
		    continue_run(ctx, transfer))
			return true;
		ctx->batch->run_left = 0;
	}
	if (transfer->offset || !transfer->length || transfer->length > TBV_SHORT_COPY ||
	    !transfer->sge_count || transfer->length > transfer->sges->length)
		return transfer_list(ctx, transfer);

	/* A short message, from the start of one SGE. */
	range = *transfer->sges;
	range.length = transfer->length;
	return transfer_now(transfer, &range, 0);
}

/* Stores the piece's bytes that come before the tail, and shrinks the piece to the rest. */
static bool place_body(const struct tbv_frame_ctx *ctx, struct tbv_transfer *piece, u32 tail_offset)
{
	struct tbv_transfer body = *piece;

	body.length = tail_offset - piece->offset;
	body.last = false;
	piece->bytes += body.length;
	piece->offset += body.length;
	piece->length -= body.length;
	return tbv_transfer(piece->last ? NULL : ctx, &body);
}

bool tbv_place_tail(const struct tbv_frame_ctx *ctx, struct tbv_transfer *piece, u32 tail_offset,
		    struct tbv_message_tail *tail)
{
	u32 held;

	if (piece->offset < tail_offset && !place_body(ctx, piece, tail_offset))
		return false;

	held = piece->offset - tail_offset;
	if (held || !piece->last) {
		memcpy(tail->bytes + held, piece->bytes, piece->length);
		piece->bytes = tail->bytes;
		piece->offset = tail_offset;
		piece->length += held;
	}
	return !piece->last || tbv_transfer(ctx, piece);
}

static void copy_datagram(const struct tbv_copy *copy)
{
	if (copy->frame->receives)
		tbv_env_datagram_write(copy->datagram, copy->span.offset, copy->bytes,
				       copy->length);
	else
		tbv_env_datagram_read(copy->datagram, copy->span.offset, copy->bytes, copy->length);
}

void tbv_transfer_datagram(const struct tbv_frame_ctx *ctx, const struct tbv_record *record,
			   struct tbv_datagram *datagram, u32 offset)
{
	struct tbv_copy copy = {
		.span.offset = offset,
		.datagram = datagram,
		.frame = ctx->frame,
		.bytes = record->payload,
		.length = record->length,
	};
	/* A datagram is passed on with its last record, so that one cannot wait for the batch. */
	bool ends = ctx->frame->receives && record->flags & TBV_RECORD_LAST;

	if (!ends && deferrable(ctx, record->length)) {
		ctx->batch->copies[ctx->batch->copy_count++] = copy;
		count_copy(ctx->peer, &copy, 1);
	} else if (record->length) {
		copy_datagram(&copy);
	}
}

bool tbv_range_allowed(struct tbv_qp *qp, const struct tbv_sge *range, unsigned int access)
{
	struct tbv_span span = {};

	if (!tbv_env_resolve(qp, range, access, &span))
		return false;
	tbv_env_release(span.region);
	return true;
}

void tbv_batch_copy(struct tbv_batch *batch)
{
	for (unsigned int i = 0; i < batch->copy_count; i++) {
		const struct tbv_copy *copy = &batch->copies[i];

		if (copy->datagram)
			copy_datagram(copy);
		else if (copy->frame->receives)
			tbv_env_write(&copy->span, copy->bytes, copy->length);
		else
			tbv_env_read(&copy->span, copy->bytes, copy->length);
	}
	for (unsigned int i = 0; i < batch->copy_count; i++) {
		if (batch->copies[i].holds)
			tbv_env_release(batch->copies[i].span.region);
	}
	if (batch->packet_count)
		tbv_relay_copy(batch);
}

void tbv_batch_finish(struct tbv_peer *peer, struct tbv_batch *batch)
{
	for (unsigned int i = 0; i < batch->copy_count; i++) {
		const struct tbv_copy copy = batch->copies[i];

		WARN_ON_ONCE(!copy.frame->copies);
		count_copy(peer, &copy, -1);
		tbv_frame_release(copy.frame);
		if (copy.datagram)
			tbv_datagram_copied(copy.datagram);
		if (copy.send && !copy.send->copies)
			tbv_requester_advance(copy.qp);
		if (copy.qp && !copy.qp->copies)
			tbv_qp_settle(copy.qp);
	}
	batch->copy_count = 0;
}

bool tbv_qp_gather(struct tbv_qp *qp, const struct tbv_send *send, void *to)
{
	struct tbv_transfer transfer = {
		.qp = qp,
		.sges = send->sges,
		.sge_count = send->sge_count,
		.access = TBV_ACCESS_LOCAL_READ,
		.length = send->message.length,
		.bytes = to,
	};

	if (!(send->flags & TBV_SEND_INLINE))
		return tbv_transfer(NULL, &transfer);
	memcpy(to, send->sges, send->message.length);
	return true;
}

bool tbv_qp_scatter(struct tbv_qp *qp, const struct tbv_recv *recv, u32 offset, const void *from,
		    u32 length)
{
	struct tbv_transfer transfer = {
		.qp = qp,
		.sges = recv->sges,
		.sge_count = recv->sge_count,
		.access = TBV_ACCESS_LOCAL_WRITE,
		.offset = offset,
		.length = length,
		.bytes = (u8 *)from,
		.last = true,
	};

	return tbv_place_tail(NULL, &transfer, offset + length - tbv_tail_length(length), NULL);
}
