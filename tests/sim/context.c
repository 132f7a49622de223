// SPDX-License-Identifier: GPL-2.0
/*
 * The contexts that drive a peer, by the loop in engine/rdma/peer.h. A context holds
 * the lock between two timers; its batch's copies happen when it resumes.
 */
#include "world.h"

#define ALL_RAILS (BIT(TBV_MAX_RAILS) - 1)

#define for_each_ring(ring, peer)                                           \
	for (u32 at_ = 0; at_ < (peer)->engine->stream.rails_in_use; at_++) \
		for (struct ring *ring = (peer)->rings[at_]; ring; ring = NULL)

static u64 context_time(void)
{
	return world.physics.clock_lag ? now - below(world.physics.clock_lag) : now;
}

static bool fills_route(const struct context *context)
{
	return context->step == CONTEXT_FILLING &&
	       !context->peer->rings[context->batch.tx.rail->index];
}

static u64 copy_time(const struct context *context)
{
	const struct tbv_batch *batch = &context->batch;
	const struct physics *physics = &world.physics;
	u64 bits = 0;

	for (unsigned int i = 0; i < batch->copy_count; i++) {
		check(!batch->copies[i].span.revocable, "a revocable key is used without the lock");
		bits += 8 * batch->copies[i].length;
	}
	for (unsigned int i = 0; i < batch->packet_count; i++)
		bits += 8 * batch->packets[i].length;
	/* A route's frames are copied again at once, from the cache, which takes half as long. */
	for (unsigned int i = 0; fills_route(context) && i < batch->tx.count; i++)
		bits += 8 * batch->tx.frames[i]->length / 2;
	if (!bits)
		return 0;
	return (physics->copy_mbit ? bits * US / physics->copy_mbit : 0) +
	       below(one_in(physics->slow_copy) ? 200 * US : physics->copy);
}

static void unlock(struct context *context, enum context_step step)
{
	context->step = step;
	timer_arm(&context->resume, now + copy_time(context));
}

static void post_frames(const struct context *context)
{
	const struct tbv_tx_batch *tx = &context->batch.tx;

	if (fills_route(context)) {
		tbv_mesh_send(context->peer->member, tx);
		return;
	}
	for (unsigned int i = 0; i < tx->count; i++)
		ring_post(context->peer->rings[tx->rail->index], tx->frames[i]);
}

static void finish_batch(struct context *context)
{
	struct tbv_batch *batch = &context->batch;
	struct peer *peer = context->peer;

	tbv_batch_copy(batch);
	if (context->step == CONTEXT_FILLING) {
		check_true(batch->tx.count && batch->tx.count <= TBV_BATCH_FRAMES);
		post_frames(context);
		tbv_peer_filled(peer->engine, batch);
		return;
	}
	if (batch->packet_count)
		tbv_mesh_receive(peer->member, batch, context_time());
	tbv_peer_delivered(peer->engine, batch);
}

static void go_idle(struct context *context)
{
	struct peer *peer = context->peer;
	u64 deadline = tbv_peer_deadline(peer->engine);

	context->step = CONTEXT_IDLE;
	peer->ring_bound = tbv_stream_ring_bound(&peer->engine->stream);
	if (peer->ring_bound)
		for_each_ring(ring, peer)
			if (ring->tx.reaped != ring->tx.done)
				ring_interrupt(ring);
	timer_arm(&peer->deadline, deadline == NEVER ? NEVER : max(deadline, now + 1));
	check_step(peer);
	if (peer->wanted)
		peer_wake_soon(peer);
}

static void fill(struct context *context)
{
	if (tbv_peer_fill(context->peer->engine, &context->batch, context_time()))
		unlock(context, CONTEXT_FILLING);
	else
		go_idle(context);
}

