// SPDX-License-Identifier: GPL-2.0
/* Posts buffers to a ring and reaps them: in batches if the ring allows, or else one at a time. */
#include <linux/prefetch.h>

#include "descriptors.h"
#include "driver/compat.h"
#include "tb.h"

bool tbv_ring_batching = true;

static bool batching(const struct tbv_ring_pair *pair, enum tbv_direction direction)
{
	return READ_ONCE(pair->checks[direction]) == TBV_CHECK_PASSED &&
	       READ_ONCE(tbv_ring_batching);
}

/*
 * A ring's first frames go through the core's calls, which shows how this kernel keeps a ring. A
 * failure holds for both rings, since a frame that has left at once shows little.
 */
static void check(struct tbv_ring_pair *pair, enum tbv_direction direction)
{
	int err = tbv_descriptors_check(pair->rings[direction]);

	if (!err) {
		cmpxchg(&pair->checks[direction], TBV_CHECK_DUE, TBV_CHECK_PASSED);
	} else if (err != -EAGAIN) {
		WRITE_ONCE(pair->checks[TBV_TX], TBV_CHECK_FAILED);
		WRITE_ONCE(pair->checks[TBV_RX], TBV_CHECK_FAILED);
		tbv_tb_log(warn, pair->cable,
			   "ring %d is not kept as expected; posting one frame at a time\n",
			   pair->rings[direction]->hop);
	}
}

/* A ring whose controller has gone refuses the buffers, which then stay marked until the stop. */
void tbv_rings_post(struct tbv_ring_pair *pair, enum tbv_direction direction,
		    struct tbv_buffer *const *buffers, unsigned int count)
{
	struct tb_ring *ring = pair->rings[direction];
	struct ring_frame *frame, *next;
	LIST_HEAD(frames);

	for (unsigned int i = 0; i < count; i++) {
		struct tbv_buffer *buffer = buffers[i];
		u32 length = direction == TBV_TX ? buffer->length : TBV_BUFFER_SIZE;

		dma_sync_single_for_device(pair->dma_device, buffer->ring.buffer_phy, length,
					   tbv_dma_direction(direction));
		buffer->in_ring = true;
		/* A descriptor has 12 bits for the size, and 0 means a full frame. */
		buffer->ring.size = length % TBV_BUFFER_SIZE;
		list_add_tail(&buffer->ring.list, &frames);
	}
	if (!TBV_CORE_BATCHES_DOORBELLS && count > 1 && batching(pair, direction))
		tbv_descriptors_write(ring, &frames);
	list_for_each_entry_safe(frame, next, &frames, list) {
		list_del(&frame->list);
		if (direction == TBV_TX)
			tb_ring_tx_more(ring, frame);
		else
			tb_ring_rx_more(ring, frame);
	}
	tb_ring_notify(ring);
	if (unlikely(READ_ONCE(pair->checks[direction]) == TBV_CHECK_DUE) &&
	    READ_ONCE(tbv_ring_batching))
		check(pair, direction);
}

static void take_done(struct tbv_ring_pair *pair, enum tbv_direction direction,
		      struct list_head *frames, unsigned int most)
{
	struct tb_ring *ring = pair->rings[direction];
	struct ring_frame *frame;

	if (!batching(pair, direction)) {
		while (most-- && (frame = tb_ring_poll(ring)))
			list_add_tail(&frame->list, frames);
	} else if (tbv_descriptors_done(ring)) {
		tbv_descriptors_reap(ring, frames, most);
	}
}

unsigned int tbv_rings_reap(struct tbv_ring_pair *pair, enum tbv_direction direction,
			    struct tbv_buffer **buffers, unsigned int most)
{
	struct tbv_buffer *buffer;
	unsigned int count = 0;
	LIST_HEAD(frames);

	take_done(pair, direction, &frames, most);
	/* Orders the reads of the descriptors before ours of the bytes. */
	dma_rmb();
	list_for_each_entry(buffer, &frames, ring.list) {
		buffers[count++] = buffer;
		buffer->in_ring = false;
		if (direction == TBV_RX)
			buffer->length = buffer->ring.size ?: TBV_BUFFER_SIZE;
		dma_sync_single_for_cpu(pair->dma_device, buffer->ring.buffer_phy, buffer->length,
					tbv_dma_direction(direction));
		if (direction == TBV_RX)
			prefetch(buffer->data);
	}
	return count;
}
