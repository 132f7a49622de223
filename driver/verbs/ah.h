/* SPDX-License-Identifier: GPL-2.0 */
/* Address handles. */
#ifndef TBV_VERBS_AH_H
#define TBV_VERBS_AH_H

#include <rdma/ib_verbs.h>

struct tbv_request;
struct tbv_verbs_qp;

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

/* Copies the address of the handle that a UD request names. False if the QP's domain has none. */
bool tbv_ah_find(const struct tbv_verbs_qp *qp, const struct tbv_request *request,
		 struct tbv_address *address);

#endif
