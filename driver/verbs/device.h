/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The RDMA devices, as the rest of the module sees them: the native one that reaches every peer,
 * and the adapter through which a Mac gets its own.
 */
#ifndef TBV_VERBS_DEVICE_H
#define TBV_VERBS_DEVICE_H

#include <rdma/ib_verbs.h>

#include "driver/net/net.h"

struct tbv_adapter;
struct tbv_transport;

/* clang-format off */
/* Drops that belong to no peer. They are shown under the heading "device". */
#define TBV_DEVICE_COUNTERS(X) \
	X(ud_no_peer, "UD messages to an address that no peer has") \
	X(ud_no_memory, "times that a UD send had to wait for memory") \
	X(ud_wrong_host, "UD messages for a GID that this host does not have") \
	X(ud_no_qp, "UD messages for a QP or group that does not exist or is not ready") \
	X(ud_bad_qkey, "UD messages with the wrong Q_Key") \
	X(ud_no_receive, "UD messages that found no receive") \
	X(ud_malformed, "UD messages that broke the protocol") \
	X(cq_overflows, "completions that found their queue full")
/* clang-format on */

struct tbv_device_counters {
	TBV_DEVICE_COUNTERS(TBV_COUNTER_FIELD)
};

extern const struct tbv_net_ops tbv_verbs_net_ops;

/* The netdev and the peers exist before the first, and until after the second. */
int tbv_verbs_init(void);
void tbv_verbs_exit(void);

/* A netdev's carrier or a peer's speed has changed. May sleep. */
void tbv_verbs_port_changed(void);

void tbv_verbs_read_counters(struct tbv_device_counters *counters);

/* What a port's cables have carried. None of these ever falls. */
struct tbv_port_counters {
	u64 tx_bytes;
	u64 rx_bytes;
	u64 tx_frames;
	u64 rx_frames;
	u64 tx_discards; /* because the link was down or full */
	u64 rx_errors; /* frames that arrived damaged or malformed */
};

/* What differs between the native device and a Mac's. */
struct tbv_adapter_type {
	const char *name; /* a pattern with %d */
	const char *description;
	const struct ib_device_ops *ops; /* beyond those that all have */
	u32 port_flags; /* RDMA_CORE_CAP_* */
	u32 max_message;
	u32 max_sges;

	/* Under RCU. NULL while there is none. */
	struct net_device *(*netdev)(struct tbv_adapter *adapter);
	u32 (*speed_mbps)(struct tbv_adapter *adapter);

	/* May sleep. */
	void (*port_counters)(struct tbv_adapter *adapter, struct tbv_port_counters *counters);

	/* NULL if the device has no such QP. */
	const struct tbv_transport *(*transport)(enum ib_qp_type type, bool user);

	/* Fails every program's QPs, and delivers their events. */
	void (*fail_users)(struct tbv_adapter *adapter);
};

/* What stands behind an RDMA device. It outlives the device, which may have to be replaced. */
struct tbv_adapter {
	const struct tbv_adapter_type *type;
	/* Holds a reference. Only adding, removing and the replacement use it, never at once. */
	struct ib_device *registered;
	struct delayed_work replacement;
};

/* One registered device. */
struct tbv_verbs_device {
	struct ib_device ib;
	struct tbv_adapter *adapter;
	struct list_head followed; /* port.c's lock covers these two */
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

int tbv_adapter_add(struct tbv_adapter *adapter, const struct tbv_adapter_type *type);

/* Afterwards, none of its QPs is left. */
void tbv_adapter_remove(struct tbv_adapter *adapter);

/* Whether the adapter's netdev is up and has a carrier. */
bool tbv_port_active(struct tbv_adapter *adapter);

/* Answers a query with what holds for every device. */
int tbv_query_common(struct ib_device *device, struct ib_device_attr *attr, struct ib_udata *udata);

/* pma.c gives every device the standard port counters. */
int tbv_process_mad(struct ib_device *device, int flags, u32 port, const struct ib_wc *wc,
		    const struct ib_grh *grh, const struct ib_mad *request, struct ib_mad *reply,
		    size_t *reply_size, u16 *reply_pkey_index);

#endif
