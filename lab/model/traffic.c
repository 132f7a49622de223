// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "cable.h"

/* How far a paced ring may catch up after the model has waited for a CPU. */
#define MAX_CATCH_UP_NS 8000000

static struct ring *find_receiver(const struct controller *from, int ring)
{
	struct controller *to = from->peer;
	int hop = router_next_hop(&from->router, ADAPTER_HOST, ring, ADAPTER_LANE_0);
	int receiver = router_next_hop(&to->router, ADAPTER_LANE_0, hop, ADAPTER_HOST);

	return from->cable->link.up && receiver > CONTROL_RING ? &to->nhi.rx[receiver] : NULL;
}

/* Credits travel back on the path of the transmit ring that the receiver names. */
static bool grants_credits(const struct controller *to, const struct ring *rx)
{
	int credit_ring = (int)bits(rx->options, 22, 12);

	return (rx->options & RING_E2E) &&
	       router_next_hop(&to->router, ADAPTER_HOST, credit_ring, ADAPTER_LANE_0) > 0;
}

static bool must_wait_for_buffer(const struct controller *to, struct ring *tx,
				 const struct ring *rx, const struct descriptor *buffer)
{
	if (tx->options & RING_E2E)
		return !buffer || !grants_credits(to, rx);
	if (buffer || !rx || tx->starved)
		return false;
	/* The write that posts a buffer may be waiting in the other guest's socket. */
	tx->starved = true;
	loop_wake_at_once();
	return true;
}

static bool pass_rate_limit(struct ring *tx, uint64_t rate, uint32_t length)
{
	uint64_t now_ns = loop_now_ns();
	uint64_t earliest_ns = tx->paced ? now_ns - MAX_CATCH_UP_NS : now_ns;

	tx->paced = true;
	if (now_ns < tx->free_at_ns) {
		loop_wake_at(tx->free_at_ns);
		return false;
	}
	if (tx->free_at_ns < earliest_ns)
		tx->free_at_ns = earliest_ns;
	tx->free_at_ns += 8 * NS_PER_SECOND * length / rate;
	return true;
}

/* Returns false if the buffer cannot take the frame. */
static bool deliver(struct controller *from, struct ring *rx, struct descriptor *buffer,
		    struct frame frame)
{
	struct traffic_counts *counts = &from->traffic_counts;
	uint32_t size = ring_buffer_size(rx);
	uint8_t *memory = dma_at(&from->peer->dma, buffer->address, size);
	uint32_t flags = 0;

	if (!memory || !frame.data) {
		counts->bad_dma++;
		return false;
	}
	if (!ring_accepts_marks(rx, &frame)) {
		counts->bad_mark++;
		return false;
	}
	if (frame.length > size) {
		frame.length = size;
		flags |= DESCRIPTOR_OVERRUN;
	}
	memcpy(memory, frame.data, frame.length);
	if (faults_strike(&from->faults, CHANCE_CORRUPT)) {
		faults_damage(&from->faults, memory, frame.length);
		flags |= DESCRIPTOR_CRC_ERROR;
		counts->corrupted++;
	}
	nhi_complete(&from->peer->nhi, rx, buffer, ring_received_word(buffer, &frame) | flags);
	counts->delivered_bytes += frame.length;
	return true;
}

static void carry(struct controller *from, struct ring *rx, struct descriptor *buffer,
		  const struct frame *frame)
{
	struct traffic_counts *counts = &from->traffic_counts;

	counts->sent++;
	counts->sent_bytes += frame->length;
	if (!from->cable->link.up)
		counts->lost_at_unplug++;
	else if (!rx)
		counts->no_path++;
	else if (faults_drop_frame(&from->faults, frame->length))
		counts->dropped++;
	else if (buffer && deliver(from, rx, buffer, *frame))
		counts->delivered++;
	else
		counts->no_buffer++;
}

static void transmit_ring(struct controller *from, int ring)
{
	struct ring *rx = find_receiver(from, ring);
	struct ring *tx = &from->nhi.tx[ring];
	struct descriptor *descriptor;

	while ((descriptor = ring_next(tx, &from->dma))) {
		struct descriptor *buffer = rx ? ring_next(rx, &from->peer->dma) : NULL;
		struct frame frame = ring_read_frame(descriptor, &from->dma);

		if (must_wait_for_buffer(from->peer, tx, rx, buffer))
			return;
		if (from->faults.rate && !pass_rate_limit(tx, from->faults.rate, frame.length))
			return;
		if (buffer)
			tx->starved = false;
		carry(from, rx, buffer, &frame);
		nhi_complete(&from->nhi, tx, descriptor, descriptor->word);
	}
	tx->starved = false;
	tx->paced = false;
}

void traffic_transmit(struct controller *from)
{
	for (unsigned int ring = CONTROL_RING + 1; ring < from->nhi.ring_count; ring++)
		if (ring_posted(&from->nhi.tx[ring]) && !nhi_tx_stuck(&from->nhi, ring))
			transmit_ring(from, (int)ring);
}
