// SPDX-License-Identifier: GPL-2.0
/*
 * Interrupts are half of a small message's latency. So while a program trades single messages with
 * a peer, each of its sends polls the rings for the answer, and the interrupts stay masked. This is
 * for hosts that have no CPU to spare for a polling thread.
 */
#include <linux/sched/signal.h>
#include <linux/sched/stat.h>

#include "internal.h"

/* Each prompt answer adds one to the score, and a send polls while the score is above 0. */
#define FIRST_SCORE (-8)
#define MAX_SCORE 64
#define WASTED_POLL_COST 16

/* One send in this many does not poll, to find out whether the program would rather send ahead. */
#define SENDS_PER_TRIAL 32

/* The engine allows a program that long to answer; the trip there and back needs as much again. */
static u64 patience(const struct tbv_peer *peer)
{
	return 2ULL * peer->stream.round_trip.ack_delay;
}

/* One message has come since the last send, from a peer that had seen that send. */
static bool answered(const struct tbv_busy_poll *state, const struct tbv_peer *peer)
{
	return peer->messages == state->messages + 1 &&
	       tbv_before(state->seq, peer->stream.sender.acked);
}

static int next_score(const struct tbv_busy_poll *state, const struct tbv_peer *peer, u64 now)
{
	if (!answered(state, peer))
		return FIRST_SCORE;
	if (now < state->due)
		return min(state->score + 1, MAX_SCORE);
	return max(state->score - (state->polled ? WASTED_POLL_COST : 1), FIRST_SCORE);
}

bool tbv_peer_expect_answer(struct tbv_peer *peer)
{
	struct tbv_peer_io *io = tbv_io_of(peer);
	struct tbv_busy_poll *state = &io->busy_poll;
	u64 now;

	lockdep_assert_held(&io->lock);
	if (tbv_poll_thread_enabled(io))
		return false;
	now = ktime_get_ns();
	state->score = next_score(state, peer, now);
	state->messages = peer->messages;
	state->seq = peer->stream.sender.next;
	state->due = now + patience(peer);
	state->polled = state->score > 0 && ++state->sends % SENDS_PER_TRIAL &&
			!peer->stream.loopback && !peer->stream.route_hops &&
			READ_ONCE(tbv_busy_poll_enabled) && peer->stream.host->supplemental_poll &&
			single_task_running();
	tbv_timer_listen(io, state->polled ? state->due : 0, now);
	return state->polled;
}

/* Enabling bottom halves runs the poller that delivers the frames. */
static void poll_once(struct tbv_peer_io *io)
{
	struct tbv_rail_io *rail;

	local_bh_disable();
	tbv_for_each_rail_io(rail, io) {
		if (tbv_rail_io_receive(rail, TBV_REAP_ALWAYS))
			tbv_poller_schedule(&io->poller);
	}
	local_bh_enable();
}

/* Another thread's send may change what these unlocked reads see, which only ends the wait. */
void tbv_peer_await_answer(struct tbv_peer *peer)
{
	struct tbv_peer_io *io = tbv_io_of(peer);
	u32 messages = READ_ONCE(io->busy_poll.messages);
	u64 due = READ_ONCE(io->busy_poll.due);

	while (READ_ONCE(peer->messages) == messages && ktime_get_ns() < due && !need_resched() &&
	       !signal_pending(current))
		poll_once(io);
}