static void deliver(struct context *context)
{
	struct peer *peer = context->peer;
	struct tbv_datagram *datagram, *next;

	if (tbv_peer_deliver(peer->engine, &context->batch, context_time())) {
		/* They are taken under the lock, which keeps their order. */
		list_for_each_entry_safe(datagram, next, &context->batch.datagrams, node)
			datagram_receive(peer, datagram);
		unlock(context, CONTEXT_DELIVERING);
		return;
	}
	for_each_ring(ring, peer)
		ring_refill(ring);
	/* After a long wait for the copies, the rings need reaping again first. */
	if (context->ticks && now - context->began < MS && tbv_peer_deadline(peer->engine) <= now) {
		peer->tally.ticks++;
		tbv_peer_tick(peer->engine, now);
	}
	fill(context);
}

static void resumed(struct timer *timer)
{
	struct context *context = container_of(timer, struct context, resume);

	if (host_asleep(context->peer->host, timer))
		return;
	finish_batch(context);
	if (context->step == CONTEXT_FILLING)
		fill(context);
	else
		deliver(context);
}

static void begin(struct context *context, u32 reasons)
{
	struct peer *peer = context->peer;

	context->ticks = reasons & WAKE_DEADLINE;
	context->began = now;
	for_each_ring(ring, peer) {
		bool interrupted = reasons & BIT(ring->rail->index);

		/* A frame may be found lost before its ring has given it back. */
		if (!one_in(world.physics.late_reap))
			ring_reap_sent(ring);
		else if (ring->tx.reaped != ring->tx.done)
			peer->wanted |= WAKE_DOORBELL;
		if (interrupted || context->ticks)
			ring_reap_received(ring, !interrupted, context_time());
	}
	if (reasons == WAKE_DOORBELL)
		fill(context);
	else
		deliver(context);
}

void peer_wake(struct peer *peer, u32 reasons)
{
	peer->wanted |= reasons;
	for (unsigned int i = 0; i < world.physics.contexts; i++) {
		if (peer->contexts[i].step != CONTEXT_IDLE)
			continue;
		reasons = peer->wanted;
		peer->wanted = 0;
		begin(&peer->contexts[i], reasons);
		return;
	}
}

void peer_wake_soon(struct peer *peer)
{
	peer->wanted |= WAKE_DOORBELL;
	if (!peer->wake.place)
		timer_arm(&peer->wake, now);
}

static void woken(struct timer *timer)
{
	struct peer *peer = container_of(timer, struct peer, wake);

	if (peer->wanted && !host_asleep(peer->host, timer))
		peer_wake(peer, 0);
}

static void deadline_passed(struct timer *timer)
{
	struct peer *peer = container_of(timer, struct peer, deadline);

	if (!host_asleep(peer->host, timer))
		peer_wake(peer, WAKE_DEADLINE);
}

/* Waits, as the driver does before it stops a ring, for the batches that are out. */
void peer_finish_contexts(struct peer *peer)
{
	for (unsigned int i = 0; i < world.physics.contexts; i++) {
		struct context *context = &peer->contexts[i];

		if (context->step == CONTEXT_IDLE)
			continue;
		finish_batch(context);
		context->step = CONTEXT_IDLE;
		timer_arm(&context->resume, NEVER);
		peer->wanted |= ALL_RAILS;
	}
	peer_wake_soon(peer);
}

bool peer_idle(const struct peer *peer)
{
	for (unsigned int i = 0; i < world.physics.contexts; i++)
		if (peer->contexts[i].step != CONTEXT_IDLE)
			return false;
	for_each_ring(ring, peer)
		if ((ring->tx.done != ring->tx.posted && !ring->stuck) ||
		    !list_empty(&ring->wire) || ring->rx.reaped != ring->rx.done)
			return false;
	return !peer->wanted;
}

void peer_init_contexts(struct peer *peer)
{
	peer->deadline.fire = deadline_passed;
	peer->wake.fire = woken;
	for (unsigned int i = 0; i < MAX_CONTEXTS; i++) {
		peer->contexts[i].peer = peer;
		peer->contexts[i].resume.fire = resumed;
		INIT_LIST_HEAD(&peer->contexts[i].batch.datagrams);
	}
}
