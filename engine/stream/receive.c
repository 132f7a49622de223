// SPDX-License-Identifier: GPL-2.0
/* Checks and counts each frame from a ring, and holds data frames in the receive window. */
#include <asm/byteorder.h>
#include <linux/align.h>

#include "internal.h"

static void release_slot(struct tbv_receiver *receiver, u32 seq)
{
	struct tbv_frame *frame = receiver->window[seq % TBV_MAX_WINDOW];

	receiver->window[seq % TBV_MAX_WINDOW] = NULL;
	receiver->held[seq % TBV_MAX_WINDOW / 8] &= ~BIT(seq % 8);
	receiver->held_count--;
	frame->kept = false;
	tbv_frame_release(frame);
}

void tbv_receiver_reset(struct tbv_stream *stream)
{
	struct tbv_receiver *receiver = &stream->receiver;

	for (u32 seq = receiver->next; receiver->held_count; seq++) {
		if (tbv_held(receiver->held, seq))
			release_slot(receiver, seq);
	}
	receiver->sack_due = false;
	receiver->ack_due = false;
	receiver->unacked = 0;
}

static void owe_ack(struct tbv_stream *stream, u32 frames, u64 now)
{
	if (frames >= stream->receiver.ack_every)
		stream->receiver.ack_due = true;
	else if (stream->receiver.ack_at == TBV_NEVER)
		tbv_timers_ack_owed(stream, now);
}

void tbv_stream_consume(struct tbv_stream *stream, u64 now)
{
	struct tbv_receiver *receiver = &stream->receiver;

	release_slot(receiver, receiver->next++);
	receiver->advanced_at = now;
	owe_ack(stream, receiver->next - receiver->ack_sent, now);
}

static void receive_data(struct tbv_stream *stream, struct tbv_frame *frame, u32 seq, u64 now)
{
	struct tbv_receiver *receiver = &stream->receiver;

	tbv_timers_data_moved(stream, now);
	if (seq - receiver->next >= stream->window || tbv_held(receiver->held, seq)) {
		stream->counters->rx_duplicates++;
		receiver->sack_due = true;
		return;
	}
	stream->counters->rx_data_frames++;
	frame->kept = true;
	receiver->window[seq % TBV_MAX_WINDOW] = frame;
	receiver->held[seq % TBV_MAX_WINDOW / 8] |= BIT(seq % 8);
	receiver->held_count++;
	owe_ack(stream, ++receiver->unacked, now);
}

static void receive_probe(struct tbv_rail *rail, const struct tbv_wire_frame *header)
{
	const struct tbv_wire_probe *probe = (const void *)(header + 1);

	rail->stream->counters->rx_probes++;
	rail->stream->probing = true;
	rail->answer_due = true;
	rail->answer_rail = tbv_wire_rail(header);
	rail->answer_time = le64_to_cpu(probe->time);
}

/* A gap in a rail's own numbers is a loss, which the peer must hear of at once. */
static void note_rail_seq(struct tbv_rail *rail, const struct tbv_wire_frame *header)
{
	struct tbv_stream *stream = rail->stream;
	u32 *passed = &stream->receiver.passed[tbv_wire_rail(header)];
	u32 rail_seq = le32_to_cpu(header->rail_seq);
	u32 missing = rail_seq - *passed - 1;

	if (!tbv_before(*passed, rail_seq))
		return;
	*passed = rail_seq;
	if (!missing)
		return;
	rail->counters.rx_missing += missing;
	stream->counters->rx_missing += missing;
	stream->receiver.sack_due = true;
}

/* For an older peer, which states no length. This cannot see a cut between two records. */
static u32 length_by_records(const struct tbv_frame *frame)
{
	u32 at = sizeof(struct tbv_wire_frame);

	do {
		const struct tbv_wire_record *record = (const void *)(frame->data + at);

		at += sizeof(*record);
		if (at > frame->length)
			break;
		at += ALIGN(le16_to_cpu(record->length), TBV_RECORD_ALIGN);
		if (record->flags & TBV_RECORD_FIRST)
			at += sizeof(struct tbv_wire_message);
	} while (at < frame->length);
	return at;
}

