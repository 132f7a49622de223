/* SPDX-License-Identifier: GPL-2.0 */
/* The receives of a QP. */
#ifndef TBV_VERBS_RECV_H
#define TBV_VERBS_RECV_H

#include "recv_queue.h"

struct tbv_verbs_qp;

/* Under the receive queue's lock. */
struct tbv_recv_flush {
	bool active;
	unsigned long delay; /* jiffies */
	struct delayed_work work;
};

void tbv_recv_init_flush(struct tbv_verbs_qp *qp);

/* Flushes the receives, in pieces, and later ones until the next reset. Interrupts are off. */
void tbv_recv_start_flushing(struct tbv_verbs_qp *qp);

/* If that has begun, flushes the receives that the queue has now. Sleeps. */
void tbv_recv_finish_flushing(struct tbv_verbs_qp *qp);

/* Empties the queue with no completions. Interrupts are off. */
void tbv_recv_discard(struct tbv_verbs_qp *qp);

#endif
