// SPDX-License-Identifier: GPL-2.0
/* Moves frames between the engine and a rail's ring pair. */
#include "internal.h"

/* Frames that the engine gets or gives for one hold of its lock. */
#define CHUNK 32

/* A receive ring is refilled only by whole chunks, so it needs buffers for one that waits. */
#define RX_FRAMES (tbv_rail_rx_frames(&tbv_this_host) + CHUNK)

/* The marks of a frame's first and last packet. Equal marks would cut frames short. */
#define SOF_MARK 1
#define EOF_MARK 2

static_assert(sizeof(struct tbv_frame) <= sizeof_field(struct tbv_buffer, cb));
static_assert(TBV_FRAME_SIZE == TBV_BUFFER_SIZE);

static struct tbv_frame *frame_of(struct tbv_buffer *buffer)
{
	return (struct tbv_frame *)buffer->cb;
}

static struct tbv_buffer *buffer_of(struct tbv_frame *frame)
{
	return container_of((void *)frame, struct tbv_buffer, cb);
}

static unsigned int damage(const struct ring_frame *frame)
{
	return (frame->flags & RING_DESC_CRC_ERROR ? TBV_RX_CRC_ERROR : 0) |
	       (frame->flags & RING_DESC_BUFFER_OVERRUN ? TBV_RX_OVERRUN : 0);
}

static unsigned int receive_chunk(struct tbv_rail_io *rail, struct tbv_ring_pair *pair,
				  unsigned int flags)
{
	struct tbv_peer_io *io = rail->poller.io;
	struct tbv_buffer *buffers[CHUNK];
	unsigned int count = tbv_rings_reap(pair, TBV_RX, buffers, CHUNK);
	u64 now;

	if (!count)
		return 0;
	WRITE_ONCE(rail->received, rail->received + count);
	now = ktime_get_ns();

	spin_lock_irq(&io->lock);
	WRITE_ONCE(rail->rx_posted, rail->rx_posted - count);
	for (unsigned int i = 0; i < count; i++) {
		struct tbv_frame *frame = frame_of(buffers[i]);

		frame->length = buffers[i]->length;
		tbv_load_count_frame(&io->load, frame);
		tbv_rail_receive(frame, flags | damage(&buffers[i]->ring), now);
	}
	spin_unlock_irq(&io->lock);
	return count;
}

static bool receive(struct tbv_rail_io *rail, struct tbv_ring_pair *pair, unsigned int flags)
{
	unsigned int count, total = 0;

	/* Other CPUs refill the ring meanwhile, so it may never run empty. */
	do {
		spin_lock(&rail->receive_lock);
		count = receive_chunk(rail, pair, flags);
		spin_unlock(&rail->receive_lock);
		total += count;
	} while (count == CHUNK && total < rail->buffers.count[TBV_RX]);
	return total;
}

bool tbv_rail_io_receive(struct tbv_rail_io *rail, enum tbv_reap reap)
{
	struct tbv_ring_pair *pair = rcu_dereference_bh(rail->rings);

	if (!pair)
		return false;
	if (reap == TBV_REAP_ALWAYS || tbv_rings_masked(pair, TBV_RX))
		return receive(rail, pair, 0);
	return reap == TBV_REAP_OVERDUE && receive(rail, pair, TBV_RX_UNANNOUNCED);
}

static bool reap_sent(struct tbv_rail_io *rail, struct tbv_ring_pair *pair)
{
	struct tbv_buffer *buffers[CHUNK];
	unsigned int count, total = 0;

	do {
		count = tbv_rings_reap(pair, TBV_TX, buffers, CHUNK);
		if (!count)
			break;
		spin_lock_irq(&rail->poller.io->lock);
		for (unsigned int i = 0; i < count; i++)
			tbv_rail_sent(frame_of(buffers[i]), false);
		spin_unlock_irq(&rail->poller.io->lock);
		total += count;
	} while (count == CHUNK && total < TBV_RAIL_DEPTH + TBV_CONTROL_SLOTS);
	return total;
}

bool tbv_rail_io_reap_sent(struct tbv_rail_io *rail)
{
	struct tbv_ring_pair *pair = rcu_dereference_bh(rail->rings);

	return pair && READ_ONCE(rail->engine->posted) && reap_sent(rail, pair);
}

