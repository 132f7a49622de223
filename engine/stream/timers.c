// SPDX-License-Identifier: GPL-2.0
/*
 * Every timer of the stream, folded into one deadline. None of them resends: only a SACK proves a
 * loss, so a slow peer causes no flood.
 *
 * probe: a rail's frames have gone unacknowledged for a round trip, so ask for a SACK
 * delayed acknowledgment: no data frame has come along to carry it
 * supplemental poll: an interrupt may have been lost, so wake the caller to look
 * keepalive: once a second, probe a rail that no data is testing
 * peer timeout: the peer has not shown for peer_timeout_ms that it hears us
 */
#include <linux/minmax.h>
#include <linux/time64.h>

#include "internal.h"

#define SHORTEST_ACK_DELAY (50 * NSEC_PER_USEC)
#define LONGEST_ACK_DELAY (2 * NSEC_PER_MSEC)
#define FIRST_PROBE_DELAY NSEC_PER_MSEC /* until a round trip has been measured */
#define LONGEST_PROBE_DELAY (250 * NSEC_PER_MSEC)
#define KEEPALIVE NSEC_PER_SEC
#define POLL_SPAN (16 * NSEC_PER_MSEC) /* after the last data */
#define MAX_BACKOFF 16
#define BACKLOG 16 /* frames in flight, beyond which a sample includes queueing */

/* A rail is taken out of use after this many unanswered probes, and this long. */
#define MISSES_TO_STOP 8
#define SILENCE_TO_STOP (2 * NSEC_PER_MSEC)

static void sample_round_trip(struct tbv_stream *stream, u64 measured, bool queued)
{
	struct tbv_round_trip *trip = &stream->round_trip;
	/* One pause of either host must not poison the estimate. */
	u32 sample =
		clamp_t(u64, measured, 1, min_t(u64, 2 * trip->probe_delay, LONGEST_PROBE_DELAY));
	u32 error = max(sample, trip->smoothed) - min(sample, trip->smoothed);

	if (trip->smoothed) {
		trip->deviation = (3 * trip->deviation + error) / 4;
		trip->smoothed = (7 * trip->smoothed + sample) / 8;
		if (!queued)
			trip->unqueued = (7 * trip->unqueued + sample) / 8;
	} else {
		trip->deviation = sample / 2;
		trip->smoothed = sample;
		trip->unqueued = sample;
	}
	/* Long enough for the receiving program's answer to carry the acknowledgment. */
	trip->ack_delay = clamp_t(u32, 2 * trip->unqueued, SHORTEST_ACK_DELAY, LONGEST_ACK_DELAY);
	trip->probe_delay = trip->smoothed + 4 * trip->deviation + trip->ack_delay;
}

static u64 peer_timeout(const struct tbv_stream *stream)
{
	return (u64)stream->host->peer_timeout_ms * NSEC_PER_MSEC;
}

static u64 keepalive_interval(const struct tbv_stream *stream)
{
	return min_t(u64, KEEPALIVE, peer_timeout(stream) / 4);
}

static u64 keepalive_deadline(const struct tbv_stream *stream)
{
	return stream->sender.kept_alive_at + keepalive_interval(stream);
}

/* Whether the rail's probe timer is running. */
static bool rail_waits(const struct tbv_stream *stream, const struct tbv_rail *rail)
{
	if (rail->probed_at || !list_empty(&rail->in_flight))
		return true;
	/* A SACKed frame is on no rail, but its acknowledgment can be lost. One rail watches. */
	return stream->sender.acked != stream->sender.next && rail == stream->first_rail_up;
}

static inline u64 rail_deadline(const struct tbv_stream *stream, const struct tbv_rail *rail)
{
	u64 longest = min_t(u64, LONGEST_PROBE_DELAY, keepalive_interval(stream));
	u8 backoff = stream->sender.backoff;

	if (rail->state == TBV_RAIL_PROBING) {
		backoff = rail->backoff;
		if (stream->first_rail_up)
			longest = KEEPALIVE;
	}
	return rail->timer_from + min((u64)stream->round_trip.probe_delay << backoff, longest);
}

