// SPDX-License-Identifier: GPL-2.0
/* What the device lacks is not advertised, and is refused at once. */
#include <fcntl.h>

#include "case.h"

#define EXPECT_UNSUPPORTED(creation)            \
	do {                                    \
		CHECK(!(creation));             \
		CHECK_EQUAL(errno, EOPNOTSUPP); \
	} while (0)

CASE(is_not_advertised, RC | SOLO)
{
	struct ibv_device_attr_ex attr;

	CHECK_EQUAL(ibv_query_device_ex(self.device.context, NULL, &attr), 0);
	CHECK_EQUAL(attr.odp_caps.general_caps, 0);
	CHECK_EQUAL(attr.max_dm_size, 0);
	CHECK_EQUAL(attr.completion_timestamp_mask, 0);
	CHECK(!(attr.orig_attr.device_cap_flags & (IBV_DEVICE_XRC | IBV_DEVICE_AUTO_PATH_MIG)));
}

CASE(qp_types, RC | SOLO)
{
	struct ibv_xrcd_init_attr xrcd = {
		.comp_mask = IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS,
		.fd = -1,
		.oflags = O_CREAT,
	};

	self.init.qp_type = IBV_QPT_RAW_PACKET;
	EXPECT_UNSUPPORTED(ibv_create_qp_ex(self.device.context, &self.init));
	EXPECT_UNSUPPORTED(ibv_open_xrcd(self.device.context, &xrcd));
}

CASE(on_demand_paging, RC | SOLO)
{
	EXPECT_UNSUPPORTED(ibv_reg_mr(self.device.pd, target_at(0), 1, IBV_ACCESS_ON_DEMAND));
}

CASE(completion_timestamps, RC | SOLO)
{
	struct ibv_cq_init_attr_ex init = {
		.cqe = 1,
		.wc_flags = IBV_WC_EX_WITH_COMPLETION_TIMESTAMP,
	};

	EXPECT_UNSUPPORTED(ibv_create_cq_ex(self.device.context, &init));
}

/* The provider may refuse the post, or else the device fails the request. */
CASE(read_on_uc, UC)
{
	struct ibv_send_wr *bad;

	connect_qps();
	prepare(IBV_WR_RDMA_READ, 100);
	if (self.requester && !ibv_post_send(self.qp, &self.wr, &bad))
		expect_status(IBV_WC_LOC_QP_OP_ERR);
}
