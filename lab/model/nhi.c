// SPDX-License-Identifier: GPL-2.0
#include "nhi.h"

#define REG_TX_RINGS 0x00000
#define REG_RX_RINGS 0x08000
#define REG_TX_OPTIONS 0x19800
#define REG_RX_OPTIONS 0x29800
#define REG_STATUS 0x37800
#define REG_STATUS_CLEAR 0x37808
#define REG_ENABLE 0x38200
#define REG_ENABLE_CLEAR 0x38208
#define REG_THROTTLES 0x38c00
#define REG_VECTORS 0x38c40
#define REG_CAPABILITIES 0x39640
#define REG_MISC 0x39864

#define MISC_AUTO_CLEAR BIT(2)
#define MISC_KEEP_STATUS BIT(17)

#define RING_STRIDE 16
#define OPTIONS_STRIDE 32

/* A ring's registers, from both of its blocks. */
enum ring_register {
	RING_ADDRESS_LOW = 0,
	RING_ADDRESS_HIGH = 4,
	RING_INDICES = 8,
	RING_SIZES = 12,
	RING_OPTIONS = RING_STRIDE,
	RING_MASKS = RING_STRIDE + 4,
};

void nhi_init(struct nhi *nhi, unsigned int ring_count, struct controller_faults *faults)
{
	*nhi = (struct nhi){ .ring_count = ring_count, .faults = faults };
	nhi_reset(nhi);
}

void nhi_reset(struct nhi *nhi)
{
	for (unsigned int i = 0; i < nhi->ring_count; i++) {
		nhi->tx[i] = (struct ring){ .status_bit = i };
		nhi->rx[i] = (struct ring){ .status_bit = nhi->ring_count + i };
	}
	nhi->irq = (struct irq){ 0 };
	nhi->misc = 0;
	nhi->faults->stalled_rings = 0;
}

static bool is_tx(const struct nhi *nhi, const struct ring *ring)
{
	return ring->status_bit < nhi->ring_count;
}

static struct ring *find_ring(struct nhi *nhi, uint32_t offset, uint32_t *ring_register)
{
	const struct {
		struct ring *rings;
		uint32_t base, stride, first_register;
	} blocks[] = {
		{ nhi->tx, REG_TX_RINGS, RING_STRIDE, RING_ADDRESS_LOW },
		{ nhi->rx, REG_RX_RINGS, RING_STRIDE, RING_ADDRESS_LOW },
		{ nhi->tx, REG_TX_OPTIONS, OPTIONS_STRIDE, RING_OPTIONS },
		{ nhi->rx, REG_RX_OPTIONS, OPTIONS_STRIDE, RING_OPTIONS },
	};

	for (size_t i = 0; i < ARRAY_SIZE(blocks); i++) {
		uint32_t within = offset - blocks[i].base;

		if (within < nhi->ring_count * blocks[i].stride) {
			*ring_register = blocks[i].first_register + within % blocks[i].stride;
			return &blocks[i].rings[within / blocks[i].stride];
		}
	}
	return NULL;
}

static uint32_t read_ring(const struct nhi *nhi, const struct ring *ring, uint32_t ring_register)
{
	switch (ring_register) {
	case RING_ADDRESS_LOW:
		return (uint32_t)ring->address;
	case RING_ADDRESS_HIGH:
		return ring->address >> 32;
	case RING_INDICES:
		if (is_tx(nhi, ring))
			return (uint32_t)ring->driver_index << 16 | ring->index;
		return (uint32_t)ring->index << 16 | ring->driver_index;
	case RING_SIZES:
		return ring->sizes;
	case RING_OPTIONS:
		return ring->options;
	case RING_MASKS:
		return ring->masks;
	default:
		return 0;
	}
}

static void write_options(struct nhi *nhi, struct ring *ring, uint32_t options)
{
	bool is_data_tx = is_tx(nhi, ring) && ring != &nhi->tx[CONTROL_RING];

	if (options & ~ring->options & RING_ENABLE) {
		nhi->counts.starts[ring->status_bit]++;
		if (is_data_tx && ring->used && nhi->faults->hang_on_restart)
			ring->hung_by_restart = true;
	}
	ring_set_options(ring, options);
}

static void write_ring(struct nhi *nhi, struct ring *ring, uint32_t ring_register, uint32_t value)
{
	switch (ring_register) {
	case RING_ADDRESS_LOW:
		ring->address = (ring->address & ~(uint64_t)UINT32_MAX) | value;
		break;
	case RING_ADDRESS_HIGH:
		ring->address = (uint64_t)value << 32 | (uint32_t)ring->address;
		break;
	case RING_INDICES:
		ring->driver_index = is_tx(nhi, ring) ? bits(value, 31, 16) : bits(value, 15, 0);
		break;
	case RING_SIZES:
		ring->sizes = value;
		break;
	case RING_OPTIONS:
		write_options(nhi, ring, value);
		break;
	case RING_MASKS:
		ring->masks = value;
		break;
	default:
		break;
	}
}

