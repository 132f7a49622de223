// SPDX-License-Identifier: GPL-2.0
#include <sys/eventfd.h>

#include "irq.h"
#include "loop.h"

#define THROTTLE_UNIT_NS 256
#define RECHECK_DELAY_NS 250000

static void set_status(struct irq *irq, uint32_t mask)
{
	irq->due |= mask & ~irq->status & irq->enabled;
	irq->status |= mask;
	irq->recheck &= ~mask;
}

void irq_completed(struct irq *irq, unsigned int bit)
{
	set_status(irq, BIT(bit));
	irq->untold |= BIT(bit);
}

/*
 * The write that clears a bit can sit in the socket while the guest reaps its ring and the model
 * completes one more descriptor. Clearing would then lose an interrupt that no fault accounts for,
 * so the bit is set again shortly. A driver that masks the ring is spared that: masking reads a
 * register, which flushes the write, before it reaps.
 */
void irq_clear_status(struct irq *irq, uint32_t mask)
{
	uint32_t raced = mask & irq->status & irq->enabled & irq->untold;

	if (raced && !irq->recheck)
		irq->recheck_at_ns = loop_now_ns() + RECHECK_DELAY_NS;
	irq->recheck |= raced;
	irq->status &= ~mask;
	irq->due &= ~mask;
}

void irq_set_enabled(struct irq *irq, uint32_t enabled)
{
	irq->due = (irq->due | (irq->status & ~irq->enabled)) & enabled;
	irq->recheck &= enabled;
	irq->enabled = enabled;
}

unsigned int irq_vector(const struct irq *irq, unsigned int bit)
{
	return (irq->vector_words[bit / 8] >> (bit % 8 * 4)) % IRQ_VECTORS;
}

uint32_t irq_throttle_ns(const struct irq *irq, unsigned int bit)
{
	return bits(irq->throttles[irq_vector(irq, bit)], 15, 0) * THROTTLE_UNIT_NS;
}

static void run_recheck(struct irq *irq, uint64_t now_ns)
{
	if (now_ns >= irq->recheck_at_ns)
		set_status(irq, irq->recheck);
	else
		loop_wake_at(irq->recheck_at_ns);
}

static bool pass_throttle(struct irq *irq, unsigned int bit, uint64_t now_ns)
{
	uint64_t *last_ns = &irq->last_ns[irq_vector(irq, bit)];
	uint64_t allowed_ns = *last_ns + irq_throttle_ns(irq, bit);

	if (now_ns < allowed_ns) {
		loop_wake_at(allowed_ns);
		return false;
	}
	*last_ns = now_ns;
	return true;
}

void irq_run(struct irq *irq, const int *eventfds, struct controller_faults *faults,
	     uint32_t control, struct irq_counts *counts)
{
	uint64_t now_ns;

	if (!irq->due && !irq->recheck)
		return;
	now_ns = loop_now_ns();
	if (irq->recheck)
		run_recheck(irq, now_ns);
	for (uint32_t due = irq->due; due; due &= due - 1) {
		unsigned int bit = __builtin_ctz(due);
		int eventfd = eventfds[irq_vector(irq, bit)];

		if (eventfd < 0 || !pass_throttle(irq, bit, now_ns))
			continue;
		irq->due &= ~BIT(bit);
		irq->untold &= ~BIT(bit);
		if (irq->auto_clear)
			irq->status &= ~BIT(bit);
		if (faults_strike(control & BIT(bit) ? &faults->lose_control_irq :
						       &faults->lose_irq)) {
			/* With the status gone too, unmasking does not bring it back. */
			irq->status &= ~BIT(bit);
			counts->lost[bit]++;
		} else {
			eventfd_write(eventfd, 1);
			counts->raised[bit]++;
		}
	}
}
