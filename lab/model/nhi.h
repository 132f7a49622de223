/* SPDX-License-Identifier: GPL-2.0 */
/* The host interface: the registers of BAR 0, and the rings behind them. */
#ifndef MODEL_NHI_H
#define MODEL_NHI_H

#include "irq.h"
#include "ring.h"

#define NHI_BAR_SIZE 0x40000
#define NHI_MAX_RINGS 12
#define CONTROL_RING 0

/* Indexed by a ring's status bit. A reset leaves them alone. */
struct nhi_counts {
	struct irq_counts interrupts;
	uint64_t frames[2 * NHI_MAX_RINGS];
	uint64_t starts[2 * NHI_MAX_RINGS];
	uint64_t register_reads;
	uint64_t register_writes;
};

struct nhi {
	unsigned int ring_count; /* in each direction, with the control ring */
	struct ring tx[NHI_MAX_RINGS];
	struct ring rx[NHI_MAX_RINGS];
	struct irq irq;
	uint32_t misc;
	struct controller_faults *faults;
	struct nhi_counts counts;
};

void nhi_init(struct nhi *nhi, unsigned int ring_count, struct controller_faults *faults);
void nhi_reset(struct nhi *nhi);
uint32_t nhi_read(struct nhi *nhi, uint32_t offset);
void nhi_write(struct nhi *nhi, uint32_t offset, uint32_t value);
void nhi_complete(struct nhi *nhi, struct ring *ring, struct descriptor *descriptor, uint32_t word);
void nhi_interrupt(struct nhi *nhi, const int *eventfds);
/* The running data rings carry nothing more until the driver stops and starts them. */
void nhi_halt_data_rings(struct nhi *nhi);
bool nhi_tx_stuck(const struct nhi *nhi, unsigned int ring);

#endif
