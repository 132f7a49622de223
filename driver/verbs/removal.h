/* SPDX-License-Identifier: GPL-2.0 */
/* What a program's QP is left with when its device is removed. */
#ifndef TBV_VERBS_REMOVAL_H
#define TBV_VERBS_REMOVAL_H

#include "qp.h"

/* Before a QP is destroyed. If its device's removal is the cause, completes all it has. Sleeps. */
void tbv_removal_flush_qp(struct tbv_verbs_qp *qp);

#endif
