// SPDX-License-Identifier: GPL-2.0
#include <asm/barrier.h>
#include <linux/build_bug.h>
#include <linux/minmax.h>
#include <linux/prefetch.h>

#include "ring.h"

static_assert(RAIL_DEPTH + TBV_CONTROL_SLOTS <= RING_SLOTS);

void ring_init(struct ring *ring)
{
	*ring = (struct ring){};
	INIT_LIST_HEAD(&ring->empty);
}

void ring_post(struct ring *ring, struct tbv_frame *const *frames, unsigned int count)
{
	u32 at = ring->posted;

	for (unsigned int i = 0; i < count; i++, at++) {
		ring->sent[at % RING_SLOTS] = frames[i];
		ring->slots[at % RING_SLOTS].data = frames[i]->data;
		ring->slots[at % RING_SLOTS].length = frames[i]->length;
	}
	/* Pairs with the load in ring_receive(). */
	smp_store_release(&ring->posted, at);
}

unsigned int ring_reap(struct ring *ring, struct tbv_frame *frames[CHUNK])
{
	u32 received = __atomic_load_n(&ring->received, __ATOMIC_ACQUIRE);
	unsigned int count = min_t(u32, received - ring->reaped, CHUNK);

	for (unsigned int i = 0; i < count; i++, ring->reaped++) {
		frames[i] = ring->sent[ring->reaped % RING_SLOTS];
		frames[i]->data = ring->slots[ring->reaped % RING_SLOTS].data;
	}
	return count;
}

/* The newest is used first, so that no more buffers circulate than the traffic needs. */
void ring_refill(struct ring *ring, struct tbv_frame *const *frames, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++)
		list_add(&frames[i]->node, &ring->empty);
}

unsigned int ring_receive(struct ring *ring, struct tbv_frame *frames[CHUNK])
{
	u32 posted = __atomic_load_n(&ring->posted, __ATOMIC_ACQUIRE), at = ring->received;
	unsigned int count = 0;

	for (; at != posted && count < CHUNK && !list_empty(&ring->empty); at++) {
		struct tbv_frame *frame = list_first_entry(&ring->empty, struct tbv_frame, node);
		struct ring_slot *slot = &ring->slots[at % RING_SLOTS];
		u8 *spare = frame->data;

		list_del(&frame->node);
		frame->data = slot->data;
		frame->length = slot->length;
		slot->data = spare;
		frames[count++] = frame;
		/* As tbv_rings_reap() does. */
		prefetch(frame->data);
	}
	if (count) {
		/* Pairs with the load in ring_reap(). */
		smp_store_release(&ring->received, at);
	}
	return count;
}
