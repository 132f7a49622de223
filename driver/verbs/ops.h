/* SPDX-License-Identifier: GPL-2.0 */
/* The verbs that each file of this folder gives a device. */
#ifndef TBV_VERBS_OPS_H
#define TBV_VERBS_OPS_H

#include <rdma/ib_verbs.h>

extern const struct ib_device_ops tbv_abi_ops;
extern const struct ib_device_ops tbv_ah_ops;
extern const struct ib_device_ops tbv_caps_ops;
extern const struct ib_device_ops tbv_cq_ops;
extern const struct ib_device_ops tbv_kernel_mr_ops;
extern const struct ib_device_ops tbv_mr_ops;
extern const struct ib_device_ops tbv_multicast_ops;
extern const struct ib_device_ops tbv_mw_ops;
extern const struct ib_device_ops tbv_pd_ops;
extern const struct ib_device_ops tbv_port_ops;
extern const struct ib_device_ops tbv_qp_ops;
extern const struct ib_device_ops tbv_qp_state_ops;
extern const struct ib_device_ops tbv_queue_ops;
extern const struct ib_device_ops tbv_recv_ops;
extern const struct ib_device_ops tbv_send_ops;
extern const struct ib_device_ops tbv_srq_ops;
extern const struct ib_device_ops tbv_stats_ops;

/* Answers a query with what holds for every device. */
int tbv_caps_query_common(struct ib_device *device, struct ib_device_attr *attr,
			  struct ib_udata *udata);

#endif
