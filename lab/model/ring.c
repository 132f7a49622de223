// SPDX-License-Identifier: GPL-2.0
#include "ring.h"

/* The most that a frame's first packet carries. */
#define PACKET_PAYLOAD 252

static unsigned int ring_size(const struct ring *ring)
{
	return bits(ring->sizes, 15, 0);
}

static uint32_t length_field(uint32_t field)
{
	return field ? field : FRAME_MAX;
}

void ring_set_options(struct ring *ring, uint32_t options)
{
	ring->options = options;
	if (options & RING_ENABLE)
		return;
	if (ring->stalled)
		ring->abandoned += ring_posted(ring);
	ring->driver_index = 0;
	ring->index = 0;
	ring->stopping = false;
	ring->halted = false;
	ring->faulted = false;
	ring->stalled = false;
	ring->starved = false;
	ring->paced = false;
}

bool ring_running(const struct ring *ring)
{
	return (ring->options & RING_ENABLE) && !ring->stopping && !ring->halted;
}

unsigned int ring_posted(const struct ring *ring)
{
	unsigned int size = ring_size(ring);

	if (ring->driver_index == ring->index || ring->driver_index >= size || ring->index >= size)
		return 0;
	return (ring->driver_index + size - ring->index) % size;
}

struct descriptor *ring_next(struct ring *ring, struct dma *dma)
{
	uint64_t address = ring->address + ring->index * sizeof(struct descriptor);
	struct descriptor *descriptor;
	uint32_t word;

	if (!ring_posted(ring) || !ring_running(ring) || address % sizeof(*descriptor))
		return NULL;
	descriptor = dma_at(dma, address, sizeof(*descriptor));
	if (!descriptor && !ring->faulted)
		dma_count_fault(dma, address);
	ring->faulted = !descriptor;
	if (!descriptor)
		return NULL;
	word = __atomic_load_n(&descriptor->word, __ATOMIC_ACQUIRE);
	if ((word & (DESCRIPTOR_POSTED | DESCRIPTOR_DONE)) != DESCRIPTOR_POSTED)
		return NULL;
	return descriptor;
}

uint32_t ring_frame_length(const struct descriptor *descriptor)
{
	return length_field(bits(__atomic_load_n(&descriptor->word, __ATOMIC_RELAXED), 11, 0));
}

struct frame ring_read_frame(const struct descriptor *descriptor, struct dma *dma, uint8_t *data)
{
	uint32_t word = __atomic_load_n(&descriptor->word, __ATOMIC_RELAXED);
	uint32_t length = length_field(bits(word, 11, 0));

	return (struct frame){
		.data = dma_read(dma, descriptor->address, data, length) ? data : NULL,
		.length = length,
		.sof = bits(word, 19, 16),
		.eof = bits(word, 15, 12),
	};
}

bool ring_accepts_marks(const struct ring *ring, const struct frame *frame)
{
	uint32_t starts = bits(ring->masks, 31, 16);
	uint32_t ends = bits(ring->masks, 15, 0);

	if (ring->options & RING_RAW)
		return true;
	if (!(ends & BIT(frame->eof)))
		return false;
	/* A lone packet has only an end mark. A start mark that also ends a frame cuts it short. */
	return frame->length <= PACKET_PAYLOAD || (starts & ~ends & BIT(frame->sof));
}

uint32_t ring_buffer_size(const struct ring *ring)
{
	return length_field(bits(ring->sizes, 27, 16));
}

void ring_complete(struct ring *ring, struct descriptor *descriptor, uint32_t word)
{
	__atomic_store_n(&descriptor->word, word | DESCRIPTOR_DONE, __ATOMIC_RELEASE);
	if (++ring->index == ring_size(ring))
		ring->index = 0;
	ring->used = true;
}

uint32_t ring_received_word(const struct descriptor *descriptor, const struct frame *frame)
{
	return (descriptor->word & DESCRIPTOR_INTERRUPT) | (uint32_t)frame->sof << 16 |
	       (uint32_t)frame->eof << 12 | frame->length % FRAME_MAX;
}
