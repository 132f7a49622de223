// SPDX-License-Identifier: GPL-2.0
/*
 * The core takes a ring's lock and writes a register for each frame that is posted, and takes the
 * lock again to reap it. This file does a whole batch for one hold of that lock, and leaves the
 * ring as the core's calls would have. Nothing else in the module knows what a ring holds.
 */
#include <asm/barrier.h>
#include <asm/byteorder.h>
#include <linux/bitfield.h>
#include <linux/errno.h>

#include "descriptors.h"

/* The controller's format. The core keeps its own definition private. */
struct descriptor {
	__le64 address;
	__le32 control;
	__le32 reserved;
};

#define CONTROL_LENGTH GENMASK(11, 0)
#define CONTROL_EOF GENMASK(15, 12)
#define CONTROL_SOF GENMASK(19, 16)
#define CONTROL_FLAGS GENMASK(31, 20)

static struct descriptor *descriptor_at(const struct tb_ring *ring, int index)
{
	return (struct descriptor *)ring->descriptors + index;
}

static int next_index(const struct tb_ring *ring, int index)
{
	return index + 1 == ring->size ? 0 : index + 1;
}

static u32 read_control(const struct tb_ring *ring, int index)
{
	return le32_to_cpu(READ_ONCE(descriptor_at(ring, index)->control));
}

static bool completed(u32 control)
{
	return FIELD_GET(CONTROL_FLAGS, control) & RING_DESC_COMPLETED;
}

static u32 control_to_post(const struct tb_ring *ring, const struct ring_frame *frame)
{
	u32 control = FIELD_PREP(CONTROL_FLAGS, RING_DESC_POSTED | RING_DESC_INTERRUPT);

	if (!ring->is_tx)
		return control;
	return control | FIELD_PREP(CONTROL_LENGTH, (u32)frame->size) |
	       FIELD_PREP(CONTROL_EOF, (u32)frame->eof) | FIELD_PREP(CONTROL_SOF, (u32)frame->sof);
}

static bool describes(const struct tb_ring *ring, int index, const struct ring_frame *frame)
{
	const struct descriptor *descriptor = descriptor_at(ring, index);
	bool cleared = !READ_ONCE(descriptor->reserved);
	u32 control;

	if (le64_to_cpu(descriptor->address) != frame->buffer_phy)
		return false;
	/* The controller may be completing it, and then the other words are its own. */
	dma_rmb();
	control = read_control(ring, index);
	if (completed(control))
		return true;
	/* The core leaves an earlier frame's length and marks in a receive descriptor. */
	if (!ring->is_tx)
		control &= CONTROL_FLAGS;
	return cleared && control == control_to_post(ring, frame);
}

static int compare(const struct tb_ring *ring)
{
	struct ring_frame *frame;
	int index;

	if (!list_empty(&ring->queue) || ring->tail < 0 || ring->tail >= ring->size)
		return -EOPNOTSUPP;
	index = ring->tail;
	list_for_each_entry(frame, &ring->in_flight, list) {
		if (!describes(ring, index, frame))
			return -EOPNOTSUPP;
		index = next_index(ring, index);
	}
	if (index != ring->head)
		return -EOPNOTSUPP;
	/* The first descriptor alone does not show how far apart they are. */
	return list_empty(&ring->in_flight) || ring->head == 1 ? -EAGAIN : 0;
}

int tbv_descriptors_check(struct tb_ring *ring)
{
	unsigned long flags;
	int err;

	spin_lock_irqsave(&ring->lock, flags);
	err = compare(ring);
	spin_unlock_irqrestore(&ring->lock, flags);
	return err;
}

/* A full ring leaves one descriptor unused. */
static size_t room(const struct tb_ring *ring)
{
	return ring->tail - ring->head - 1 + (ring->tail > ring->head ? 0 : ring->size);
}

void tbv_descriptors_write(struct tb_ring *ring, struct list_head *frames)
{
	size_t count = list_count_nodes(frames);
	unsigned long flags;

	spin_lock_irqsave(&ring->lock, flags);
	if (!ring->running || !list_empty(&ring->queue) || count > room(ring))
		count = 0;
	for (; count > 1; count--) {
		struct ring_frame *frame = list_first_entry(frames, struct ring_frame, list);
		struct descriptor *descriptor = descriptor_at(ring, ring->head);

		descriptor->address = cpu_to_le64(frame->buffer_phy);
		descriptor->reserved = 0;
		/* A controller that reads ahead must not find it posted with an old address. */
		dma_wmb();
		WRITE_ONCE(descriptor->control, cpu_to_le32(control_to_post(ring, frame)));
		list_move_tail(&frame->list, &ring->in_flight);
		WRITE_ONCE(ring->head, next_index(ring, ring->head));
	}
	spin_unlock_irqrestore(&ring->lock, flags);
}

bool tbv_descriptors_done(const struct tb_ring *ring)
{
	int tail = READ_ONCE(ring->tail);

	return tail != READ_ONCE(ring->head) && completed(read_control(ring, tail));
}

void tbv_descriptors_reap(struct tb_ring *ring, struct list_head *frames, unsigned int most)
{
	unsigned long flags;

	spin_lock_irqsave(&ring->lock, flags);
	for (; most && ring->running && ring->tail != ring->head; most--) {
		u32 control = read_control(ring, ring->tail);
		struct ring_frame *frame;

		if (!completed(control))
			break;
		frame = list_first_entry(&ring->in_flight, struct ring_frame, list);
		if (!ring->is_tx) {
			frame->size = FIELD_GET(CONTROL_LENGTH, control);
			frame->eof = FIELD_GET(CONTROL_EOF, control);
			frame->sof = FIELD_GET(CONTROL_SOF, control);
			frame->flags = FIELD_GET(CONTROL_FLAGS, control);
		}
		list_move_tail(&frame->list, frames);
		WRITE_ONCE(ring->tail, next_index(ring, ring->tail));
	}
	spin_unlock_irqrestore(&ring->lock, flags);
}
