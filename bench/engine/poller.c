// SPDX-License-Identifier: GPL-2.0
#include "poller.h"
#include "clock.h"

/* What one direction does before it lets the other have a turn. */
#define MAX_BATCHES 4

static inline void lock(struct poller *poller)
{
	pthread_spin_lock(&poller->end->lock);
	if (unlikely(poller->times_lock))
		poller->held_ns -= clock_ns();
}

static inline void unlock(struct poller *poller)
{
	if (unlikely(poller->times_lock)) {
		poller->held_ns += clock_ns();
		poller->holds++;
	}
	pthread_spin_unlock(&poller->end->lock);
}

void poller_init(struct poller *poller, struct end *end, unsigned int rail)
{
	*poller = (struct poller){
		.end = end,
		.rail = &end->station.peer.stream.rails[rail],
		.outward = &end->rings[rail],
		.inward = &end->other->rings[rail],
	};
}

void poller_post(struct poller *poller, u32 qp, enum tbv_opcode opcode, size_t offset, u32 length)
{
	struct end *end = poller->end;
	u64 time = engine_clock();
	struct tbv_send *send;

	lock(poller);
	send = tbv_qp_next_send(&end->qps[qp].engine);
	check(send);
	*send = (struct tbv_send){
		.message.address = offset,
		.message.key = end->other->key,
		.message.length = length,
		.message.opcode = opcode,
		.sge_count = 1,
	};
	send->sges[0] = (struct tbv_sge){ offset, length, end->key };
	tbv_qp_post_send(&end->qps[qp].engine, time);
	unlock(poller);
}

static inline void copy(struct poller *poller, u64 *time)
{
	unsigned int count = poller->batch.copy_count;

	if (count >= TBV_BATCH_FRAMES)
		__atomic_fetch_add(&poller->end->full_batches, 1, __ATOMIC_RELAXED);
	tbv_batch_copy(&poller->batch);
	poller->copies += count;
	if (count > 1)
		*time = engine_clock();
}

/* This and transmit() drop the lock for their copies, and are true if more may be ready. */
static inline bool deliver(struct poller *poller, u64 *time)
{
	struct tbv_peer *peer = &poller->end->station.peer;

	for (unsigned int round = 0; round < MAX_BATCHES; round++) {
		if (!tbv_peer_deliver(peer, &poller->batch, *time))
			return false;
		unlock(poller);
		copy(poller, time);
		lock(poller);
		tbv_peer_delivered(peer, &poller->batch);
	}
	return true;
}

static inline bool transmit(struct poller *poller, u64 *time)
{
	struct tbv_peer *peer = &poller->end->station.peer;
	struct tbv_tx_batch *tx = &poller->batch.tx;

	for (unsigned int round = 0; round < MAX_BATCHES; round++) {
		if (!tbv_peer_fill(peer, &poller->batch, *time))
			return false;
		unlock(poller);
		copy(poller, time);
		ring_post(&poller->end->rings[tx->rail->index], tx->frames, tx->count);
		lock(poller);
		tbv_peer_filled(peer, &poller->batch);
	}
	return true;
}

static inline void note_wakeups(struct poller *poller)
{
	struct tbv_peer *peer = &poller->end->station.peer;

	poller->deadline = tbv_peer_deadline(peer);
	poller->ring_bound = tbv_stream_ring_bound(&peer->stream);
}

void poller_doorbell(struct poller *poller)
{
	u64 time = engine_clock();

	lock(poller);
	poller->more |= transmit(poller, &time);
	note_wakeups(poller);
	unlock(poller);
}

static void receive(struct poller *poller)
{
	struct tbv_frame **frames = poller->chunk;
	unsigned int count;

	do {
		u64 time;

		count = ring_receive(poller->inward, frames);
		if (!count)
			return;
		time = engine_clock();
		lock(poller);
		for (unsigned int i = 0; i < count; i++)
			tbv_rail_receive(frames[i], 0, time);
		unlock(poller);
	} while (count == CHUNK);
}

static void reap_sent(struct poller *poller)
{
	struct tbv_frame **frames = poller->chunk;
	unsigned int count;

	do {
		count = ring_reap(poller->outward, frames);
		if (!count)
			return;
		lock(poller);
		for (unsigned int i = 0; i < count; i++)
			tbv_rail_sent(frames[i], false);
		unlock(poller);
	} while (count == CHUNK);
}

static void refill(struct poller *poller)
{
	struct tbv_frame **frames = poller->chunk;
	unsigned int count;

	do {
		count = 0;
		lock(poller);
		while (count < CHUNK && (frames[count] = tbv_rail_take_buffer(poller->rail)))
			count++;
		unlock(poller);
		ring_refill(poller->inward, frames, count);
	} while (count == CHUNK);
}

void poller_poll(struct poller *poller)
{
	u64 reaped_at = engine_clock(), time = reaped_at;
	bool freed;

	receive(poller);
	reap_sent(poller);

	lock(poller);
	poller->more = deliver(poller, &time);
	if (poller->deadline <= reaped_at)
		tbv_peer_tick(&poller->end->station.peer, reaped_at);
	poller->more |= transmit(poller, &time);
	note_wakeups(poller);
	freed = !list_empty(&poller->rail->rx_pool);
	unlock(poller);

	if (freed)
		refill(poller);
}

bool poller_due(const struct poller *poller, u64 time)
{
	return poller->more || poller->deadline <= time || ring_can_receive(poller->inward) ||
	       (poller->ring_bound && ring_can_reap(poller->outward));
}
