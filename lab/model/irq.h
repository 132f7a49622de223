/* SPDX-License-Identifier: GPL-2.0 */
/* A host interface's interrupts: status, masks, throttling and loss. */
#ifndef MODEL_IRQ_H
#define MODEL_IRQ_H

#include "faults.h"

#define IRQ_VECTORS 16
#define IRQ_VECTOR_WORDS 4

/* Each mask has a bit for every transmit ring, and then for every receive ring. */
struct irq {
	uint32_t status;
	uint32_t enabled;
	uint32_t due; /* "status and enabled" has risen, and no interrupt has told of it */
	uint32_t untold; /* a descriptor has completed since the last interrupt */
	uint32_t recheck; /* see irq_clear_status() */
	uint64_t recheck_at_ns;
	bool auto_clear; /* an interrupt clears its status bit */
	uint32_t vector_words[IRQ_VECTOR_WORDS];
	uint32_t throttles[IRQ_VECTORS];
	uint64_t last_ns[IRQ_VECTORS];
};

struct irq_counts {
	uint64_t raised[32];
	uint64_t lost[32];
};

void irq_completed(struct irq *irq, unsigned int bit);
void irq_clear_status(struct irq *irq, uint32_t mask);
void irq_set_enabled(struct irq *irq, uint32_t enabled);
unsigned int irq_vector(const struct irq *irq, unsigned int bit);
uint32_t irq_throttle_ns(const struct irq *irq, unsigned int bit);
/* Signals what is due and not throttled. @control has the bits of the control ring. */
void irq_run(struct irq *irq, const int *eventfds, struct controller_faults *faults,
	     uint32_t control, struct irq_counts *counts);

#endif
