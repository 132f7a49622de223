// SPDX-License-Identifier: GPL-2.0
/* The states of a stream and of its rails, and the rails' pools of frames. */
#include <linux/minmax.h>
#include <linux/string.h>

#include "internal.h"

#define FRAMES_PER_ACK 32

void tbv_rail_add_frame(struct tbv_rail *rail, struct tbv_frame *frame, bool receives)
{
	frame->rail = rail;
	frame->receives = receives;
	rail->stream->rails_in_use = max_t(u32, rail->stream->rails_in_use, rail->index + 1);
	tbv_frame_release(frame);
}

static void set_state(struct tbv_stream *stream, enum tbv_stream_state state)
{
	stream->state = state;
	trace_tbv_link_state(stream->name, state);
	tbv_env_stream_changed(stream);
}

static struct tbv_rail *first_rail_up(struct tbv_stream *stream)
{
	struct tbv_rail *rail;

	tbv_for_each_rail(rail, stream) {
		if (rail->state == TBV_RAIL_UP)
			return rail;
	}
	return NULL;
}

void tbv_rail_set_state(struct tbv_rail *rail, enum tbv_rail_state state)
{
	struct tbv_stream *stream = rail->stream;

	lockdep_assert_held(stream->lock);
	/* Its unacknowledged frames are sent again on any rail. The peer drops duplicates. */
	if (rail->state == TBV_RAIL_UP) {
		rail->counters.stops++;
		list_splice_tail_init(&rail->in_flight, &stream->sender.lost);
	}
	rail->state = state;
	stream->first_rail_up = first_rail_up(stream);
	rail->missed = 0;
	rail->silent = false;
	rail->backoff = 0;
	trace_tbv_rail_state(stream->name, rail->index, state);
	tbv_window_resize(stream);

	if (state == TBV_RAIL_UP && stream->state == TBV_STREAM_PROBING)
		set_state(stream, TBV_STREAM_UP);
	else
		tbv_env_stream_changed(stream);
}

void tbv_rail_open(struct tbv_rail *rail, u64 now)
{
	if (rail->state != TBV_RAIL_DOWN)
		return;
	tbv_rail_set_state(rail, TBV_RAIL_PROBING);
	tbv_timers_rail_opened(rail, now);
}

void tbv_rail_close(struct tbv_rail *rail)
{
	if (rail->state == TBV_RAIL_DOWN)
		return;
	tbv_rail_set_state(rail, TBV_RAIL_DOWN);
	rail->probed_at = 0;
	rail->probe_due = false;
	rail->answer_due = false;
}

static u64 new_incarnation(void)
{
	u64 incarnation;

	do {
		incarnation = tbv_env_random();
	} while (!incarnation);
	return incarnation;
}

void tbv_stream_set_route_hops(struct tbv_stream *stream, u8 hops)
{
	WRITE_ONCE(stream->route_hops, hops);
	stream->frame_size = hops ? TBV_MAX_PACKET - tbv_packet_header_size(hops + 1) :
				    TBV_FRAME_SIZE;
}

void tbv_stream_init(struct tbv_stream *stream)
{
	tbv_stream_set_route_hops(stream, 0);
	stream->next_incarnation = new_incarnation();
	INIT_LIST_HEAD(&stream->handshakes);
	INIT_LIST_HEAD(&stream->sender.lost);
	for (unsigned int i = 0; i < TBV_MAX_RAILS; i++) {
		struct tbv_rail *rail = &stream->rails[i];

		rail->stream = stream;
		rail->index = i;
		INIT_LIST_HEAD(&rail->tx_pool);
		INIT_LIST_HEAD(&rail->rx_pool);
		INIT_LIST_HEAD(&rail->in_flight);
	}
	tbv_timers_reset(stream);
}

static void drop_stream(struct tbv_stream *stream)
{
	struct tbv_rail *rail;

	set_state(stream, TBV_STREAM_DOWN);
	tbv_for_each_rail(rail, stream)
		tbv_rail_close(rail);
	stream->ops->ended(stream);
	tbv_window_reset(stream);
	tbv_receiver_reset(stream);
	tbv_timers_reset(stream);
}

void tbv_stream_end(struct tbv_stream *stream)
{
	struct tbv_handshake *handshake;

	lockdep_assert_held(stream->lock);
	if (stream->state == TBV_STREAM_DOWN)
		return;

	drop_stream(stream);
	list_for_each_entry(handshake, &stream->handshakes, node) {
		handshake->refused_ours = stream->ours;
		handshake->refused_theirs = stream->theirs;
		tbv_handshake_stream_changed(handshake);
	}
}

/* Each end numbers its frames from its own incarnation, which the other end already knows. */
static void start_numbers(struct tbv_stream *stream)
{
	stream->sender.acked = stream->ours;
	stream->sender.next = stream->ours;
	stream->receiver.next = stream->theirs;
	stream->receiver.ack_sent = stream->theirs;
	for (unsigned int i = 0; i < TBV_MAX_RAILS; i++) {
		stream->rails[i].next_seq = stream->ours;
		stream->rails[i].answer_due = false;
		stream->receiver.passed[i] = stream->theirs - 1;
	}
}

/* Begins a stream with the incarnation that was on offer. Any earlier stream ends first. */
void tbv_stream_bind(struct tbv_stream *stream, u64 theirs, u32 window, u64 now)
{
	struct tbv_handshake *handshake;

	if (stream->state != TBV_STREAM_DOWN)
		drop_stream(stream);

	stream->ours = stream->next_incarnation;
	stream->theirs = theirs;
	stream->next_incarnation = new_incarnation();
	stream->window = min_t(u32, window, stream->host->window);
	stream->receiver.ack_every = min_t(u32, FRAMES_PER_ACK, stream->window / 4);
	stream->sender.answered_at = now;
	stream->sender.kept_alive_at = now;
	stream->counters->binds++;
	start_numbers(stream);
	set_state(stream, TBV_STREAM_BINDING);

	list_for_each_entry(handshake, &stream->handshakes, node) {
		handshake->offer_to = 0;
		tbv_handshake_stream_changed(handshake);
	}
}

/* The peer has shown that it is bound to the same pair, so frames may be sent. */
void tbv_stream_confirm(struct tbv_stream *stream, u64 now)
{
	struct tbv_handshake *handshake;

	if (stream->state != TBV_STREAM_BINDING)
		return;

	set_state(stream, TBV_STREAM_PROBING);
	list_for_each_entry(handshake, &stream->handshakes, node)
		tbv_handshake_update_rails(handshake, now);
}

void tbv_stream_loop_back(struct tbv_stream *stream, u64 now)
{
	static const char name[] = "(loopback)";

	stream->loopback = true;
	stream->reads_length = true;
	memcpy(stream->name, name, sizeof(name));
	tbv_stream_bind(stream, stream->next_incarnation, stream->host->window, now);
	set_state(stream, TBV_STREAM_UP);
}
