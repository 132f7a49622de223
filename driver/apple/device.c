// SPDX-License-Identifier: GPL-2.0
/*
 * A Mac's RDMA device: the transport of its UC queue pairs, and its status. Its addresses are those
 * of thunderbolt-net's netdev on the same cable.
 */
#include "driver/verbs/qp.h"
#include "driver/peer/totals.h"
#include "internal.h"

static struct tbv_apple_rail_io *rail_of(const struct tbv_verbs_qp *qp)
{
	return qp->transport_data;
}

static int apple_open(struct tbv_verbs_qp *qp)
{
	struct tbv_apple_host *host = tbv_apple_host_of(tbv_adapter_of(qp->ib.device));
	struct tbv_apple_rail_io *rail = tbv_apple_rail_take(host);

	if (IS_ERR(rail))
		return PTR_ERR(rail);
	qp->transport_data = rail;
	qp->ib.qp_num = tbv_apple_in_hop(rail) << TBV_APPLE_HOP_SHIFT;
	return 0;
}

static void set_owner(struct tbv_apple_rail_io *rail, struct tbv_qp *qp)
{
	spin_lock_irq(&rail->lock);
	rail->engine.qp = qp;
	spin_unlock_irq(&rail->lock);
}

static void apple_publish(struct tbv_verbs_qp *qp)
{
	qp->engine.ops_data = &rail_of(qp)->engine;
	set_owner(rail_of(qp), &qp->engine);
}

static void apple_close(struct tbv_verbs_qp *qp)
{
	set_owner(rail_of(qp), NULL);
	/* A frame that was waiting for this QP must not wait for the next. */
	tbv_apple_doorbell(rail_of(qp));
	tbv_apple_rail_put(rail_of(qp));
}

static int apple_prepare(struct tbv_verbs_qp *qp, const struct ib_qp_attr *attr)
{
	u32 hop = attr->dest_qp_num >> TBV_APPLE_HOP_SHIFT;

	if (hop < TBV_APPLE_FIRST_HOP || hop << TBV_APPLE_HOP_SHIFT != attr->dest_qp_num)
		return -EINVAL;
	return tbv_apple_rail_connect(rail_of(qp), hop);
}

static void apple_release(struct tbv_verbs_qp *qp)
{
	tbv_apple_rail_disconnect(rail_of(qp));
}

static void apple_lock(struct tbv_verbs_qp *qp, struct tbv_qp_locks *locks)
{
	tbv_qp_lock_engine(locks, &rail_of(qp)->lock);
}

static void apple_doorbell(struct tbv_verbs_qp *qp, const struct tbv_qp_locks *locks)
{
	tbv_apple_doorbell(rail_of(qp));
}

static int apple_connect(struct tbv_verbs_qp *qp, const struct ib_qp_attr *attr,
			 struct tbv_qp_locks *locks)
{
	return tbv_apple_connect(&rail_of(qp)->engine, attr->dest_qp_num) ? 0 : -ENETDOWN;
}

/* A frame cannot be empty. A send with a bad SGE fails in its turn, as on any device. */
static bool apple_carries(const struct tbv_request *request, const struct tbv_send *slot)
{
	return request->opcode == IB_WR_SEND && (slot->message.length || slot->status);
}

static void apple_post(struct tbv_verbs_qp *qp, const struct tbv_request *request,
		       struct tbv_send *slot, u64 now)
{
	tbv_apple_post_send(&rail_of(qp)->engine);
}

static const struct tbv_transport transport = {
	.qp_ops = &tbv_apple_qp_ops,
	.open = apple_open,
	.publish = apple_publish,
	.close = apple_close,
	.prepare = apple_prepare,
	.release = apple_release,
	.lock = apple_lock,
	.doorbell = apple_doorbell,
	.connect = apple_connect,
	.carries = apple_carries,
	.post = apple_post,
};

static struct net_device *apple_netdev(struct tbv_adapter *adapter)
{
	const struct device *cable = &tbv_apple_host_of(adapter)->tb.xd->dev;
	struct net_device *netdev;

	for_each_netdev_rcu(&init_net, netdev) {
		if (netdev->dev.parent && netdev->dev.parent->parent == cable)
			return netdev;
	}
	return NULL;
}