bool tbv_rail_io_unmask(struct tbv_rail_io *rail, enum tbv_direction direction)
{
	struct tbv_ring_pair *pair = rcu_dereference_bh(rail->rings);

	if (!pair || !tbv_rings_unmask(pair, direction))
		return false;
	return direction == TBV_RX ? receive(rail, pair, 0) : reap_sent(rail, pair);
}

static bool holds_a_chunk(const struct list_head *pool)
{
	const struct list_head *node;
	unsigned int count = 0;

	list_for_each(node, pool) {
		if (++count == CHUNK)
			return true;
	}
	return false;
}

static bool take_chunk(struct tbv_rail_io *rail, struct tbv_buffer **buffers)
{
	bool taken;

	spin_lock_irq(&rail->poller.io->lock);
	taken = holds_a_chunk(&rail->engine->rx_pool);
	if (taken) {
		for (unsigned int i = 0; i < CHUNK; i++)
			buffers[i] = buffer_of(tbv_rail_take_buffer(rail->engine));
		WRITE_ONCE(rail->rx_posted, rail->rx_posted + CHUNK);
	}
	spin_unlock_irq(&rail->poller.io->lock);
	return taken;
}

void tbv_rail_io_refill(struct tbv_rail_io *rail)
{
	struct tbv_ring_pair *pair = rcu_dereference_bh(rail->rings);
	struct tbv_buffer *buffers[CHUNK];

	/* Whoever frees a buffer comes here afterwards, so the unlocked test misses none. */
	while (pair && READ_ONCE(rail->rx_posted) + CHUNK <= rail->buffers.count[TBV_RX] &&
	       take_chunk(rail, buffers))
		tbv_rings_post(pair, TBV_RX, buffers, CHUNK);
}

/* For this host itself. As on a cable, a frame that finds no buffer is lost. */
static void loop_back(struct tbv_peer_io *io, struct tbv_tx_batch *batch)
{
	struct tbv_frame *copies[TBV_BATCH_FRAMES];
	unsigned int count = batch->count;
	u64 now = ktime_get_ns();

	spin_lock_irq(&io->lock);
	for (unsigned int i = 0; i < count; i++)
		copies[i] = tbv_rail_take_buffer(batch->rail);
	spin_unlock_irq(&io->lock);

	for (unsigned int i = 0; i < count; i++) {
		if (!copies[i])
			continue;
		copies[i]->length = batch->frames[i]->length;
		memcpy(copies[i]->data, batch->frames[i]->data, copies[i]->length);
	}

	spin_lock_irq(&io->lock);
	for (unsigned int i = 0; i < count; i++) {
		tbv_rail_sent(batch->frames[i], false);
		if (copies[i])
			tbv_rail_receive(copies[i], 0, now);
	}
	spin_unlock_irq(&io->lock);
	tbv_poller_schedule(&io->poller);
}

/* A rail's rings go, or come to one that was a route, a grace period after its last use. */
void tbv_rail_io_post(struct tbv_peer_io *io, struct tbv_tx_batch *batch)
{
	struct tbv_ring_pair *pair = rcu_dereference_bh(io->rails[batch->rail->index].rings);
	struct tbv_buffer *buffers[TBV_BATCH_FRAMES];

	if (io->peer.stream.loopback) {
		loop_back(io, batch);
		return;
	}
	if (!pair) {
		tbv_mesh_send(&io->member, batch);
		return;
	}
	for (unsigned int i = 0; i < batch->count; i++) {
		struct tbv_buffer *buffer = buffer_of(batch->frames[i]);

		buffer->length = batch->frames[i]->length;
		buffer->ring.sof = SOF_MARK;
		buffer->ring.eof = EOF_MARK;
		buffers[i] = buffer;
	}
	tbv_rings_post(pair, TBV_TX, buffers, batch->count);
}

static void rings_interrupted(struct tbv_ring_pair *pair)
{
	tbv_poller_schedule(&tbv_rail_io_of(pair)->poller);
}

