/* SPDX-License-Identifier: GPL-2.0 */
/* Shared receive queues. */
#ifndef TBV_VERBS_SRQ_H
#define TBV_VERBS_SRQ_H

#include "recv_queue.h"

/* False if the queue is empty. Any context. */
bool tbv_srq_take(struct ib_srq *ibsrq, struct tbv_recv *recv);

struct tbv_recv_queue *tbv_srq_queue(struct ib_srq *ibsrq);

#endif
