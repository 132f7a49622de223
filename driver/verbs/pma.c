// SPDX-License-Identifier: GPL-2.0
/*
 * The performance management agent. The RDMA core fills ports/1/counters in sysfs by asking it for
 * InfiniBand's port counters.
 */
#include <rdma/ib_pma.h>

#include "device.h"

#define WORD_BYTES 4 /* the standard counts data in words */

/* The standard's narrow counters stop at their largest value. */
static __be16 saturate16(u64 count)
{
	return cpu_to_be16(min_t(u64, count, U16_MAX));
}

static __be32 saturate32(u64 count)
{
	return cpu_to_be32(min_t(u64, count, U32_MAX));
}

static u8 link_downs(struct tbv_adapter *adapter)
{
	struct net_device *netdev;

	guard(rcu)();
	netdev = adapter->type->netdev(adapter);
	return netdev ? min_t(u32, atomic_read(&netdev->carrier_down_count), U8_MAX) : 0;
}

static void write_narrow(struct ib_pma_portcounters *out, const struct tbv_port_counters *counts,
			 u8 downs)
{
	out->link_downed_counter = downs;
	out->port_rcv_errors = saturate16(counts->rx_errors);
	out->port_xmit_discards = saturate16(counts->tx_discards);
	out->port_xmit_data = saturate32(counts->tx_bytes / WORD_BYTES);
	out->port_rcv_data = saturate32(counts->rx_bytes / WORD_BYTES);
	out->port_xmit_packets = saturate32(counts->tx_frames);
	out->port_rcv_packets = saturate32(counts->rx_frames);
}

static void write_wide(struct ib_pma_portcounters_ext *out, const struct tbv_port_counters *counts)
{
	out->port_xmit_data = cpu_to_be64(counts->tx_bytes / WORD_BYTES);
	out->port_rcv_data = cpu_to_be64(counts->rx_bytes / WORD_BYTES);
	out->port_xmit_packets = cpu_to_be64(counts->tx_frames);
	out->port_rcv_packets = cpu_to_be64(counts->rx_frames);
}

/* False if there is no such attribute. */
static bool write_attribute(struct tbv_adapter *adapter, __be16 attribute, void *data)
{
	struct tbv_port_counters counts;

	if (attribute == IB_PMA_CLASS_PORT_INFO) {
		struct ib_class_port_info *info = data;

		/* 64 bits, but not split into unicast and multicast: one frame can hold both. */
		info->capability_mask = IB_PMA_CLASS_CAP_EXT_WIDTH_NOIETF;
		return true;
	}
	adapter->type->port_counters(adapter, &counts);
	if (attribute == IB_PMA_PORT_COUNTERS)
		write_narrow(data, &counts, link_downs(adapter));
	else if (attribute == IB_PMA_PORT_COUNTERS_EXT)
		write_wide(data, &counts);
	else
		return false;
	return true;
}

int tbv_process_mad(struct ib_device *device, int flags, u32 port, const struct ib_wc *wc,
		    const struct ib_grh *grh, const struct ib_mad *request, struct ib_mad *reply,
		    size_t *reply_size, u16 *reply_pkey_index)
{
	const struct ib_mad_hdr *header = &request->mad_hdr;
	struct ib_pma_mad *answer = (struct ib_pma_mad *)reply;

	/*
	 * Every datagram for QP 1 passes here too, with its completion. A bare success leaves it to
	 * the core's agents, such as the connection manager. So no peer can read the counters.
	 */
	if (wc || header->mgmt_class != IB_MGMT_CLASS_PERF_MGMT ||
	    header->method != IB_MGMT_METHOD_GET)
		return IB_MAD_RESULT_SUCCESS;

	*answer = (struct ib_pma_mad){ .mad_hdr = *header };
	answer->mad_hdr.method = IB_MGMT_METHOD_GET_RESP;
	if (!write_attribute(tbv_adapter_of(device), header->attr_id, answer->data))
		return IB_MAD_RESULT_FAILURE;
	return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY;
}