static u32 apple_speed_mbps(struct tbv_adapter *adapter)
{
	return tbv_apple_host_of(adapter)->speed_mbps;
}

static const struct tbv_transport *apple_transport(enum ib_qp_type type, bool user)
{
	return type == IB_QPT_UC && user ? &transport : NULL;
}

static void apple_fail_users(struct tbv_adapter *adapter)
{
	struct tbv_apple_rail_io *rail;

	tbv_for_each_apple_rail(rail, tbv_apple_host_of(adapter)) {
		spin_lock_irq(&rail->lock);
		tbv_apple_abort(&rail->engine);
		spin_unlock_irq(&rail->lock);
	}
	flush_workqueue(tbv_events_queue);
}

static int apple_query_device(struct ib_device *device, struct ib_device_attr *attr,
			      struct ib_udata *udata)
{
	attr->max_qp = tbv_apple_host_of(tbv_adapter_of(device))->rail_count;
	return tbv_query_common(device, attr, udata);
}

static void add_rail(struct tbv_apple_status *status, struct tbv_apple_rail_io *rail)
{
	const struct tbv_apple_rail *engine = &rail->engine;

	spin_lock_irq(&rail->lock);
	status->qps += tbv_apple_connected(engine);
	status->sending_qps += !!engine->in_ring;
	status->waiting_qps += engine->waiting;
	tbv_counters_add(&status->counters, &engine->counters, sizeof(engine->counters));
	spin_unlock_irq(&rail->lock);
}

static void apple_port_counters(struct tbv_adapter *adapter, struct tbv_port_counters *counters)
{
	struct tbv_apple_status status = {};
	const struct tbv_apple_counters *sums = &status.counters;
	struct tbv_apple_rail_io *rail;

	tbv_for_each_apple_rail(rail, tbv_apple_host_of(adapter))
		add_rail(&status, rail);
	*counters = (struct tbv_port_counters){
		.tx_bytes = sums->verbs_tx_bytes,
		.rx_bytes = sums->verbs_rx_bytes,
		.tx_frames = sums->tx_frames,
		.rx_frames = sums->rx_frames,
		.tx_discards = sums->tx_cancelled,
		.rx_errors = sums->rx_crc_errors + sums->rx_overruns + sums->rx_malformed,
	};
}

static const struct ib_device_ops apple_ops = {
	.query_device = apple_query_device,
};

const struct tbv_adapter_type tbv_apple_adapter_type = {
	.name = "tbvmac%d",
	.description = "RDMA over Thunderbolt, to a Mac",
	.ops = &apple_ops,
	.port_flags = RDMA_CORE_CAP_PROT_ROCE_UDP_ENCAP | RDMA_CORE_CAP_ETH_AH,
	.max_message = TBV_APPLE_MAX_MESSAGE,
	.max_sges = 1,
	.netdev = apple_netdev,
	.speed_mbps = apple_speed_mbps,
	.port_counters = apple_port_counters,
	.transport = apple_transport,
	.fail_users = apple_fail_users,
};

static void describe_netdev(struct tbv_apple_status *status, struct tbv_adapter *adapter)
{
	struct net_device *netdev;

	guard(rcu)();
	netdev = adapter->type->netdev(adapter);
	if (!netdev)
		return;
	strscpy(status->netdev, netdev->name);
	status->netdev_up = netif_running(netdev);
	status->logged_in = tbv_port_active(adapter);
}

bool tbv_apple_read_status(unsigned int index, struct tbv_apple_status *status)
{
	struct tbv_apple_rail_io *rail;
	struct tbv_apple_host *host;

	guard(mutex)(&tbv_tb_mutex);
	list_for_each_entry(host, &tbv_apple_hosts, node) {
		if (index--)
			continue;
		*status = (struct tbv_apple_status){
			.found_at_us = host->found_at_us,
			.refused = host->refused,
			.error = host->error,
			.max_qps = host->rail_count,
		};
		strscpy(status->cable, dev_name(&host->tb.xd->dev));
		describe_netdev(status, &host->adapter);
		tbv_for_each_apple_rail(rail, host)
			add_rail(status, rail);
		return true;
	}
	return false;
}
