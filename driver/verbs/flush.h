/* SPDX-License-Identifier: GPL-2.0 */
/* A failed QP is flushed in pieces. This is for those who cannot go on before the last. */
#ifndef TBV_VERBS_FLUSH_H
#define TBV_VERBS_FLUSH_H

struct tbv_verbs_qp;

/* If the QP has failed, completes every request that it holds. Sleeps. */
void tbv_flush_finish(struct tbv_verbs_qp *qp);

#endif
