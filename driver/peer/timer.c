// SPDX-License-Identifier: GPL-2.0
/*
 * A peer's one timer. It serves the engine's deadline, and polls the rings in place of their
 * interrupts while the peer is busy. While the polling thread does both, it only watches that.
 */
#include "driver/compat.h"
#include "internal.h"

static bool busy(const struct tbv_peer_io *io, u64 now)
{
	return now < io->load.busy_until && io->peer.stream.host->supplemental_poll &&
	       !io->peer.stream.route_hops;
}

static u64 wanted_at(struct tbv_peer_io *io)
{
	WRITE_ONCE(io->polling.deadline, tbv_peer_deadline(&io->peer));
	if (tbv_poll_thread_polling(io))
		return tbv_poll_thread_overdue_at(io);
	return min(io->polling.poll_at, io->polling.deadline);
}

/* Programming the timer is costly, and the deadline moves with every frame: let it fire early. */
static void arm(struct tbv_peer_io *io, u64 at)
{
	if (at >= io->polling.armed_at || io->stopped)
		return;
	io->polling.armed_at = at;
	hrtimer_start(&io->timer, ns_to_ktime(at), HRTIMER_MODE_ABS);
}

static enum hrtimer_restart expired(struct hrtimer *timer)
{
	struct tbv_peer_io *io = container_of(timer, struct tbv_peer_io, timer);
	unsigned long flags;
	u64 at, now;

	spin_lock_irqsave(&io->lock, flags);
	io->polling.armed_at = TBV_NEVER;
	at = wanted_at(io);
	now = ktime_get_ns();
	if (at > now) {
		arm(io, at);
	} else {
		tbv_poll_thread_relieve(io, now);
		tbv_poller_schedule(&io->poller);
	}
	spin_unlock_irqrestore(&io->lock, flags);
	return HRTIMER_NORESTART;
}

void tbv_timer_init(struct tbv_peer_io *io)
{
	io->polling.armed_at = TBV_NEVER;
	io->polling.poll_at = TBV_NEVER;
	hrtimer_setup(&io->timer, expired, CLOCK_MONOTONIC, HRTIMER_MODE_ABS);
}

void tbv_timer_update(struct tbv_peer_io *io, u64 now)
{
	lockdep_assert_held(&io->lock);
	tbv_load_measure(&io->load, &io->peer.stream, now);
	if (tbv_poll_thread_note_data(io, now))
		tbv_poll_thread_wake(io);
	if (!tbv_timer_polling(io) && busy(io, now))
		io->polling.poll_at = now + tbv_load_interval(&io->load);
	arm(io, wanted_at(io));
}

void tbv_timer_move_here(struct tbv_peer_io *io)
{
	lockdep_assert_held(&io->lock);
	io->polling.armed_at = TBV_NEVER;
	arm(io, wanted_at(io));
}

void tbv_timer_polled(struct tbv_peer_io *io, u64 now)
{
	struct tbv_polling *polling = &io->polling;

	lockdep_assert_held(&io->lock);
	tbv_load_measure(&io->load, &io->peer.stream, now);
	if (busy(io, now))
		polling->poll_at = now + tbv_load_interval(&io->load);
	else
		polling->poll_at = now < polling->listen_until ? polling->listen_until : TBV_NEVER;
}

void tbv_timer_listen(struct tbv_peer_io *io, u64 until, u64 now)
{
	struct tbv_polling *polling = &io->polling;

	lockdep_assert_held(&io->lock);
	if (until && !busy(io, now))
		polling->poll_at = until;
	else if (!until && now < polling->listen_until)
		polling->poll_at = now;
	polling->listen_until = until;
}
