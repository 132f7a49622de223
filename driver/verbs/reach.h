/* SPDX-License-Identifier: GPL-2.0 */
/* No peer forwards RDMA, so an address must be the very peer's that its MAC address leads to. */
#ifndef TBV_VERBS_REACH_H
#define TBV_VERBS_REACH_H

#include "ah.h"

/* False if the destination is another host than that. No peer's lock may be held. */
bool tbv_address_reachable(const struct tbv_address *address, const struct ib_gid_attr *source,
			   bool may_sleep);

#endif
