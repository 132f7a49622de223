/* SPDX-License-Identifier: GPL-2.0 */
/* The send queue. Both calls need the QP's locks. */
#ifndef TBV_VERBS_SEND_H
#define TBV_VERBS_SEND_H

#include "qp.h"

/* The next_slot of a transport whose requests wait in the engine's send queue. */
struct tbv_send *tbv_send_next_slot(struct tbv_verbs_qp *qp);

/*
 * Takes what a program has added to its queue. The QP is in RTS or a later state. -EOPNOTSUPP: a
 * request that the transport cannot carry was skipped, with all that followed it.
 */
int tbv_send_doorbell(struct tbv_verbs_qp *qp);

/* Empties a program's queue with no completions. The engine holds none of its requests. */
void tbv_send_discard(struct tbv_verbs_qp *qp);

#endif
