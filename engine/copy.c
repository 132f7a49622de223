// SPDX-License-Identifier: GPL-2.0
/* Moving payload between frames and memory: now, or later and outside the lock. */
#include <asm/barrier.h>
#include <linux/minmax.h>
#include <linux/string.h>

#include "message.h"

#define WRITE_RIGHTS (TBV_ACCESS_LOCAL_WRITE | TBV_ACCESS_REMOTE_WRITE)

static bool deferrable(const struct tbv_step *step, u32 length)
{
	return step && length > TBV_SHORT_COPY && step->batch->copy_count < TBV_BATCH_COPIES;
}

static void count_copy(struct tbv_peer *peer, const struct tbv_copy *copy, int change)
{
	copy->frame->copies += change;
	if (copy->frame->receives)
		peer->receiver.copies += change;
	if (copy->datagram)
		copy->datagram->copies += change;
	if (copy->qp)
		copy->qp->copies += change;
	if (copy->send)
		copy->send->copies += change;
}

static void defer(const struct tbv_step *step, const struct tbv_copy *copy)
{
	step->batch->copies[step->batch->copy_count++] = *copy;
	count_copy(step->peer, copy, 1);
}

/* The record is given up, and the next one will take its place in the frame. */
static void cancel_copies(const struct tbv_step *step, unsigned int keep)
{
	struct tbv_batch *batch = step->batch;

	while (batch->copy_count > keep) {
		struct tbv_copy *copy = &batch->copies[--batch->copy_count];

		count_copy(step->peer, copy, -1);
		tbv_env_release(copy->span.region);
	}
}

static void write_ending(struct tbv_span span, const u8 *bytes, u32 length)
{
	u32 body = length - min_t(u32, length, sizeof(u64));

	if (body)
		tbv_env_write(&span, bytes, body);
	/* Programs spin on a message's last bytes, then read the rest behind their own barrier. */
	smp_wmb();
	span.offset += body;
	tbv_env_write(&span, bytes + body, length - body);
}

static bool transfer_range(const struct tbv_step *step, const struct tbv_transfer *transfer,
			   const struct tbv_sge *range, u8 *bytes)
{
	struct tbv_span span = {};

	if (!tbv_env_resolve(transfer->qp, range, transfer->access, &span))
		return false;

	if (transfer->last) {
		write_ending(span, bytes, range->length);
	} else if (!span.revocable && deferrable(step, range->length)) {
		struct tbv_copy copy = {
			.span = span,
			.qp = transfer->qp,
			.send = transfer->send,
			.frame = step->frame,
			.bytes = bytes,
			.length = range->length,
		};

		defer(step, &copy);
		return true;
	} else if (transfer->access & WRITE_RIGHTS) {
		tbv_env_write(&span, bytes, range->length);
	} else {
		tbv_env_read(&span, bytes, range->length);
	}
	tbv_env_release(span.region);
	return true;
}

bool tbv_transfer(const struct tbv_step *step, const struct tbv_transfer *transfer)
{
	unsigned int copies_before = step ? step->batch->copy_count : 0;
	u32 offset = transfer->offset;
	u32 done = 0;

	for (unsigned int i = 0; i < transfer->sge_count && done < transfer->length; i++) {
		struct tbv_sge range = transfer->sges[i];

		if (offset >= range.length) {
			offset -= range.length;
			continue;
		}
		if (range.address + offset < range.address)
			break;
		range.address += offset;
		range.length = min(range.length - offset, transfer->length - done);
		if (!transfer_range(step, transfer, &range, transfer->bytes + done))
			break;
		done += range.length;
		offset = 0;
	}
	if (done < transfer->length && step)
		cancel_copies(step, copies_before);
	return done == transfer->length;
}

static void copy_datagram(const struct tbv_copy *copy)
{
	if (copy->frame->receives)
		tbv_env_datagram_write(copy->datagram, copy->span.offset, copy->bytes,
				       copy->length);
	else
		tbv_env_datagram_read(copy->datagram, copy->span.offset, copy->bytes, copy->length);
}

void tbv_transfer_datagram(const struct tbv_step *step, const struct tbv_record *record,
			   struct tbv_datagram *datagram, u32 offset)
{
	struct tbv_copy copy = {
		.span.offset = offset,
		.datagram = datagram,
		.frame = step->frame,
		.bytes = record->payload,
		.length = record->length,
	};

	if (deferrable(step, record->length))
		defer(step, &copy);
	else if (record->length)
		copy_datagram(&copy);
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

		if (copy->datagram) {
			copy_datagram(copy);
			continue;
		}
		if (copy->frame->receives)
			tbv_env_write(&copy->span, copy->bytes, copy->length);
		else
			tbv_env_read(&copy->span, copy->bytes, copy->length);
		tbv_env_release(copy->span.region);
	}
}

void tbv_batch_finish(struct tbv_peer *peer, struct tbv_batch *batch)
{
	for (unsigned int i = 0; i < batch->copy_count; i++) {
		const struct tbv_copy *copy = &batch->copies[i];

		count_copy(peer, copy, -1);
		tbv_frame_release(copy->frame);
		if (copy->datagram)
			tbv_datagram_copied(copy->datagram);
		if (copy->send && !copy->send->copies)
			tbv_requester_advance(copy->qp);
		if (copy->qp)
			tbv_qp_settle(copy->qp);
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
	};

	return tbv_transfer(NULL, &transfer);
}
