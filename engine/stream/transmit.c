// SPDX-License-Identifier: GPL-2.0
/* Chooses a rail and fills its frames. A frame is filled only when a ring has room for it. */
#include <asm/byteorder.h>
#include <linux/compiler.h>
#include <linux/minmax.h>
#include <linux/string.h>

#include "internal.h"

/* Data moves to another rail only if that holds this many fewer frames, to keep caches warm. */
#define RAIL_STICKINESS 8

/* The batch that is being filled. */
struct tx_ctx {
	struct tbv_stream *stream;
	struct tbv_tx_batch *batch;
	u64 now;
};

static bool has_room(const struct tbv_rail *rail, u32 slots)
{
	return rail->posted < slots && !list_empty(&rail->tx_pool);
}

static bool takes_control(const struct tbv_rail *rail)
{
	return rail->state != TBV_RAIL_DOWN && has_room(rail, rail->depth + TBV_CONTROL_SLOTS);
}

static bool takes_data(const struct tbv_rail *rail)
{
	return rail->state == TBV_RAIL_UP && has_room(rail, rail->depth);
}

/*
 * A batch costs a register write, and a fast CPU would find room for one frame at a time. So a busy
 * ring is topped up only when a whole batch fits, or a quarter of a ring too short for that.
 */
static bool takes_batch(const struct tbv_rail *rail)
{
	return rail->state == TBV_RAIL_UP &&
	       has_room(rail, rail->depth - min(TBV_BATCH_FRAMES - 1U, rail->depth / 4));
}

/* A frame whose rail stopped while its payload was being copied in must wait for that copy. */
static struct tbv_frame *next_lost(const struct tbv_stream *stream)
{
	struct tbv_frame *frame;

	if (list_empty(&stream->sender.lost))
		return NULL;
	frame = list_first_entry(&stream->sender.lost, struct tbv_frame, node);
	return frame->copies ? NULL : frame;
}

static bool has_new_data(const struct tbv_stream *stream)
{
	return stream->records_pending &&
	       stream->sender.next - stream->sender.acked < stream->sender.limit;
}

static inline bool has_data(const struct tbv_stream *stream)
{
	return next_lost(stream) || has_new_data(stream);
}

/* Any frame carries the acknowledgment, but only a SACK tells what is held beyond it. */
static bool needs_sack(const struct tbv_receiver *receiver)
{
	return receiver->sack_due || (receiver->ack_due && receiver->held_count);
}

static struct tbv_rail *rail_for_probes(struct tbv_stream *stream)
{
	struct tbv_rail *rail;

	stream->probing = false;
	tbv_for_each_rail(rail, stream) {
		if (!rail->probe_due && !rail->answer_due)
			continue;
		stream->probing = true;
		if (!rail->filling && takes_control(rail))
			return rail;
	}
	return NULL;
}

static struct tbv_rail *rail_for_sack(struct tbv_stream *stream)
{
	struct tbv_rail *fallback = NULL;

	for (unsigned int i = 1; i <= stream->rails_in_use; i++) {
		struct tbv_rail *rail;

		rail = &stream->rails[(stream->sender.sack_rail + i) % stream->rails_in_use];
		if (rail->filling || !takes_control(rail))
			continue;
		if (rail->state == TBV_RAIL_UP) {
			stream->sender.sack_rail = rail->index;
			return rail;
		}
		fallback = rail;
	}
	return stream->first_rail_up ? NULL : fallback;
}

static struct tbv_rail *rail_for_data(struct tbv_stream *stream)
{
	struct tbv_rail *rail = &stream->rails[stream->sender.data_rail];
	struct tbv_rail *best = NULL;
	u32 least = 0;

	/* No other rail can beat the last one while it holds so little. */
	if (rail->posted < RAIL_STICKINESS) {
		if (!rail->filling && takes_batch(rail))
			return rail;
		/*
		 * The CPU that is filling it will come back for this data. Changing rails would
		 * leave no later frame there to reveal a loss.
		 */
		if (rail->filling && takes_data(rail))
			return NULL;
	}

	tbv_for_each_rail(rail, stream) {
		u32 load = rail->posted;

		if (rail->filling || !takes_batch(rail))
			continue;
		if (rail->index != stream->sender.data_rail)
			load += RAIL_STICKINESS;
		if (!best || load < least) {
			best = rail;
			least = load;
		}
	}
	if (best)
		stream->sender.data_rail = best->index;
	return best;
}

