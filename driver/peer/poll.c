// SPDX-License-Identifier: GPL-2.0
/*
 * The NAPI pollers that do a peer's work: one for each rail, one for its timer, and one that passes
 * its datagrams up.
 */
#include <linux/cpumask.h>

#include "internal.h"

/* What one poll delivers before it lets the send side have a turn. */
#define MAX_BATCHES 4

/* Delivery waits for a full backlog, so a peer cannot outrun the network stack. */
#define BACKLOG_BATCHES 16

/* Work that has not run out for this many batches, which is 2 MiB, needs another CPU. */
#define BATCHES_TO_WAKE 32

/* A helper looks for work this long before it leaves, since gaps are usual between messages. */
#define HELPER_PATIENCE_NS (32 * NSEC_PER_USEC)

/* The pollers outlive the real netdev, and a user's settings for that one do not apply to them. */
static struct net_device *napi_device;

static void wake_in_interrupt(struct irq_work *wake)
{
	__napi_schedule(&container_of(wake, struct tbv_poller, local_wake)->napi);
}

/* An idle CPU runs this outside an interrupt, where PREEMPT_RT lets nothing raise a softirq. */
static void wake_here(void *data)
{
	struct tbv_poller *poller = data;

	if (IS_ENABLED(CONFIG_PREEMPT_RT))
		irq_work_queue(&poller->local_wake);
	else
		__napi_schedule_irqoff(&poller->napi);
}

/* The caller has claimed the poller. False if that CPU has gone offline. */
static bool start_on(struct tbv_poller *poller, unsigned int cpu)
{
	return !smp_call_function_single_async(cpu, &poller->remote_wake);
}

/*
 * A CPU on its way offline has no ksoftirqd, so work that it left over would wait until it is dead.
 * True if the poll, which the caller has claimed, has moved to another CPU.
 */
static bool moved_away(struct tbv_poller *poller)
{
	return unlikely(!cpu_active(raw_smp_processor_id())) &&
	       start_on(poller, cpumask_any(cpu_active_mask));
}

/* Such a CPU must not even raise the softirq, or it may go idle with that pending. */
void tbv_poller_schedule(struct tbv_poller *poller)
{
	if (napi_schedule_prep(&poller->napi) && !moved_away(poller))
		__napi_schedule(&poller->napi);
}

static bool can_help(const struct tbv_peer_io *io, const struct tbv_rail_io *rail)
{
	if (tbv_poll_thread_polling(io) && rail->cpu == task_cpu(io->thread.task))
		return false;
	return rail->cpu != smp_processor_id() && cpu_active(rail->cpu) &&
	       rail->engine->state == TBV_RAIL_UP;
}

static void wake_helper(struct tbv_peer_io *io, u64 now)
{
	struct tbv_rail_io *rail;

	tbv_for_each_rail_io(rail, io) {
		if (!can_help(io, rail) || !napi_schedule_prep(&rail->poller.napi))
			continue;
		rail->poller.helps_until = now + HELPER_PATIENCE_NS;
		if (!start_on(&rail->poller, rail->cpu))
			__napi_schedule(&rail->poller.napi);
		return;
	}
}

void tbv_poll_count_batch(struct tbv_peer_io *io, enum tbv_direction direction, u64 now)
{
	lockdep_assert_held(&io->lock);
	if (++io->unbroken[direction] < BATCHES_TO_WAKE)
		return;
	io->unbroken[direction] = 0;
	wake_helper(io, now);
}

static int poll_backlog(struct napi_struct *napi, int budget)
{
	struct tbv_peer_io *io = container_of(napi, struct tbv_peer_io, backlog_poller.napi);
	LIST_HEAD(datagrams);

	if (moved_away(&io->backlog_poller))
		return 0;

	spin_lock_irq(&io->lock);
	list_splice_init(&io->backlog, &datagrams);
	io->backlog_batches = 0;
	spin_unlock_irq(&io->lock);

	tbv_peer_ops->receive(&io->peer, napi, &datagrams);
	napi_complete_done(napi, 0);
	return 0;
}

static void add_to_backlog(struct tbv_peer_io *io, struct list_head *datagrams)
{
	if (list_empty(datagrams))
		return;
	list_splice_tail_init(datagrams, &io->backlog);
	io->backlog_batches++;
	tbv_poller_schedule(&io->backlog_poller);
}

/* Delivers frames in order, dropping the lock for the copies. True if more may be ready. */
static bool deliver(struct tbv_peer_io *io, struct tbv_batch *batch, u64 *now)
	__must_hold(&io->lock)
{
	for (unsigned int round = 0; round < MAX_BATCHES; round++) {
		if (io->backlog_batches == BACKLOG_BATCHES)
			break;
		if (!tbv_peer_deliver(&io->peer, batch, *now)) {
			io->unbroken[TBV_RX] = 0;
			return false;
		}
		add_to_backlog(io, &batch->datagrams);
		if (batch->copy_count >= TBV_BATCH_FRAMES)
			tbv_poll_count_batch(io, TBV_RX, *now);
		spin_unlock_irq(&io->lock);
		tbv_batch_copy(batch);
		if (batch->packet_count)
			tbv_mesh_receive(&io->member, batch, *now);
		if (batch->copy_count + batch->packet_count > 1)
			*now = ktime_get_ns();
		spin_lock_irq(&io->lock);
		tbv_peer_delivered(&io->peer, batch);
	}
	return true;
}

static bool deadline_passed(struct tbv_peer_io *io, u64 now)
{
	u64 deadline;

	spin_lock_irq(&io->lock);
	deadline = tbv_peer_deadline(&io->peer);
	spin_unlock_irq(&io->lock);
	return deadline <= now;
}