static void probe(struct tbv_rail *rail, u64 now)
{
	if (!rail->probed_at)
		rail->silent_since = now;
	rail->probed_at = now;
	rail->timer_from = now;
	rail->probe_due = true;
	rail->stream->probing = true;
	rail->stream->round_trip.timed_at = 0;
}

static bool another_rail_up(const struct tbv_rail *rail)
{
	const struct tbv_rail *other;

	tbv_for_each_rail(other, rail->stream) {
		if (other != rail && other->state == TBV_RAIL_UP)
			return true;
	}
	return false;
}

static void set_silent(struct tbv_rail *rail, bool silent)
{
	if (likely(rail->silent == silent))
		return;
	rail->silent = silent;
	tbv_env_stream_changed(rail->stream);
}

static void probe_again(struct tbv_rail *rail, u64 now)
{
	/* Soon enough for a route to save an idle stream before its timeout. */
	if (rail->probed_at &&
	    tbv_elapsed(now, rail->silent_since) >= keepalive_interval(rail->stream) * 3 / 4)
		set_silent(rail, true);

	/* The peer has answered since, but not this probe: so the rail is at fault. */
	if (rail->probed_at && rail->stream->sender.answered_at > rail->probed_at &&
	    rail->missed < MISSES_TO_STOP)
		rail->missed++;

	if (rail->missed == MISSES_TO_STOP && another_rail_up(rail) &&
	    tbv_elapsed(now, rail->silent_since) >= SILENCE_TO_STOP)
		tbv_rail_set_state(rail, TBV_RAIL_PROBING);
	probe(rail, now);
}

static void rail_timer_expired(struct tbv_rail *rail, u64 now)
{
	struct tbv_stream *stream = rail->stream;
	struct tbv_rail *other;

	if (rail->state == TBV_RAIL_PROBING) {
		rail->backoff = min(rail->backoff + 1, MAX_BACKOFF);
		probe(rail, now);
		return;
	}
	if (!rail->probed_at) {
		stream->counters->probe_timeouts++;
		probe(rail, now);
		return;
	}
	stream->sender.backoff = min(stream->sender.backoff + 1, MAX_BACKOFF);
	tbv_for_each_rail(other, stream) {
		if (other->state == TBV_RAIL_UP)
			probe_again(other, now);
	}
}

static void keep_alive(struct tbv_stream *stream, u64 now)
{
	struct tbv_sender *sender = &stream->sender;

	sender->kept_alive_at = now;
	for (unsigned int i = 0; i < stream->rails_in_use; i++) {
		struct tbv_rail *rail;

		sender->keepalive_rail = (sender->keepalive_rail + 1) % stream->rails_in_use;
		rail = &stream->rails[sender->keepalive_rail];
		if (rail->state == TBV_RAIL_UP && !rail_waits(stream, rail)) {
			probe(rail, now);
			return;
		}
	}
}

/* The polls grow further apart as the stream stays idle, and then stop. */
static void schedule_next_poll(struct tbv_stream *stream, u64 now)
{
	u64 idle = tbv_elapsed(now, stream->active_at);

	stream->poll_at = idle < POLL_SPAN ? now + max_t(u64, stream->round_trip.ack_delay, idle) :
					     TBV_NEVER;
}

u64 tbv_stream_deadline(const struct tbv_stream *stream)
{
	const struct tbv_rail *rail;
	u64 deadline;

	if (stream->state == TBV_STREAM_DOWN)
		return TBV_NEVER;

	deadline = min(stream->poll_at, stream->receiver.ack_at);
	if (!stream->loopback) {
		deadline = min(deadline, keepalive_deadline(stream));
		deadline = min(deadline, stream->sender.answered_at + peer_timeout(stream));
	}
	tbv_for_each_rail(rail, stream) {
		if (rail_waits(stream, rail))
			deadline = min(deadline, rail_deadline(stream, rail));
	}
	return deadline;
}

