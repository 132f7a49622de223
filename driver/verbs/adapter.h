/* SPDX-License-Identifier: GPL-2.0 */
/* What stands behind an RDMA device. It outlives the device, which may have to be replaced. */
#ifndef TBV_VERBS_ADAPTER_H
#define TBV_VERBS_ADAPTER_H

#include <rdma/ib_verbs.h>

#include "transport.h"

struct tbv_adapter;

struct tbv_adapter_type {
	const char *name; /* a pattern with %d */
	const char *description;
	const struct ib_device_ops *const *ops; /* beyond those that all have; ends with NULL */
	u32 port_flags; /* RDMA_CORE_CAP_* */
	u32 max_message;
	u32 max_sges;

	/* Under RCU. NULL while there is none. */
	struct net_device *(*netdev)(struct tbv_adapter *adapter);
	u32 (*speed_mbps)(struct tbv_adapter *adapter);

	/* NULL if the device has no such QP. */
	const struct tbv_transport *(*transport)(enum ib_qp_type type, bool user);

	/* Fails every program's QPs, and delivers their events. */
	void (*fail_users)(struct tbv_adapter *adapter);
};

struct tbv_adapter {
	const struct tbv_adapter_type *type;
	/* Holds a reference. Only adding, removing and the replacement use it, never at once. */
	struct ib_device *registered;
	struct delayed_work replacement;
};

struct tbv_verbs_device {
	struct ib_device ib;
	struct tbv_adapter *adapter;
	struct list_head followed; /* this and the next are port.c's */
	enum ib_port_state announced;
};

static inline struct tbv_verbs_device *to_verbs_device(struct ib_device *device)
{
	return container_of(device, struct tbv_verbs_device, ib);
}

static inline struct tbv_adapter *tbv_adapter_of(struct ib_device *device)
{
	return to_verbs_device(device)->adapter;
}

int tbv_adapters_init(void);
void tbv_adapters_exit(void);

int tbv_adapter_add(struct tbv_adapter *adapter, const struct tbv_adapter_type *type);

/* Afterwards, none of its QPs is left. */
void tbv_adapter_remove(struct tbv_adapter *adapter);

#endif
