/* SPDX-License-Identifier: GPL-2.0 */
/* What the devices have shown since they last agreed. */
#ifndef OBSERVE_H
#define OBSERVE_H

#include "world.h"

#define EVENT_TYPES (IBV_EVENT_WQ_FATAL + 1)

struct completion {
	struct ibv_wc wc;
	struct qp *qp;
	struct work *work;
	int cq;
};

struct observation {
	/* Sorted by work queue, since nothing orders the completions of two. */
	struct completion completions[CQS * CQ_DEPTH];
	int count;
	int events[QPS + 1][EVENT_TYPES]; /* the last row is for those of no QP */
	int notifications[CQS];
	struct ibv_qp_attr qps[QPS];
	struct ibv_srq_attr srq;
};

extern double patience; /* seconds */

/*
 * Waits until the devices are idle and agree, and have completed that request if one is
 * given. Fails with their first difference if they never do.
 */
void settle(const struct work *awaited);

/* How many completions have been compared, by type of QP, opcode and status. */
void print_completions(void);

#endif
