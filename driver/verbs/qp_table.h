/* SPDX-License-Identifier: GPL-2.0 */
/* Queue pairs by number. */
#ifndef TBV_VERBS_QP_TABLE_H
#define TBV_VERBS_QP_TABLE_H

#include "qp.h"

/* Gives the QP its number, by which it can be found once it is published. */
int tbv_qp_table_reserve(struct tbv_verbs_qp *qp);
void tbv_qp_table_publish(struct tbv_verbs_qp *qp);

/* Waits for those who have found the QP. */
void tbv_qp_table_remove(struct tbv_verbs_qp *qp);

/* The QP, held, or NULL. Any context. */
struct tbv_verbs_qp *tbv_qp_table_get(u32 number);
void tbv_qp_table_put(struct tbv_verbs_qp *qp);

/* Fails every program's QPs, and delivers their events. */
void tbv_qp_table_fail_users(void);

#endif