/* Hands the rings back to their interrupts. True if that found more work. */
static bool unmask(struct tbv_peer_io *io, bool ring_bound)
{
	struct tbv_rail_io *rail;
	bool found = false;

	tbv_for_each_rail_io(rail, io)
		found |= tbv_rail_io_unmask(rail, TBV_RX);
	return found || (ring_bound && tbv_transmit_find_room(io, true));
}

static void tick(struct tbv_peer_io *io, u64 now)
{
	struct tbv_peer *peer = &io->peer;

	tbv_peer_tick(peer, now);
	/* recovery.c may yet save the stream before its timeout. */
	if (peer->stream.state == TBV_STREAM_UP && !peer->stream.loopback &&
	    tbv_peer_silent(peer, now))
		tbv_manager_wake();
}

bool tbv_poll_work(struct tbv_peer_io *io, struct tbv_batch *batch, u64 reaped_at, bool deadline)
{
	bool more, polling, ring_bound;
	struct tbv_rail_io *rail;
	u64 now = reaped_at;

	tbv_transmit_find_room(io, false);

	spin_lock_irq(&io->lock);
	more = !io->stopped && deliver(io, batch, &now);
	/* An ACK may have arrived unseen during the copies, so the timers go by the last reap. */
	if (deadline)
		tick(io, reaped_at);
	more |= tbv_transmit(io, batch, &now);
	if (batch == &io->poller.batch)
		tbv_timer_polled(io, now);
	tbv_timer_update(io, now);
	polling = tbv_timer_polling(io);
	ring_bound = tbv_stream_ring_bound(&io->peer.stream);
	spin_unlock_irq(&io->lock);

	tbv_for_each_rail_io(rail, io)
		tbv_rail_io_refill(rail);
	if (more)
		return true;
	return polling ? ring_bound && tbv_transmit_find_room(io, false) : unmask(io, ring_bound);
}

static int finish(struct napi_struct *napi, int budget, bool more)
{
	if (more)
		return budget;
	napi_complete_done(napi, 0);
	return 0;
}

static int poll_rail(struct napi_struct *napi, int budget)
{
	struct tbv_rail_io *rail = container_of(napi, struct tbv_rail_io, poller.napi);
	struct tbv_poller *poller = &rail->poller;
	bool more;
	u64 now;

	if (moved_away(poller))
		return 0;
	tbv_rail_io_receive(rail, TBV_REAP_MASKED);
	now = ktime_get_ns();
	more = tbv_poll_work(poller->io, &poller->batch, now, false);
	if (more && poller->helps_until)
		poller->helps_until = ktime_get_ns() + HELPER_PATIENCE_NS;
	else if (now >= poller->helps_until)
		poller->helps_until = 0;
	return finish(napi, budget, more || poller->helps_until);
}

static int poll_peer(struct napi_struct *napi, int budget)
{
	struct tbv_peer_io *io = container_of(napi, struct tbv_peer_io, poller.napi);
	struct tbv_rail_io *rail;
	u64 now = ktime_get_ns();
	bool deadline;

	if (moved_away(&io->poller))
		return 0;
	deadline = deadline_passed(io, now);
	tbv_for_each_rail_io(rail, io)
		tbv_rail_io_receive(rail, deadline ? TBV_REAP_OVERDUE : TBV_REAP_MASKED);
	return finish(napi, budget, tbv_poll_work(io, &io->poller.batch, now, deadline));
}

static void add_poller(struct tbv_poller *poller, struct tbv_peer_io *io,
		       int (*poll)(struct napi_struct *, int))
{
	poller->io = io;
	INIT_LIST_HEAD(&poller->batch.datagrams);
	INIT_CSD(&poller->remote_wake, wake_here, poller);
	poller->local_wake = IRQ_WORK_INIT_HARD(wake_in_interrupt);
	netif_napi_add(napi_device, &poller->napi, poll);
	napi_enable(&poller->napi);
}

/* With interrupts off, a softirq that is raised directly may wait for the next tick. */
static void run_deferred_doorbell(struct irq_work *doorbell)
{
	tbv_poller_schedule(&container_of(doorbell, struct tbv_peer_io, deferred_doorbell)->poller);
}

void tbv_poll_add_peer(struct tbv_peer_io *io)
{
	io->deferred_doorbell = IRQ_WORK_INIT_HARD(run_deferred_doorbell);
	INIT_LIST_HEAD(&io->backlog);
	add_poller(&io->poller, io, poll_peer);
	add_poller(&io->backlog_poller, io, poll_backlog);
}

void tbv_poll_add_rail(struct tbv_peer_io *io, struct tbv_rail_io *rail)
{
	static unsigned int spread;

	lockdep_assert_held(&tbv_tb_mutex);
	rail->cpu = cpumask_local_spread(spread++, NUMA_NO_NODE);
	add_poller(&rail->poller, io, poll_rail);
}

void tbv_poll_stop(struct tbv_peer_io *io)
{
	struct tbv_rail_io *rail;

	napi_disable(&io->poller.napi);
	tbv_for_each_rail_io(rail, io)
		napi_disable(&rail->poller.napi);
	/* Last, so that it has passed on all that the others delivered. */
	napi_disable(&io->backlog_poller.napi);
}

void tbv_poll_remove_peer(struct tbv_peer_io *io)
{
	struct tbv_rail_io *rail;

	irq_work_sync(&io->deferred_doorbell);
	__netif_napi_del(&io->poller.napi);
	__netif_napi_del(&io->backlog_poller.napi);
	tbv_for_each_rail_io(rail, io)
		__netif_napi_del(&rail->poller.napi);
}

int tbv_poll_init(void)
{
	napi_device = alloc_netdev_dummy(0);
	return napi_device ? 0 : -ENOMEM;
}

void tbv_poll_exit(void)
{
	if (napi_device)
		free_netdev(napi_device);
}
