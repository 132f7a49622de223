// SPDX-License-Identifier: GPL-2.0
/*
 * Moves a rail's frames between its rings and the engine.
 *
 * A work item never runs twice at once, so frames keep their order whether an interrupt, the timer
 * or a send woke it. The timer runs for as long as the rail does: Apple's protocol has no keepalive
 * that would reveal a lost interrupt, and a program posts a receive with no system call.
 */
#include <linux/iopoll.h>

#include "driver/compat.h"
#include "driver/peer/peer.h"
#include "internal.h"

#define FIRST_POLL_NS (100 * NSEC_PER_USEC)
#define CONNECTED_POLL_NS (16 * NSEC_PER_MSEC)
#define UNCONNECTED_POLL_NS NSEC_PER_SEC

/* Time enough for frames that have their credits to leave, and for the timer to see that. */
#define DRAIN_US (100 * USEC_PER_MSEC)

/* Frames that one run takes before other work has a turn. */
#define BUDGET 64

static struct tbv_apple_rail_io *rail_of(struct tbv_ring_pair *pair)
{
	return container_of(pair, struct tbv_apple_rail_io, rings);
}

static enum hrtimer_restart timer_fired(struct hrtimer *timer)
{
	struct tbv_apple_rail_io *rail = container_of(timer, struct tbv_apple_rail_io, timer);

	set_bit(0, &rail->timer_fired);
	queue_work(system_bh_wq, &rail->work);
	return HRTIMER_NORESTART;
}

void tbv_apple_doorbell(struct tbv_apple_rail_io *rail)
{
	/* It then runs as bottom halves come back on, and not in a thread. */
	local_bh_disable();
	queue_work(system_bh_wq, &rail->work);
	local_bh_enable();
}

static struct tbv_buffer *reap(struct tbv_apple_rail_io *rail, enum tbv_direction direction)
{
	struct tbv_buffer *buffer;

	return tbv_rings_reap(&rail->rings, direction, &buffer, 1) ? buffer : NULL;
}

static unsigned int reap_sent(struct tbv_apple_rail_io *rail, bool by_timer)
{
	unsigned int count;

	for (count = 0; reap(rail, TBV_TX); count++) {
		spin_lock_irq(&rail->lock);
		rail->engine.counters.tx_rescued += by_timer &&
						    !tbv_rings_masked(&rail->rings, TBV_TX);
		tbv_apple_sent(&rail->engine);
		spin_unlock_irq(&rail->lock);
	}
	return count;
}

static unsigned int transmit(struct tbv_apple_rail_io *rail)
{
	for (unsigned int count = 0;; count++) {
		struct tbv_buffer *buffer = &rail->buffers.pool[TBV_TX][rail->next_tx];
		struct tbv_apple_frame frame = { .data = buffer->data };
		bool filled;

		if (!tbv_tb_plugged(&rail->host->tb))
			return count;
		spin_lock_irq(&rail->lock);
		filled = tbv_apple_transmit(&rail->engine, &frame);
		spin_unlock_irq(&rail->lock);
		if (!filled)
			return count;
		rail->next_tx = (rail->next_tx + 1) % TBV_APPLE_TX_DEPTH;
		buffer->length = frame.length;
		buffer->ring.sof = frame.start;
		buffer->ring.eof = frame.end;
		tbv_rings_post(&rail->rings, TBV_TX, &buffer, 1);
	}
}

static bool offer(struct tbv_apple_rail_io *rail, struct tbv_buffer *buffer, bool rescued, u64 now)
{
	struct tbv_apple_frame frame = {
		.data = buffer->data,
		.length = buffer->length,
		.start = buffer->ring.sof,
		.end = buffer->ring.eof,
		.crc_error = buffer->ring.flags & RING_DESC_CRC_ERROR,
		.overrun = buffer->ring.flags & RING_DESC_BUFFER_OVERRUN,
	};
	bool taken;

	spin_lock_irq(&rail->lock);
	rail->engine.counters.rx_rescued += rescued;
	taken = tbv_apple_receive(&rail->engine, &frame, now);
	spin_unlock_irq(&rail->lock);
	return taken;
}

static void report_drained(struct tbv_apple_rail_io *rail, u64 now)
{
	u64 timeout_ms = READ_ONCE(tbv_this_host.peer_timeout_ms);

	spin_lock_irq(&rail->lock);
	tbv_apple_drained(&rail->engine, now, timeout_ms * NSEC_PER_MSEC);
	spin_unlock_irq(&rail->lock);
}

