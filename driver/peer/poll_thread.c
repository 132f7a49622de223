// SPDX-License-Identifier: GPL-2.0
/*
 * A neighbour's polling thread. Programs trade a few frames and then compute, and after such a
 * pause an interrupt takes ten times as long as the cable. So for a while after any data, this
 * thread does the work of the peer's interrupts and its timer.
 *
 * It gives the rings back as soon as another task is ready to run on its CPU, and the peer's timer
 * takes them back if the thread is preempted before it can.
 *
 * On PREEMPT_RT it can be preempted while it holds the peer's locks, which no timer can mend. So
 * there it runs only on request, and at the priority of the programs that take those locks.
 */
#include <linux/kthread.h>
#include <linux/sched/stat.h>

#include "internal.h"

/* A smaller host has no CPU to spare. */
#define LEAST_CPUS 4

/* How long it polls after the last data, unless a few round trips take longer. */
#define AWAKE_NS (2 * NSEC_PER_MSEC)
#define AWAKE_ACK_DELAYS 4

/* After giving way it rests, and for twice as long if it had hardly begun. */
#define SHORTEST_REST_NS (50 * NSEC_PER_USEC)
#define LONGEST_REST_NS (64 * NSEC_PER_MSEC)
#define UNDISTURBED_NS NSEC_PER_MSEC

/* RCU cannot see a quiescent state in a loop that mostly has bottom halves off. */
#define SCHEDULE_EVERY_NS NSEC_PER_MSEC

bool tbv_poll_thread_enabled(const struct tbv_peer_io *io)
{
	int setting = READ_ONCE(tbv_poll_thread_setting);

	if (setting < 0)
		setting = !IS_ENABLED(CONFIG_PREEMPT_RT) && num_online_cpus() >= LEAST_CPUS;
	return setting && io->thread.task && !READ_ONCE(io->peer.stream.route_hops);
}

static u64 awake_span(const struct tbv_peer_io *io)
{
	return max_t(u64, AWAKE_NS, AWAKE_ACK_DELAYS * io->peer.stream.round_trip.ack_delay);
}

u64 tbv_poll_thread_overdue_at(const struct tbv_peer_io *io)
{
	return READ_ONCE(io->thread.polled_at) + awake_span(io) / 4;
}

bool tbv_poll_thread_note_data(struct tbv_peer_io *io, u64 now)
{
	const struct tbv_peer *peer = &io->peer;
	u64 frames =
		peer->counters.tx_data_frames + peer->counters.rx_data_frames - peer->relay.upkeep;
	struct tbv_poll_thread *thread = &io->thread;
	bool moved = (s64)(frames - thread->data_frames) > 0;

	lockdep_assert_held(&io->lock);
	thread->data_frames = frames;
	if (!moved || io->stopped || !tbv_poll_thread_enabled(io))
		return false;
	WRITE_ONCE(thread->awake_until, now + awake_span(io));
	return thread->state == TBV_THREAD_ASLEEP && now >= thread->rest_until;
}

void tbv_poll_thread_wake(struct tbv_peer_io *io)
{
	lockdep_assert_held(&io->lock);
	WRITE_ONCE(io->thread.state, TBV_THREAD_WOKEN);
	wake_up(&io->thread.wait);
}

void tbv_poll_thread_relieve(struct tbv_peer_io *io, u64 now)
{
	struct tbv_poll_thread *thread = &io->thread;

	lockdep_assert_held(&io->lock);
	if (!tbv_poll_thread_polling(io))
		return;
	WRITE_ONCE(thread->state, TBV_THREAD_ASLEEP);
	if (READ_ONCE(thread->polled_at) - thread->began_at >= UNDISTURBED_NS)
		thread->rest = 0;
	if (now < thread->awake_until) {
		thread->rest = clamp_t(u64, 2 * thread->rest, SHORTEST_REST_NS, LONGEST_REST_NS);
		thread->rest_until = now + thread->rest;
	}
}

static void take_rings(struct tbv_peer_io *io, u64 now)
{
	spin_lock_irq(&io->lock);
	WRITE_ONCE(io->thread.state, TBV_THREAD_POLLING);
	WRITE_ONCE(io->thread.polled_at, now);
	io->thread.began_at = now;
	tbv_timer_move_here(io);
	spin_unlock_irq(&io->lock);
}

/* With nothing to do, it takes no lock that a sender needs. */
static void poll_once(struct tbv_peer_io *io, u64 now)
{
	struct tbv_poll_thread *thread = &io->thread;
	bool deadline = now >= READ_ONCE(io->polling.deadline);
	struct tbv_rail_io *rail;
	bool found = deadline;

	WRITE_ONCE(thread->polled_at, now);
	tbv_for_each_rail_io(rail, io)
		found |= tbv_rail_io_receive(rail, TBV_REAP_ALWAYS);
	if (!found && !READ_ONCE(thread->more) && !tbv_transmit_find_room(io, false)) {
		cpu_relax();
		return;
	}
	WRITE_ONCE(thread->more, false);
	if (tbv_poll_work(io, &thread->batch, now, deadline))
		WRITE_ONCE(thread->more, true);
}

static bool may_go_on(const struct tbv_peer_io *io, u64 now)
{
	return tbv_poll_thread_polling(io) && now < READ_ONCE(io->thread.awake_until) &&
	       single_task_running() && !need_resched();
}

static void poll_while_awake(struct tbv_peer_io *io)
{
	u64 now = ktime_get_ns(), scheduled_at = now;

	local_bh_disable();
	take_rings(io, now);
	while (may_go_on(io, now)) {
		local_bh_enable();
		if (now - scheduled_at >= SCHEDULE_EVERY_NS) {
			schedule();
			scheduled_at = now;
		}
		local_bh_disable();
		now = ktime_get_ns();
		poll_once(io, now);
	}
	spin_lock_irq(&io->lock);
	tbv_poll_thread_relieve(io, now);
	spin_unlock_irq(&io->lock);
	/* That poller finishes what is left, and then unmasks the rings or polls them by timer. */
	tbv_poller_schedule(&io->poller);
	local_bh_enable();
}

static bool wanted(const struct tbv_peer_io *io)
{
	return READ_ONCE(io->thread.state) == TBV_THREAD_WOKEN || kthread_should_stop();
}

static int run(void *data)
{
	struct tbv_peer_io *io = data;

	if (!IS_ENABLED(CONFIG_PREEMPT_RT))
		set_user_nice(current, MAX_NICE);
	for (;;) {
		wait_event_idle(io->thread.wait, wanted(io));
		if (kthread_should_stop())
			return 0;
		poll_while_awake(io);
		cond_resched();
	}
}

int tbv_poll_thread_start(struct tbv_peer_io *io)
{
	struct task_struct *task;

	INIT_LIST_HEAD(&io->thread.batch.datagrams);
	init_waitqueue_head(&io->thread.wait);
	task = kthread_run(run, io, "tbv-poll/%u", io->index);
	if (IS_ERR(task))
		return PTR_ERR(task);
	io->thread.task = task;
	return 0;
}

void tbv_poll_thread_stop(struct tbv_peer_io *io)
{
	if (io->thread.task)
		kthread_stop(io->thread.task);
}