void tbv_stream_tick(struct tbv_stream *stream, u64 now)
{
	struct tbv_rail *rail;

	lockdep_assert_held(stream->lock);
	if (stream->state == TBV_STREAM_DOWN)
		return;
	if (!stream->loopback && now >= stream->sender.answered_at + peer_timeout(stream)) {
		stream->counters->peer_timeouts++;
		tbv_stream_end(stream);
		return;
	}

	tbv_for_each_rail(rail, stream) {
		if (rail_waits(stream, rail) && now >= rail_deadline(stream, rail))
			rail_timer_expired(rail, now);
	}
	if (!stream->loopback && now >= keepalive_deadline(stream))
		keep_alive(stream, now);
	if (now >= stream->receiver.ack_at) {
		stream->receiver.ack_due = true;
		stream->receiver.ack_at = TBV_NEVER;
	}
	if (now >= stream->poll_at)
		schedule_next_poll(stream, now);
}

void tbv_timers_reset(struct tbv_stream *stream)
{
	stream->round_trip = (struct tbv_round_trip){
		.ack_delay = SHORTEST_ACK_DELAY,
		.probe_delay = FIRST_PROBE_DELAY,
	};
	stream->sender.backoff = 0;
	stream->receiver.ack_at = TBV_NEVER;
	stream->poll_at = TBV_NEVER;
}

void tbv_timers_rail_opened(struct tbv_rail *rail, u64 now)
{
	probe(rail, now);
}

/* Sends our keepalive early, with the peer's, so that an idle host wakes once and not twice. */
void tbv_timers_probe_received(struct tbv_stream *stream, u64 now)
{
	if (!stream->loopback && now + keepalive_interval(stream) / 2 >= keepalive_deadline(stream))
		keep_alive(stream, now);
}

/* A data frame is about to be sent on a rail that has none in flight. */
void tbv_timers_data_sending(struct tbv_rail *rail, u64 now)
{
	struct tbv_stream *stream = rail->stream;
	struct tbv_rail *first = stream->first_rail_up;

	if (!rail_waits(stream, first))
		first->timer_from = now;
	if (!rail->probed_at)
		rail->timer_from = now;
}

void tbv_timers_data_moved(struct tbv_stream *stream, u64 now)
{
	if (!stream->host->supplemental_poll || stream->loopback || stream->route_hops)
		return;
	stream->active_at = now;
	stream->poll_at = now + stream->round_trip.ack_delay;
}

/* Starts the delayed acknowledgment's timer, which was not running. */
void tbv_timers_ack_owed(struct tbv_stream *stream, u64 now)
{
	stream->receiver.ack_at = now + stream->round_trip.ack_delay;
}

/* The peer has received a frame that went by this rail. */
void tbv_timers_frame_arrived(struct tbv_rail *rail, u64 now)
{
	struct tbv_sender *sender = &rail->stream->sender;

	sender->answered_at = max(sender->answered_at, now);
	sender->backoff = 0;
	if (rail->state != TBV_RAIL_UP)
		return;
	rail->timer_from = now;
	rail->probed_at = 0;
	rail->probe_due = false;
	rail->missed = 0;
	set_silent(rail, false);
}

void tbv_timers_ack_advanced(struct tbv_stream *stream, u16 ack_age, u64 now)
{
	struct tbv_round_trip *trip = &stream->round_trip;
	struct tbv_rail *first = stream->first_rail_up;

	stream->sender.answered_at = max(stream->sender.answered_at, now);
	if (first && !first->probed_at && list_empty(&first->in_flight))
		first->timer_from = now;

	if (!trip->timed_at || !tbv_before(trip->timed_seq, stream->sender.acked))
		return;
	sample_round_trip(stream,
			  tbv_elapsed(now, trip->timed_at + ((u64)ack_age << TBV_ACK_AGE_SHIFT)),
			  trip->timed_behind + (stream->sender.acked - trip->timed_seq) > BACKLOG);
	trip->timed_at = 0;
}

void tbv_timers_probe_answered(struct tbv_rail *rail, u64 sent_at, u64 now)
{
	sample_round_trip(rail->stream, tbv_elapsed(now, sent_at), false);
	/* An older probe says nothing about a rail that was stopped or opened since. */
	if (rail->state == TBV_RAIL_PROBING && sent_at >= rail->silent_since)
		tbv_rail_set_state(rail, TBV_RAIL_UP);
	tbv_timers_frame_arrived(rail, now);
}