static unsigned int receive(struct tbv_apple_rail_io *rail, bool by_timer)
{
	u64 now = ktime_get_ns();
	unsigned int count;

	for (count = 0; count < BUDGET; count++) {
		struct tbv_buffer *buffer = rail->held ?: reap(rail, TBV_RX);
		bool rescued = by_timer && !rail->held && !tbv_rings_masked(&rail->rings, TBV_RX);

		if (!buffer) {
			report_drained(rail, now);
			break;
		}
		rail->held = offer(rail, buffer, rescued, now) ? NULL : buffer;
		if (rail->held)
			break;
		/* This is what gives the Mac a credit. */
		tbv_rings_post(&rail->rings, TBV_RX, &buffer, 1);
	}
	return count;
}

static void poll_later(struct tbv_apple_rail_io *rail, bool sooner)
{
	u64 longest;

	spin_lock_irq(&rail->lock);
	longest = tbv_apple_connected(&rail->engine) ? CONNECTED_POLL_NS : UNCONNECTED_POLL_NS;
	spin_unlock_irq(&rail->lock);
	rail->poll_interval = sooner ? FIRST_POLL_NS : min(2 * rail->poll_interval, longest);
	hrtimer_start_range_ns(&rail->timer, rail->poll_interval, rail->poll_interval / 4,
			       HRTIMER_MODE_REL);
}

static void run(struct work_struct *work)
{
	struct tbv_apple_rail_io *rail = container_of(work, struct tbv_apple_rail_io, work);
	bool by_timer = test_and_clear_bit(0, &rail->timer_fired);
	unsigned int moved, received;
	bool again;

	moved = reap_sent(rail, by_timer);
	moved += transmit(rail);
	received = receive(rail, by_timer);

	again = tbv_rings_unmask(&rail->rings, TBV_TX);
	again |= received == BUDGET || (!rail->held && tbv_rings_unmask(&rail->rings, TBV_RX));
	if (again)
		queue_work(system_bh_wq, &rail->work);
	else
		poll_later(rail, moved || received || !by_timer);
}

void tbv_apple_poll_init(struct tbv_apple_rail_io *rail)
{
	INIT_WORK(&rail->work, run);
	disable_work(&rail->work);
	hrtimer_setup(&rail->timer, timer_fired, CLOCK_MONOTONIC, HRTIMER_MODE_REL);
}

void tbv_apple_poll_start(struct tbv_apple_rail_io *rail)
{
	struct tbv_buffer *buffer;

	tbv_for_each_buffer(buffer, &rail->buffers, TBV_RX)
		tbv_rings_post(&rail->rings, TBV_RX, &buffer, 1);
	spin_lock_irq(&rail->lock);
	tbv_apple_started(&rail->engine);
	spin_unlock_irq(&rail->lock);
	rail->timer_fired = 0;
	rail->polling = true;
	enable_work(&rail->work);
	tbv_apple_doorbell(rail);
}

static void rings_interrupted(struct tbv_ring_pair *pair)
{
	queue_work(system_bh_wq, &rail_of(pair)->work);
}

/* The work item does the reaping. */
static unsigned int rings_unsent(struct tbv_ring_pair *pair)
{
	return READ_ONCE(rail_of(pair)->engine.in_ring);
}

static void rings_quiesce(struct tbv_ring_pair *pair)
{
	struct tbv_apple_rail_io *rail = rail_of(pair);

	if (!rail->polling)
		return;
	rail->polling = false;
	disable_work_sync(&rail->work);
	hrtimer_cancel(&rail->timer);
	reap_sent(rail, false);
}

static void rings_stopped(struct tbv_ring_pair *pair)
{
	struct tbv_apple_rail_io *rail = rail_of(pair);

	rail->held = NULL;
	tbv_rings_put_out_hop(pair);
	spin_lock_irq(&rail->lock);
	tbv_apple_stopped(&rail->engine);
	spin_unlock_irq(&rail->lock);
}

const struct tbv_ring_ops tbv_apple_ring_ops = {
	.interrupted = rings_interrupted,
	.unsent = rings_unsent,
	.quiesce = rings_quiesce,
	.stopped = rings_stopped,
};

bool tbv_apple_poll_drain(struct tbv_apple_rail_io *rail)
{
	unsigned int unsent;

	return !read_poll_timeout(rings_unsent, unsent, !unsent, USEC_PER_MSEC, DRAIN_US, false,
				  &rail->rings);
}
