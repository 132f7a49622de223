// SPDX-License-Identifier: GPL-2.0
/* The doorbell: whoever has queued something sends it, on its own CPU. */
/* On PREEMPT_RT, Linux 6.12 needs this before local_lock.h. */
#include <linux/spinlock.h>

#include <linux/local_lock.h>
#include <linux/percpu.h>

#include "internal.h"

/* What one call sends before it lets the receive side have a turn. */
#define MAX_BATCHES 4

/*
 * A batch is too large for the stack, so each CPU has one for its doorbells, which never nest. On
 * PREEMPT_RT a sender can be preempted with bottom halves off, hence the lock.
 */
struct doorbell_batch {
	local_lock_t lock;
	struct tbv_batch batch;
};

/* Not static: all modules share 8 KiB for that, and a load fails when it runs out. */
static struct doorbell_batch __percpu *doorbells;

int tbv_transmit_init(void)
{
	unsigned int cpu;

	doorbells = alloc_percpu(struct doorbell_batch);
	if (!doorbells)
		return -ENOMEM;
	for_each_possible_cpu(cpu)
		local_lock_init(&per_cpu_ptr(doorbells, cpu)->lock);
	return 0;
}

void tbv_transmit_exit(void)
{
	free_percpu(doorbells);
}

bool tbv_transmit(struct tbv_peer_io *io, struct tbv_batch *batch, u64 *now) __must_hold(&io->lock)
{
	for (unsigned int round = 0; round < MAX_BATCHES; round++) {
		if (io->stopped || !tbv_peer_fill(&io->peer, batch, *now)) {
			io->unbroken[TBV_TX] = 0;
			return false;
		}
		for (unsigned int i = 0; i < batch->tx.count; i++)
			tbv_load_count_frame(&io->load, batch->tx.frames[i]);
		if (batch->tx.count == TBV_BATCH_FRAMES)
			tbv_poll_count_batch(io, TBV_TX, *now);
		spin_unlock_irq(&io->lock);
		tbv_batch_copy(batch);
		tbv_rail_io_post(io, &batch->tx);
		if (batch->tx.count > 1)
			*now = ktime_get_ns();
		spin_lock_irq(&io->lock);
		tbv_peer_filled(&io->peer, batch);
	}
	return true;
}

bool tbv_transmit_find_room(struct tbv_peer_io *io, bool unmask)
{
	struct tbv_rail_io *rail;
	bool found = false;

	tbv_for_each_rail_io(rail, io)
		found |= tbv_rail_io_reap_sent(rail);
	if (found || !unmask)
		return found;
	tbv_for_each_rail_io(rail, io)
		found |= tbv_rail_io_unmask(rail, TBV_TX);
	return found;
}

static void transmit_now(struct tbv_peer_io *io)
{
	bool more, ring_bound, polling;
	u64 now = ktime_get_ns();

	local_lock_nested_bh(&doorbells->lock);
	spin_lock_irq(&io->lock);
	more = tbv_transmit(io, this_cpu_ptr(&doorbells->batch), &now);
	tbv_timer_update(io, now);
	ring_bound = tbv_stream_ring_bound(&io->peer.stream);
	polling = tbv_timer_polling(io);
	/* The thread sends the rest, and the program goes on with its own work. */
	if ((more || ring_bound) && tbv_poll_thread_polling(io)) {
		WRITE_ONCE(io->thread.more, true);
		more = false;
		ring_bound = false;
	}
	spin_unlock_irq(&io->lock);
	local_unlock_nested_bh(&doorbells->lock);

	if (!more && ring_bound)
		more = tbv_transmit_find_room(io, !polling);
	if (more)
		tbv_poller_schedule(&io->poller);
}

/*
 * Turning bottom halves back on runs the receive side, which may need the caller's lock. On
 * PREEMPT_RT a spinlock leaves interrupts on, and shows only as an RCU read section.
 */
static bool caller_may_hold_a_lock(void)
{
	return irqs_disabled() || in_hardirq() ||
	       (IS_ENABLED(CONFIG_PREEMPT_RT) && rcu_preempt_depth());
}

void tbv_peer_doorbell(struct tbv_peer *peer)
{
	struct tbv_peer_io *io = tbv_io_of(peer);

	if (caller_may_hold_a_lock()) {
		irq_work_queue(&io->deferred_doorbell);
		return;
	}
	local_bh_disable();
	transmit_now(io);
	local_bh_enable();
}
