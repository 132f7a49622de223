// SPDX-License-Identifier: GPL-2.0
/* The RDMA device that reaches every native peer: its verbs and its limits. */
#include "verbs.h"

static void set_native_limits(struct ib_device_attr *attr)
{
	attr->max_qp = TBV_MAX_QPS - TBV_FIRST_QP_SLOT;
	attr->max_sge_rd = TBV_MAX_SGES;
	attr->max_qp_rd_atom = TBV_MAX_RD_ATOMIC;
	attr->max_qp_init_rd_atom = TBV_MAX_RD_ATOMIC;
	attr->max_res_rd_atom = TBV_MAX_RD_ATOMIC * attr->max_qp;
	attr->max_srq = TBV_MAX_SRQS;
	attr->max_srq_wr = TBV_MAX_WRS;
	attr->max_srq_sge = TBV_MAX_SGES;
	attr->max_ah = TBV_MAX_AHS;
	attr->max_mw = TBV_MAX_MWS;
	attr->max_fast_reg_page_list_len = TBV_MAX_FAST_REG_PAGES;
	attr->max_mcast_grp = TBV_MAX_MEMBERSHIPS;
	attr->max_mcast_qp_attach = TBV_MAX_MEMBERSHIPS;
	attr->max_total_mcast_qp_attach = TBV_MAX_MEMBERSHIPS;
}

static int tbv_query_device(struct ib_device *device, struct ib_device_attr *attr,
			    struct ib_udata *udata)
{
	int err = tbv_query_common(device, attr, udata);

	if (err)
		return err;

	attr->hw_ver = TBV_WIRE_VERSION;
	attr->atomic_cap = IB_ATOMIC_GLOB;
	/* The CM adds this to its time-outs: 4.096 us << 15 is 134 ms. */
	attr->local_ca_ack_delay = 15;
	attr->device_cap_flags |= IB_DEVICE_RC_RNR_NAK_GEN | IB_DEVICE_SRQ_RESIZE |
				  IB_DEVICE_MEM_MGT_EXTENSIONS | IB_DEVICE_MEM_WINDOW |
				  IB_DEVICE_MEM_WINDOW_TYPE_2B | IB_DEVICE_FLUSH_GLOBAL |
				  IB_DEVICE_ATOMIC_WRITE;
	set_native_limits(attr);
	return 0;
}

static struct net_device *native_netdev(struct tbv_adapter *adapter)
{
	return tbv_net_device();
}

static u32 native_speed_mbps(struct tbv_adapter *adapter)
{
	return tbv_peers_speed_mbps();
}

static const struct tbv_transport *native_transport(enum ib_qp_type type, bool user)
{
	if (type == IB_QPT_RC || type == IB_QPT_UC)
		return &tbv_connected_transport;
	if (type == IB_QPT_UD || (type == IB_QPT_GSI && !user))
		return &tbv_datagram_transport;
	return NULL;
}

static void native_fail_users(struct tbv_adapter *adapter)
{
	tbv_qp_table_fail_users();
}

/* A Mac's device lacks the kernel's MR verbs, so it serves only programs. */
static const struct ib_device_ops native_ops = {
	.add_gid = tbv_add_gid,
	.alloc_hw_port_stats = tbv_alloc_hw_port_stats,
	.alloc_mr = tbv_alloc_mr,
	.alloc_mw = tbv_alloc_mw,
	.attach_mcast = tbv_attach_mcast,
	.create_ah = tbv_create_ah,
	.create_srq = tbv_create_srq,
	.create_user_ah = tbv_create_user_ah,
	.dealloc_mw = tbv_dealloc_mw,
	.del_gid = tbv_del_gid,
	.destroy_ah = tbv_destroy_ah,
	.destroy_srq = tbv_destroy_srq,
	.detach_mcast = tbv_detach_mcast,
	.get_dma_mr = tbv_get_dma_mr,
	.get_hw_stats = tbv_get_hw_stats,
	.map_mr_sg = tbv_map_mr_sg,
	.modify_srq = tbv_modify_srq,
	.post_srq_recv = tbv_post_srq_recv,
	.query_ah = tbv_query_ah,
	.query_device = tbv_query_device,
	.query_srq = tbv_query_srq,

	INIT_RDMA_OBJ_SIZE(ib_ah, tbv_ah, ib),
	INIT_RDMA_OBJ_SIZE(ib_mw, tbv_mw, ib),
	INIT_RDMA_OBJ_SIZE(ib_srq, tbv_srq, ib),
};

const struct tbv_adapter_type tbv_native_adapter_type = {
	.name = "tbv%d",
	.description = "RDMA over Thunderbolt",
	.ops = &native_ops,
	.port_flags = RDMA_CORE_PORT_IBA_ROCE_UDP_ENCAP,
	.max_message = TBV_MAX_MESSAGE,
	.max_sges = TBV_MAX_SGES,
	.netdev = native_netdev,
	.speed_mbps = native_speed_mbps,
	.port_counters = tbv_native_port_counters,
	.transport = native_transport,
	.fail_users = native_fail_users,
};

const struct tbv_net_ops tbv_verbs_net_ops = {
	.receive_ud = tbv_verbs_receive_ud,
	.port_changed = tbv_verbs_port_changed,
};