/*
 * The driver frees a ring's memory without flushing the write that stops it, and that write can sit
 * in the socket far longer than on a bus. It takes the ring's vector away first, and does flush
 * that, so DMA ends here.
 */
static void write_vectors(struct nhi *nhi, unsigned int word, uint32_t value)
{
	uint32_t before = nhi->irq.vector_words[word];

	nhi->irq.vector_words[word] = value;
	for (unsigned int i = 0; i < 8 && word * 8 + i < 2 * nhi->ring_count; i++) {
		unsigned int bit = word * 8 + i;
		struct ring *ring =
			&(bit < nhi->ring_count ? nhi->tx : nhi->rx)[bit % nhi->ring_count];

		if (bits(value, 4 * i + 3, 4 * i))
			ring->stopping = false;
		else if (bits(before, 4 * i + 3, 4 * i))
			ring->stopping = ring->options & RING_ENABLE;
	}
}

static void write_misc(struct nhi *nhi, uint32_t value)
{
	nhi->misc = value;
	nhi->irq.auto_clear = value & MISC_AUTO_CLEAR;
}

static uint32_t read_status(struct nhi *nhi)
{
	uint32_t status = nhi->irq.status;

	if (!(nhi->misc & MISC_KEEP_STATUS))
		irq_clear_status(&nhi->irq, status);
	return status;
}

uint32_t nhi_read(struct nhi *nhi, uint32_t offset)
{
	uint32_t ring_register;
	struct ring *ring = find_ring(nhi, offset, &ring_register);

	nhi->counts.register_reads++;
	if (ring)
		return read_ring(nhi, ring, ring_register);
	if (offset - REG_THROTTLES < sizeof(nhi->irq.throttles))
		return nhi->irq.throttles[(offset - REG_THROTTLES) / 4];
	if (offset - REG_VECTORS < sizeof(nhi->irq.vector_words))
		return nhi->irq.vector_words[(offset - REG_VECTORS) / 4];
	switch (offset) {
	case REG_STATUS:
		return read_status(nhi);
	case REG_ENABLE:
		return nhi->irq.enabled;
	case REG_CAPABILITIES:
		return nhi->ring_count;
	case REG_MISC:
		return nhi->misc;
	default:
		return 0;
	}
}

void nhi_write(struct nhi *nhi, uint32_t offset, uint32_t value)
{
	uint32_t ring_register;
	struct ring *ring = find_ring(nhi, offset, &ring_register);

	nhi->counts.register_writes++;
	if (ring)
		write_ring(nhi, ring, ring_register, value);
	else if (offset == REG_STATUS_CLEAR)
		irq_clear_status(&nhi->irq, value);
	else if (offset == REG_ENABLE)
		irq_set_enabled(&nhi->irq, value);
	else if (offset == REG_ENABLE_CLEAR)
		irq_set_enabled(&nhi->irq, nhi->irq.enabled & ~value);
	else if (offset == REG_MISC)
		write_misc(nhi, value);
	else if (offset - REG_THROTTLES < sizeof(nhi->irq.throttles))
		nhi->irq.throttles[(offset - REG_THROTTLES) / 4] = value;
	else if (offset - REG_VECTORS < sizeof(nhi->irq.vector_words))
		write_vectors(nhi, (offset - REG_VECTORS) / 4, value);
}

void nhi_complete(struct nhi *nhi, struct ring *ring, struct descriptor *descriptor, uint32_t word)
{
	ring_complete(ring, descriptor, word);
	nhi->counts.frames[ring->status_bit]++;
	if (word & DESCRIPTOR_INTERRUPT)
		irq_completed(&nhi->irq, ring->status_bit);
}

void nhi_interrupt(struct nhi *nhi, const int *eventfds)
{
	uint32_t control = BIT(nhi->tx[CONTROL_RING].status_bit) |
			   BIT(nhi->rx[CONTROL_RING].status_bit);

	irq_run(&nhi->irq, eventfds, nhi->faults, control, &nhi->counts.interrupts);
}

void nhi_halt_data_rings(struct nhi *nhi)
{
	for (unsigned int i = CONTROL_RING + 1; i < nhi->ring_count; i++) {
		nhi->tx[i].halted = nhi->tx[i].options & RING_ENABLE;
		nhi->rx[i].halted = nhi->rx[i].options & RING_ENABLE;
	}
}

bool nhi_tx_stuck(const struct nhi *nhi, unsigned int ring)
{
	return nhi->tx[ring].hung_by_restart || nhi->tx[ring].hung_by_teardown ||
	       (nhi->faults->stalled_rings & BIT(ring));
}
