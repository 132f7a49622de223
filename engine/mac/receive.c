// SPDX-License-Identifier: GPL-2.0
/*
 * Joins frames into receives. The only sign of a lost frame is that a message and its receive do
 * not span the same number of frames, which macOS demands of them. Nothing says where the next
 * whole message begins, so any fault fails the QP.
 */
#include <linux/string.h>

#include "engine/env.h"
#include "lane.h"

void tbv_mac_complete_recv(struct tbv_mac_lane *lane, enum tbv_status status)
{
	struct tbv_arrival *arrival = &lane->qp->arrival;
	struct tbv_message message = { .opcode = TBV_OP_SEND, .length = arrival->placed };

	arrival->claimed = false;
	if (status == TBV_SUCCESS) {
		lane->counters.verbs_rx_messages++;
		lane->counters.verbs_rx_bytes += message.length;
	} else {
		tbv_mac_count_failure(lane, status);
	}
	tbv_env_complete_recv(lane->qp, &arrival->recv, &message, status);
}

static void fail_recv(struct tbv_mac_lane *lane, enum tbv_status status)
{
	tbv_mac_complete_recv(lane, status);
	tbv_mac_fail(lane);
}

static bool well_formed(const struct tbv_mac_frame *frame)
{
	if (frame->end == TBV_MAC_END_FRAME)
		return frame->start == TBV_MAC_START && frame->length == TBV_FRAME_SIZE;
	return frame->end == TBV_MAC_END_MESSAGE && frame->start <= TBV_MAC_START &&
	       frame->length && frame->length <= TBV_FRAME_SIZE;
}

/* The counter of what is wrong with the frame itself, or NULL. */
static u64 *fault_of(struct tbv_mac_counters *counters, const struct tbv_mac_frame *frame)
{
	if (frame->crc_error)
		return &counters->rx_crc_errors;
	if (frame->overrun)
		return &counters->rx_overruns;
	return well_formed(frame) ? NULL : &counters->rx_malformed;
}

static bool fits(const struct tbv_arrival *arrival, const struct tbv_mac_frame *frame)
{
	u32 room = arrival->recv.length - arrival->placed;

	return frame->length <= room &&
	       (frame->end == TBV_MAC_END_MESSAGE) == (room <= TBV_FRAME_SIZE);
}

static void write_body(struct tbv_span *span, const u8 *bytes, u32 length)
{
	if (length)
		tbv_env_write(span, bytes, length);
	span->offset += length;
}

/* The last frame may be shorter than the ending, so the one before it keeps that much back. */
static void write_full_frame(struct tbv_arrival *arrival, struct tbv_span *span, const u8 *data)
{
	bool next_is_last = arrival->recv.length - arrival->placed <= 2 * TBV_FRAME_SIZE;
	u32 kept = next_is_last ? TBV_LONG_ENDING : 0;

	write_body(span, data, TBV_FRAME_SIZE - kept);
	memcpy(arrival->ending.bytes, data + TBV_FRAME_SIZE - kept, kept);
}

static void write_last_frame(struct tbv_arrival *arrival, struct tbv_span *span,
			     const struct tbv_mac_frame *frame, u32 kept)
{
	u32 ending = tbv_ending_length(arrival->placed + frame->length);
	const u8 *bytes = frame->data;
	u32 length = frame->length;

	if (length < ending) {
		memcpy(arrival->ending.bytes + kept, bytes, length);
		bytes = arrival->ending.bytes;
		length += kept;
	} else {
		write_body(span, arrival->ending.bytes, kept);
	}
	write_body(span, bytes, length - ending);
	tbv_env_write_in_order(span, bytes + length - ending, ending);
}

static enum tbv_status write_payload(struct tbv_qp *qp, const struct tbv_mac_frame *frame)
{
	struct tbv_arrival *arrival = &qp->arrival;
	bool last = frame->end == TBV_MAC_END_MESSAGE;
	u32 kept = last && arrival->placed ? TBV_LONG_ENDING : 0;
	struct tbv_sge range = arrival->recv.sges[0];
	struct tbv_span span = {};

	range.address += arrival->placed - kept;
	range.length -= arrival->placed - kept;
	if (!tbv_env_resolve(qp, &range, TBV_ACCESS_LOCAL_WRITE, &span))
		return TBV_LOC_PROT_ERR;
	if (last)
		write_last_frame(arrival, &span, frame, kept);
	else
		write_full_frame(arrival, &span, frame->data);
	tbv_env_release(span.region);
	arrival->placed += frame->length;
	return TBV_SUCCESS;
}

/* Gives the counter that the frame belongs to. */
static u64 *place(struct tbv_mac_lane *lane, const struct tbv_mac_frame *frame)
{
	struct tbv_arrival *arrival = &lane->qp->arrival;
	enum tbv_status status = arrival->recv.status;
	u64 *fault = fault_of(&lane->counters, frame);

	if (fault) {
		fail_recv(lane, TBV_BAD_RESP_ERR);
		return fault;
	}
	if (status == TBV_SUCCESS && !fits(arrival, frame)) {
		fail_recv(lane, TBV_LOC_LEN_ERR);
		return &lane->counters.rx_misfits;
	}
	if (status == TBV_SUCCESS)
		status = write_payload(lane->qp, frame);
	if (status != TBV_SUCCESS) {
		fail_recv(lane, status);
		return &lane->counters.rx_discarded;
	}
	if (frame->end == TBV_MAC_END_MESSAGE)
		tbv_mac_complete_recv(lane, TBV_SUCCESS);
	return &lane->counters.rx_data_frames;
}

/* A new lane gives no credit before RTR. Holding frames until then makes an old one the same. */
static bool claim_recv(struct tbv_qp *qp)
{
	struct tbv_arrival *arrival = &qp->arrival;

	if (qp->state == TBV_QP_RESET)
		return false;
	if (!arrival->claimed) {
		arrival->claimed = tbv_env_claim_recv(qp, &arrival->recv);
		arrival->placed = 0;
	}
	return arrival->claimed;
}

bool tbv_mac_receive(struct tbv_mac_lane *lane, const struct tbv_mac_frame *frame, u64 now)
{
	struct tbv_mac_counters *counters = &lane->counters;
	u64 *outcome;

	if (lane->stale || !lane->qp || lane->qp->state == TBV_QP_ERROR) {
		outcome = fault_of(counters, frame) ?: &counters->rx_discarded;
	} else if (claim_recv(lane->qp)) {
		outcome = place(lane, frame);
	} else {
		counters->rnr_waits += !lane->waiting;
		lane->waiting = true;
		return false;
	}
	(*outcome)++;
	counters->rx_frames++;
	lane->waiting = false;
	lane->heard_at = now;
	return true;
}

void tbv_mac_drained(struct tbv_mac_lane *lane, u64 now, u64 timeout)
{
	lane->stale = false;
	if (!lane->qp || !lane->qp->arrival.claimed || now < lane->heard_at + timeout)
		return;
	lane->counters.rx_timeouts++;
	fail_recv(lane, TBV_REM_ABORT_ERR);
}
