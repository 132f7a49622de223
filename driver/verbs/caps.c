// SPDX-License-Identifier: GPL-2.0
/* What the devices advertise. */
#include "adapter.h"
#include "caps.h"
#include "ops.h"

/* Programs take 0 for a broken device, and tune themselves for the vendors that they know. */
#define NO_VENDOR 0xffffff

int tbv_caps_query_common(struct ib_device *device, struct ib_device_attr *attr,
			  struct ib_udata *udata)
{
	if (udata && udata->inlen && !ib_is_udata_cleared(udata, 0, udata->inlen))
		return -EOPNOTSUPP;

	attr->vendor_id = NO_VENDOR;
	attr->sys_image_guid = device->node_guid;
	attr->page_size_cap = SZ_4K | PAGE_SIZE;
	attr->device_cap_flags = IB_DEVICE_PORT_ACTIVE_EVENT | IB_DEVICE_SYS_IMAGE_GUID;
	attr->max_qp_wr = TBV_MAX_WRS;
	attr->max_send_sge = tbv_adapter_of(device)->type->max_sges;
	attr->max_recv_sge = attr->max_send_sge;
	attr->max_cq = TBV_MAX_CQS;
	attr->max_cqe = TBV_MAX_CQES;
	attr->max_pd = TBV_MAX_PDS;
	attr->max_mr = TBV_MAX_MRS;
	attr->max_mr_size = TBV_MAX_MR_SIZE;
	attr->max_pkeys = 1;
	return 0;
}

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
	int err = tbv_caps_query_common(device, attr, udata);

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

const struct ib_device_ops tbv_caps_ops = {
	.query_device = tbv_query_device,
};