/* The length that the frame was sent with, or 0 if it is of no known kind. */
static u32 length_sent(const struct tbv_frame *frame)
{
	const struct tbv_wire_frame *header = tbv_frame_header(frame);
	u32 stated = tbv_wire_length(header);

	switch (tbv_wire_type(header)) {
	case TBV_FRAME_DATA:
		return stated ?: length_by_records(frame);
	case TBV_FRAME_SACK:
		return stated ? 0 : sizeof(*header) + sizeof(struct tbv_wire_sack);
	case TBV_FRAME_PROBE:
		return stated ? 0 : sizeof(*header) + sizeof(struct tbv_wire_probe);
	default:
		return 0;
	}
}

static bool numbers_possible(const struct tbv_stream *stream, const struct tbv_wire_frame *header)
{
	u32 ack = le32_to_cpu(header->ack);
	u32 seq = le32_to_cpu(header->seq);

	if (tbv_before(stream->sender.acked, ack) &&
	    ack - stream->sender.acked > stream->sender.next - stream->sender.acked)
		return false;
	return tbv_wire_type(header) != TBV_FRAME_DATA ||
	       tbv_before(seq, stream->receiver.next + stream->window);
}

/* The counter of the reason to drop the frame, or NULL. A short one is repaired as a loss. */
static u64 *drop_counter(struct tbv_stream *stream, const struct tbv_frame *frame)
{
	const struct tbv_wire_frame *header = tbv_frame_header(frame);
	struct tbv_peer_counters *counters = stream->counters;
	u32 length;

	if (frame->length > TBV_FRAME_SIZE)
		return &counters->rx_malformed;
	if (frame->length <= sizeof(*header))
		return &counters->rx_overruns;

	length = length_sent(frame);
	if (length < frame->length || length > TBV_FRAME_SIZE)
		return &counters->rx_malformed;
	if (length > frame->length)
		return &counters->rx_overruns;
	if (stream->state == TBV_STREAM_DOWN || le64_to_cpu(header->incarnation) != stream->ours)
		return &counters->rx_stale;
	return numbers_possible(stream, header) ? NULL : &counters->rx_malformed;
}

static void receive_intact(struct tbv_stream *stream, struct tbv_frame *frame, u64 now)
{
	const struct tbv_wire_frame *header = tbv_frame_header(frame);
	u64 *dropped = drop_counter(stream, frame);
	u32 ack;

	if (dropped) {
		++*dropped;
		return;
	}

	trace_tbv_frame_rx(stream->name, frame->rail->index, frame->length, header);
	/* The frame names our incarnation, which proves that the peer has bound it. */
	if (stream->state == TBV_STREAM_BINDING)
		tbv_stream_confirm(stream, now);
	note_rail_seq(frame->rail, header);
	ack = le32_to_cpu(header->ack);
	if (tbv_before(stream->sender.acked, ack))
		tbv_window_ack(stream, ack, le16_to_cpu(header->ack_age), now);

	if (tbv_wire_type(header) == TBV_FRAME_DATA) {
		receive_data(stream, frame, le32_to_cpu(header->seq), now);
	} else if (tbv_wire_type(header) == TBV_FRAME_PROBE) {
		receive_probe(frame->rail, header);
		tbv_timers_probe_received(stream, now);
	} else {
		stream->counters->rx_reports++;
		tbv_window_sack(stream, ack, (const void *)(header + 1), now);
	}
}

static void count_unannounced(struct tbv_rail *rail)
{
	struct tbv_stream *stream = rail->stream;

	if (stream->host->supplemental_poll) {
		rail->counters.rx_rescued++;
		stream->counters->rx_rescued++;
	} else {
		stream->counters->rx_stranded++;
	}
}

void tbv_rail_receive(struct tbv_frame *frame, unsigned int flags, u64 now)
{
	struct tbv_rail *rail = frame->rail;
	struct tbv_stream *stream = rail->stream;

	lockdep_assert_held(stream->lock);
	WARN_ON_ONCE(frame->kept || frame->copies);
	rail->counters.rx_frames++;
	rail->counters.rx_bytes += frame->length;
	stream->counters->rx_frames++;
	if (flags & TBV_RX_UNANNOUNCED)
		count_unannounced(rail);
	if (flags & TBV_RX_ROUTED) {
		stream->counters->routed_rx_frames++;
		stream->counters->routed_rx_bytes += frame->length;
	}

	if (flags & TBV_RX_CRC_ERROR) {
		rail->counters.rx_crc_errors++;
		stream->counters->rx_crc_errors++;
	} else if (flags & TBV_RX_OVERRUN) {
		stream->counters->rx_overruns++;
	} else {
		receive_intact(stream, frame, now);
	}
	tbv_frame_release(frame);
}
