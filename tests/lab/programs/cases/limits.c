// SPDX-License-Identifier: GPL-2.0
/* Each limit that the device states can be reached, and one more is refused at once. */
#include "case.h"

#define MAX_INLINE 512
#define MAX_SGES 32

static struct ibv_device_attr device_limits(void)
{
	struct ibv_device_attr limits;

	CHECK_EQUAL(ibv_query_device(self.device.context, &limits), 0);
	return limits;
}

static void expect_qp_limit(uint32_t *field, uint32_t limit)
{
	uint32_t usual = *field;

	*field = limit;
	create_qp();
	CHECK_EQUAL(ibv_destroy_qp(self.qp), 0);
	*field = limit + 1;
	CHECK(!ibv_create_qp_ex(self.device.context, &self.init));
	CHECK_EQUAL(errno, EINVAL);
	*field = UINT32_MAX;
	CHECK(!ibv_create_qp_ex(self.device.context, &self.init));
	*field = usual;
}

CASE(qp_sizes, RC | SOLO)
{
	struct ibv_device_attr limits = device_limits();

	expect_qp_limit(&self.init.cap.max_send_wr, limits.max_qp_wr);
	expect_qp_limit(&self.init.cap.max_recv_wr, limits.max_qp_wr);
	expect_qp_limit(&self.init.cap.max_send_sge, limits.max_sge);
	expect_qp_limit(&self.init.cap.max_recv_sge, limits.max_sge);
	expect_qp_limit(&self.init.cap.max_inline_data, MAX_INLINE);
}

static bool srq_fits(uint32_t depth, uint32_t sges)
{
	struct ibv_srq_init_attr init = { .attr = { .max_wr = depth, .max_sge = sges } };

	return ibv_create_srq(self.device.pd, &init);
}

CASE(srq_sizes, RC | SOLO)
{
	struct ibv_device_attr limits = device_limits();

	CHECK(srq_fits(limits.max_srq_wr, 1));
	CHECK(srq_fits(1, limits.max_srq_sge));
	CHECK(!srq_fits(limits.max_srq_wr + 1, 1));
	CHECK(!srq_fits(1, limits.max_srq_sge + 1));
}

CASE(cq_size, RC | SOLO)
{
	struct ibv_context *context = self.device.context;
	int limit = device_limits().max_cqe;

	CHECK(!ibv_create_cq(context, limit + 1, NULL, NULL, 0));
	CHECK_EQUAL(errno, EINVAL);
	CHECK(!ibv_create_cq(context, 1, NULL, NULL, context->num_comp_vectors));
	CHECK_EQUAL(ibv_resize_cq(self.cq, limit + 1), EINVAL);
}

CASE(full_send_queue, RC)
{
	struct ibv_send_wr *bad;
	int posted = 0, error;

	self.attr.min_rnr_timer = 20;
	connect_qps();
	if (!self.requester)
		return;
	prepare(IBV_WR_SEND, 1);
	self.wr.send_flags = 0;
	while (!(error = ibv_post_send(self.qp, &self.wr, &bad)))
		CHECK(++posted < 100 * QUEUE_DEPTH);
	CHECK_EQUAL(error, ENOMEM);
	CHECK(posted >= QUEUE_DEPTH);
}

CASE(message_length, RC | UC)
{
	struct ibv_sge sges[MAX_SGES];
	struct ibv_port_attr port;
	struct ibv_mr *mr;
	size_t piece;

	self.init.cap.max_send_sge = MAX_SGES;
	connect_qps();
	if (!self.requester)
		return;
	CHECK_EQUAL(ibv_query_port(self.device.context, PORT, &port), 0);
	CHECK(port.max_msg_sz >= GIB);
	piece = port.max_msg_sz / MAX_SGES + 1;
	mr = register_memory(self.device.pd, map_memory(piece), piece, 0);
	for (int i = 0; i < MAX_SGES; i++)
		sges[i] = piece_of(mr, 0, piece);
	prepare(IBV_WR_SEND, 0);
	self.wr.sg_list = sges;
	self.wr.num_sge = MAX_SGES;
	post();
	expect_status(IBV_WC_LOC_LEN_ERR);
}

CASE(empty_region_grants_no_byte, RC)
{
	struct ibv_mr *empty = register_memory(self.device.pd, target_at(8), 0, TARGET_ACCESS);
	struct remote_region region = trade_region(empty->addr, empty->rkey);

	connect_qps();
	if (!self.requester)
		return;
	prepare(IBV_WR_RDMA_WRITE, 1);
	aim_at(region, 0);
	post();
	expect_status(IBV_WC_REM_ACCESS_ERR);
}