static unsigned int rings_unsent(struct tbv_ring_pair *pair)
{
	struct tbv_rail_io *rail = tbv_rail_io_of(pair);

	/* Data may have waited for the room, and no interrupt will announce it now. */
	local_bh_disable();
	if (tbv_rail_io_reap_sent(rail))
		tbv_poller_schedule(&rail->poller);
	local_bh_enable();
	return READ_ONCE(rail->engine->posted);
}

/* The last reap lets the counters include every frame that the controller has finished. */
static void rings_quiesce(struct tbv_ring_pair *pair)
{
	struct tbv_rail_io *rail = tbv_rail_io_of(pair);

	if (rcu_replace_pointer(rail->rings, NULL, lockdep_is_held(&tbv_tb_mutex)))
		synchronize_rcu_expedited();
	local_bh_disable();
	reap_sent(rail, pair);
	receive(rail, pair, 0);
	local_bh_enable();
}

/* The core's own callbacks would not do this: a ring whose controller has gone cancels nothing. */
static void rings_stopped(struct tbv_ring_pair *pair)
{
	struct tbv_rail_io *rail = tbv_rail_io_of(pair);
	struct tbv_buffer *buffer;

	spin_lock_irq(&rail->poller.io->lock);
	WRITE_ONCE(rail->rx_posted, 0);
	for (unsigned int direction = 0; direction < TBV_DIRECTIONS; direction++) {
		tbv_for_each_buffer(buffer, &rail->buffers, direction) {
			if (!buffer->in_ring)
				continue;
			buffer->in_ring = false;
			if (direction == TBV_TX)
				tbv_rail_sent(frame_of(buffer), true);
			else
				tbv_frame_release(frame_of(buffer));
		}
	}
	spin_unlock_irq(&rail->poller.io->lock);
}

static const struct tbv_ring_ops ring_ops = {
	.interrupted = rings_interrupted,
	.unsent = rings_unsent,
	.quiesce = rings_quiesce,
	.stopped = rings_stopped,
};

int tbv_rail_io_alloc_rings(struct tbv_ring_pair *pair, struct tbv_tb_cable *cable, bool e2e)
{
	struct tbv_ring_config config = {
		.ops = &ring_ops,
		.frames[TBV_TX] = TBV_RAIL_DEPTH + TBV_CONTROL_SLOTS,
		.frames[TBV_RX] = RX_FRAMES,
		.e2e = { e2e, e2e },
		.sof_mask = BIT(SOF_MARK),
		.eof_mask = BIT(EOF_MARK),
	};

	return tbv_rings_alloc(pair, cable, &config);
}

int tbv_rail_io_start(struct tbv_rail_io *rail, struct tbv_ring_pair *pair, u16 in_hop)
{
	int err;

	if (rail->was_route)
		synchronize_rcu();
	rail->was_route = false;
	err = tbv_rings_start(pair, &rail->buffers, in_hop);
	if (err)
		return err;
	rcu_assign_pointer(rail->rings, pair);
	local_bh_disable();
	tbv_rail_io_refill(rail);
	local_bh_enable();
	return 0;
}

int tbv_rail_io_init(struct tbv_peer_io *io, unsigned int index)
{
	struct tbv_rail_io *rail = &io->rails[index];
	struct tbv_buffer *buffer;
	int err;

	err = tbv_buffers_alloc(&rail->buffers, tbv_rail_tx_frames(&tbv_this_host, TBV_RAIL_DEPTH),
				RX_FRAMES);
	if (err)
		return err;
	rail->engine = &io->peer.stream.rails[index];
	spin_lock_init(&rail->receive_lock);
	tbv_poll_add_rail(io, rail);

	spin_lock_irq(&io->lock);
	rail->engine->depth = TBV_RAIL_DEPTH;
	for (unsigned int direction = 0; direction < TBV_DIRECTIONS; direction++) {
		/* The last added is used most, and the first buffers have the largest mappings. */
		for (unsigned int i = rail->buffers.count[direction]; i--;) {
			buffer = &rail->buffers.pool[direction][i];
			frame_of(buffer)->data = buffer->data;
			tbv_rail_add_frame(rail->engine, frame_of(buffer), direction == TBV_RX);
		}
	}
	spin_unlock_irq(&io->lock);
	return 0;
}
