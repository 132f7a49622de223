/* SPDX-License-Identifier: GPL-2.0 */
/* This host's members of multicast groups. */
#ifndef TBV_VERBS_MULTICAST_H
#define TBV_VERBS_MULTICAST_H

#include "ud.h"

/* Any context. */
bool tbv_multicast_has_members(const u8 *group);

/* In softirq context, with no QP's lock held. */
void tbv_multicast_deliver(const struct tbv_ud_arrival *arrival);

void tbv_multicast_leave_all(struct tbv_verbs_qp *qp);

#endif