/* The frames that it has been given since the oldest that is still on its way. */
static u32 rail_backlog(struct tbv_rail *rail)
{
	const struct tbv_frame *oldest;

	oldest = list_first_entry_or_null(&rail->in_flight, struct tbv_frame, node);
	return oldest ? rail->next_seq - oldest->rail_seq : 0;
}

/* A route's queues are at its relays, so only the peer's answers show which route has room. */
static struct tbv_rail *route_for_data(struct tbv_stream *stream)
{
	struct tbv_rail *rail, *best = NULL;

	tbv_for_each_rail(rail, stream) {
		if (!rail->filling && takes_data(rail) &&
		    (!best || rail_backlog(rail) < rail_backlog(best)))
			best = rail;
	}
	return best;
}

static struct tbv_rail *choose_rail(struct tbv_stream *stream)
{
	struct tbv_rail *rail = stream->probing ? rail_for_probes(stream) : NULL;

	if (!rail && needs_sack(&stream->receiver))
		rail = rail_for_sack(stream);
	if (!rail && has_data(stream))
		rail = stream->route_hops ? route_for_data(stream) : rail_for_data(stream);
	if (!rail && stream->receiver.ack_due)
		rail = rail_for_sack(stream);
	return rail;
}

static struct tbv_frame *take_frame(struct tbv_rail *rail)
{
	struct tbv_frame *frame = list_first_entry(&rail->tx_pool, struct tbv_frame, node);

	list_del(&frame->node);
	frame->length = sizeof(struct tbv_wire_frame);
	frame->seq = 0;
	return frame;
}

static void note_ack_sent(struct tbv_receiver *receiver)
{
	receiver->ack_due = false;
	receiver->unacked = 0;
	receiver->ack_sent = receiver->next;
	receiver->ack_at = TBV_NEVER;
}

static inline void send_frame(const struct tx_ctx *ctx, struct tbv_frame *frame, u8 type)
{
	struct tbv_wire_frame *header = tbv_frame_header(frame);
	struct tbv_stream *stream = ctx->stream;
	struct tbv_rail *rail = frame->rail;
	u64 ack_age = tbv_elapsed(ctx->now, stream->receiver.advanced_at) >> TBV_ACK_AGE_SHIFT;

	frame->rail_seq = rail->next_seq++;
	*header = (struct tbv_wire_frame){
		.incarnation = cpu_to_le64(stream->theirs),
		.seq = cpu_to_le32(frame->seq),
		.ack = cpu_to_le32(stream->receiver.next),
		.rail_seq = cpu_to_le32(frame->rail_seq),
		.ack_age = cpu_to_le16(min_t(u64, ack_age, 0xffff)),
		.rail = rail->index,
		.type = type,
	};
	if (type == TBV_FRAME_DATA && stream->reads_length)
		tbv_wire_state_length(header, frame->length);
	frame->posted = true;
	rail->posted++;
	rail->counters.tx_frames++;
	rail->counters.tx_bytes += frame->length;
	stream->counters->tx_frames++;
	if (rail->is_route) {
		stream->counters->routed_tx_frames++;
		stream->counters->routed_tx_bytes += frame->length;
	}
	ctx->batch->frames[ctx->batch->count++] = frame;
	trace_tbv_frame_tx(stream->name, rail->index, frame->length, header);
}

static void send_probe(const struct tx_ctx *ctx, struct tbv_rail *rail)
{
	struct tbv_frame *frame = take_frame(rail);
	struct tbv_wire_probe *probe = (void *)(frame->data + frame->length);

	probe->time = cpu_to_le64(max(ctx->now, rail->probed_at));
	frame->length += sizeof(*probe);
	rail->probe_due = false;
	ctx->stream->counters->tx_probes++;
	send_frame(ctx, frame, TBV_FRAME_PROBE);
}

static void send_sack(const struct tx_ctx *ctx, struct tbv_rail *rail)
{
	struct tbv_receiver *receiver = &ctx->stream->receiver;
	struct tbv_frame *frame = take_frame(rail);
	struct tbv_wire_sack *sack = (void *)(frame->data + frame->length);

	sack->probe_time = cpu_to_le64(rail->answer_due ? rail->answer_time : 0);
	sack->probe_rail = rail->answer_due ? rail->answer_rail : TBV_NO_RAIL;
	memset(sack->reserved, 0, sizeof(sack->reserved));
	for (unsigned int i = 0; i < TBV_MAX_RAILS; i++)
		sack->passed[i] = cpu_to_le32(receiver->passed[i]);
	memcpy(sack->held, receiver->held, sizeof(sack->held));
	frame->length += sizeof(*sack);

	rail->answer_due = false;
	receiver->sack_due = false;
	note_ack_sent(receiver);
	ctx->stream->counters->tx_reports++;
	send_frame(ctx, frame, TBV_FRAME_SACK);
}

