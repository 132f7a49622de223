/* SPDX-License-Identifier: GPL-2.0 */
/* Address handles. */
#ifndef TBV_VERBS_AH_H
#define TBV_VERBS_AH_H

#include <rdma/ib_verbs.h>

struct tbv_address {
	union ib_gid source;
	union ib_gid destination;
	u32 flow_label;
	u8 mac[ETH_ALEN];
	u8 traffic_class;
	u8 hop_limit;
};

/* The core has checked the attributes and resolved their MAC address. */
void tbv_address_init(struct tbv_address *address, const struct rdma_ah_attr *attr);

/* Copy the address of a kernel user's handle or a program's. False if the domain has none. */
bool tbv_ah_read(struct ib_ah *ibah, const struct ib_pd *pd, struct tbv_address *address);
bool tbv_ah_find(u32 number, const struct ib_pd *pd, struct tbv_address *address);

#endif
