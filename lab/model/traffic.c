// SPDX-License-Identifier: GPL-2.0
#include "cable.h"

/* How far a paced ring may catch up after the model has waited for a CPU. */
#define MAX_CATCH_UP_NS 8000000

/* The cable that a ring's path leads to, or last led to. */
static struct cable_end *find_exit(const struct controller *controller, unsigned int ring)
{
	const struct router *router = &controller->router;
	struct path path = router_path(router, router_host_adapter(router), ring);
	struct cable_end *end = controller_end_at(controller, path.out_adapter);

	return end ? end : controller->ends[0];
}

/* The hop ID of a transmit ring on the cable, or -1. */
static int cable_hop(const struct cable_end *from, int ring)
{
	const struct router *router = &from->controller->router;

	return router_next_hop(router, router_host_adapter(router), ring, from->adapter);
}

static struct ring *find_receiver(const struct cable_end *from, int ring)
{
	struct controller *to = from->peer->controller;
	int receiver = router_next_hop(&to->router, from->peer->adapter, cable_hop(from, ring),
				       router_host_adapter(&to->router));

	return from->cable->link.up && receiver > CONTROL_RING ? &to->nhi.rx[receiver] : NULL;
}

static struct descriptor *find_buffer(struct controller *to, struct ring *rx)
{
	return rx && !pci_suspended(&to->pci) ? ring_next(rx, &to->dma) : NULL;
}

/* Credits travel back on the path of the transmit ring that the receiver names. */
static bool grants_credits(const struct cable_end *to, const struct ring *rx)
{
	return (rx->options & RING_E2E) && cable_hop(to, (int)bits(rx->options, 22, 12)) > 0;
}

static bool must_wait_for_path(struct cable_end *from, struct ring *tx, const struct ring *rx)
{
	bool stalled = from->cable->link.up && !rx;

	from->traffic_counts.stalls += stalled && !tx->stalled;
	tx->stalled = stalled;
	return stalled;
}

static bool must_wait_for_buffer(const struct cable_end *to, struct ring *tx, const struct ring *rx,
				 const struct descriptor *buffer)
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

/* Returns the descriptor's error flags. */
static uint32_t spoil(struct cable_end *from, struct frame *frame, uint32_t buffer_size)
{
	uint32_t length = faults_truncate(&from->faults, frame->length);
	uint32_t flags = length > buffer_size ? DESCRIPTOR_OVERRUN : 0;

	from->traffic_counts.truncated += length < frame->length;
	frame->length = flags ? buffer_size : length;
	if (faults_strike(&from->faults.corrupt)) {
		faults_damage(&from->faults, frame->data, frame->length);
		flags |= DESCRIPTOR_CRC_ERROR;
		from->traffic_counts.corrupted++;
	}
	return flags;
}

/* Returns false if the buffer cannot take the frame. */
static bool deliver(struct cable_end *from, struct ring *rx, struct descriptor *buffer,
		    struct frame frame)
{
	struct traffic_counts *counts = &from->traffic_counts;
	struct controller *to = from->peer->controller;
	uint32_t size = ring_buffer_size(rx);
	uint64_t address = buffer->address;
	uint32_t flags;

	/* The peer chooses a frame's length, so all of the buffer must be there. */
	if (!frame.data || !dma_check(&to->dma, address, size, DMA_WRITE)) {
		counts->bad_dma++;
		return false;
	}
	if (!ring_accepts_marks(rx, &frame)) {
		counts->bad_mark++;
		return false;
	}
	flags = spoil(from, &frame, size);
	dma_write(&to->dma, address, frame.data, frame.length);
	nhi_complete(&to->nhi, rx, buffer, ring_received_word(buffer, &frame) | flags);
	counts->delivered_bytes += frame.length;
	return true;
}

static void carry(struct cable_end *from, struct ring *rx, struct descriptor *buffer,
		  const struct frame *frame)
{
	struct traffic_counts *counts = &from->traffic_counts;

	counts->sent++;
	counts->sent_bytes += frame->length;
	if (!from->cable->link.up)
		counts->lost_at_unplug++;
	else if (faults_drop_frame(&from->faults, frame->length))
		counts->dropped++;
	else if (buffer && deliver(from, rx, buffer, *frame))
		counts->delivered++;
	else
		counts->no_buffer++;
}

static void transmit_ring(struct cable_end *from, int ring)
{
	struct controller *controller = from->controller;
	struct ring *rx = find_receiver(from, ring);
	struct ring *tx = &controller->nhi.tx[ring];
	uint64_t rate = from->faults.rate;
	struct descriptor *descriptor;
	uint8_t data[FRAME_MAX];

	while ((descriptor = ring_next(tx, &controller->dma))) {
		struct descriptor *buffer = find_buffer(from->peer->controller, rx);
		struct frame frame;

		if (must_wait_for_path(from, tx, rx) ||
		    must_wait_for_buffer(from->peer, tx, rx, buffer))
			return;
		if (rate && !pass_rate_limit(tx, rate, ring_frame_length(descriptor)))
			return;
		if (buffer)
			tx->starved = false;
		frame = ring_read_frame(descriptor, &controller->dma, data);
		carry(from, rx, buffer, &frame);
		nhi_complete(&controller->nhi, tx, descriptor, descriptor->word);
	}
	tx->starved = false;
	tx->paced = false;
}

static void count_abandoned(struct cable_end *from, struct ring *tx)
{
	from->traffic_counts.sent += tx->abandoned;
	from->traffic_counts.no_path += tx->abandoned;
	tx->abandoned = 0;
}

void traffic_transmit(struct controller *controller)
{
	for (unsigned int ring = CONTROL_RING + 1; ring < controller->nhi.ring_count; ring++) {
		struct ring *tx = &controller->nhi.tx[ring];

		if (tx->abandoned)
			count_abandoned(find_exit(controller, ring), tx);
		if (ring_posted(tx) && !nhi_tx_stuck(&controller->nhi, ring))
			transmit_ring(find_exit(controller, ring), (int)ring);
	}
}