/* The frame is on no list. */
static inline void send_data(const struct tx_ctx *ctx, struct tbv_frame *frame)
{
	struct tbv_stream *stream = ctx->stream;

	if (list_empty(&frame->rail->in_flight))
		tbv_timers_data_sending(frame->rail, ctx->now);
	frame->kept = true;
	stream->sender.window[frame->seq % TBV_MAX_WINDOW] = frame;
	list_add_tail(&frame->node, &frame->rail->in_flight);
	if (!stream->receiver.held_count)
		note_ack_sent(&stream->receiver);
	send_frame(ctx, frame, TBV_FRAME_DATA);
}

static void resend(const struct tx_ctx *ctx, struct tbv_rail *rail, struct tbv_frame *lost)
{
	struct tbv_frame *frame = lost;

	list_del(&lost->node);
	/* A frame is DMA-mapped for one rail, and may still be in a stuck ring: so copy it. */
	if (lost->rail != rail || lost->posted) {
		frame = take_frame(rail);
		frame->seq = lost->seq;
		frame->length = lost->length;
		memcpy(frame->data, lost->data, lost->length);
		lost->kept = false;
		tbv_frame_release(lost);
	}
	ctx->stream->round_trip.timed_at = 0;
	ctx->stream->counters->retransmits++;
	send_data(ctx, frame);
}

/* False if the layer above wants the batch to end. */
static bool send_new_data(const struct tx_ctx *ctx, struct tbv_rail *rail)
{
	struct tbv_stream *stream = ctx->stream;
	struct tbv_frame *frame = take_frame(rail);
	bool more = stream->ops->fill(stream, ctx->batch, frame, ctx->now);

	if (frame->length == sizeof(struct tbv_wire_frame)) {
		tbv_frame_release(frame);
		return more;
	}
	frame->seq = stream->sender.next;
	WARN_ON_ONCE(stream->sender.window[frame->seq % TBV_MAX_WINDOW]);
	if (!stream->round_trip.timed_at) {
		stream->round_trip.timed_seq = frame->seq;
		stream->round_trip.timed_behind = frame->seq - stream->sender.acked;
		stream->round_trip.timed_at = ctx->now;
	}
	stream->counters->tx_data_frames++;
	send_data(ctx, frame);
	stream->sender.next++;
	return more;
}

static void fill_rail(const struct tx_ctx *ctx, struct tbv_rail *rail)
{
	struct tbv_tx_batch *batch = ctx->batch;
	struct tbv_stream *stream = ctx->stream;
	unsigned int control_frames;

	if (rail->answer_due || (rail->state == TBV_RAIL_UP && needs_sack(&stream->receiver)))
		send_sack(ctx, rail);
	if (rail->probe_due && takes_control(rail))
		send_probe(ctx, rail);
	control_frames = batch->count;

	while (takes_data(rail) && batch->count < TBV_BATCH_FRAMES) {
		struct tbv_frame *lost = next_lost(stream);

		if (lost)
			resend(ctx, rail, lost);
		else if (!has_new_data(stream) || !send_new_data(ctx, rail))
			break;
	}
	if (batch->count > control_frames)
		tbv_timers_data_moved(stream, ctx->now);
	if (!batch->count && (stream->receiver.ack_due || stream->receiver.sack_due))
		send_sack(ctx, rail);
}

static noinline bool fill_batch(struct tbv_stream *stream, struct tbv_tx_batch *batch, u64 now)
{
	struct tx_ctx ctx = { .stream = stream, .batch = batch, .now = now };

	batch->count = 0;
	while (!batch->count) {
		batch->rail = choose_rail(stream);
		if (!batch->rail)
			return false;
		fill_rail(&ctx, batch->rail);
	}
	batch->rail->filling = true;
	return true;
}

/* Most calls find nothing to send, so that test stays out of fill_batch(). */
bool tbv_stream_fill(struct tbv_stream *stream, struct tbv_tx_batch *batch, u64 now)
{
	lockdep_assert_held(stream->lock);
	if (stream->probing || stream->receiver.sack_due || stream->receiver.ack_due ||
	    has_data(stream))
		return fill_batch(stream, batch, now);
	return false;
}

bool tbv_stream_ring_bound(const struct tbv_stream *stream)
{
	const struct tbv_rail *rail;

	if (!has_data(stream))
		return false;
	tbv_for_each_rail(rail, stream) {
		if (rail->state == TBV_RAIL_UP && !takes_batch(rail))
			return true;
	}
	return false;
}
