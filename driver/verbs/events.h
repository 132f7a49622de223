/* SPDX-License-Identifier: GPL-2.0 */
/* Asynchronous events. They arise under locks, so a work item delivers them. */
#ifndef TBV_VERBS_EVENTS_H
#define TBV_VERBS_EVENTS_H

#include <rdma/ib_verbs.h>

struct tbv_verbs_qp;

extern struct workqueue_struct *tbv_events_queue;

int tbv_events_init(void);
void tbv_events_exit(void);

void tbv_events_init_qp(struct tbv_verbs_qp *qp);

/* Any context. */
void tbv_events_raise(struct tbv_verbs_qp *qp, enum ib_event_type type);

/* Fails the QP soon, with a fatal event, unless it has failed by then. Any context. */
void tbv_events_fail_qp(struct tbv_verbs_qp *qp);

#endif
