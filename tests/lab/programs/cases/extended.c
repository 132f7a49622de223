// SPDX-License-Identifier: GPL-2.0
/* The ibv_wr_*() and ibv_start_poll() interfaces, and the opcodes that only they offer. */
#include "case.h"

static struct ibv_qp_ex *start_requests(void)
{
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(self.qp);

	ibv_wr_start(qp);
	qp->wr_flags = IBV_SEND_SIGNALED;
	return qp;
}

CASE(inline_data_and_unequal_pieces, RC | UC)
{
	struct ibv_sge sges[] = { piece_of(self.source, 0, 10), piece_of(self.source, 10, 6000) };
	struct ibv_qp_ex *qp;

	self.init.send_ops_flags = IBV_QP_EX_WITH_SEND;
	self.init.cap.max_inline_data = 64;
	connect_qps();
	if (!self.requester) {
		post_receive(0, 64);
		post_receive(64, 7000);
		expect_message(0, 50);
		expect_message(64, 6010);
		return;
	}
	qp = start_requests();
	ibv_wr_send(qp);
	ibv_wr_set_inline_data(qp, self.source->addr, 50);
	ibv_wr_send(qp);
	ibv_wr_set_sge_list(qp, COUNT_OF(sges), sges);
	CHECK_EQUAL(ibv_wr_complete(qp), 0);
	expect_done(IBV_WC_SEND);
	expect_done(IBV_WC_SEND);
}

CASE(atomic_write, RC)
{
	const uint64_t value = 0x1122334455667788;

	self.init.send_ops_flags = IBV_QP_EX_WITH_ATOMIC_WRITE;
	connect_qps();
	if (self.requester) {
		struct ibv_qp_ex *qp = start_requests();

		ibv_wr_atomic_write(qp, self.partner_target.key, self.partner_target.address + 8,
				    &value);
		CHECK_EQUAL(ibv_wr_complete(qp), 0);
		expect_done(IBV_WC_ATOMIC_WRITE);
	}
	meet();
	if (!self.requester)
		expect_word(8, value);
}

static void post_flush(struct remote_region region, enum ibv_selectivity_level level)
{
	struct ibv_qp_ex *qp = start_requests();

	ibv_wr_flush(qp, region.key, region.address, 9000, IBV_FLUSH_GLOBAL, level);
	CHECK_EQUAL(ibv_wr_complete(qp), 0);
}

CASE(flush_needs_its_right, RC)
{
	struct ibv_mr *mr = register_memory(self.device.pd, target_at(0), REGION_SIZE,
					    TARGET_ACCESS | IBV_ACCESS_FLUSH_GLOBAL);
	struct remote_region flushable = trade_region(mr->addr, mr->rkey);

	self.init.send_ops_flags = IBV_QP_EX_WITH_FLUSH | IBV_QP_EX_WITH_RDMA_WRITE;
	connect_qps();
	if (self.requester) {
		post_request(IBV_WR_RDMA_WRITE, 9000);
		post_flush(flushable, IBV_FLUSH_RANGE);
		post_flush(flushable, IBV_FLUSH_MR);
		post_flush(self.partner_target, IBV_FLUSH_RANGE);
		expect_done(IBV_WC_RDMA_WRITE);
		expect_done(IBV_WC_FLUSH);
		expect_done(IBV_WC_FLUSH);
		expect_status(IBV_WC_REM_ACCESS_ERR);
	}
	meet();
	if (!self.requester)
		expect_data(0, 9000, 0);
}

CASE(flush_stays_within_its_region, RC)
{
	struct ibv_mr *mr = register_memory(self.device.pd, target_at(0), 9000,
					    TARGET_ACCESS | IBV_ACCESS_FLUSH_GLOBAL);
	struct remote_region region = trade_region(mr->addr, mr->rkey);

	self.init.send_ops_flags = IBV_QP_EX_WITH_FLUSH;
	connect_qps();
	if (!self.requester)
		return;
	post_flush(region, IBV_FLUSH_RANGE);
	expect_done(IBV_WC_FLUSH);
	region.address++;
	post_flush(region, IBV_FLUSH_RANGE);
	expect_status(IBV_WC_REM_ACCESS_ERR);
}

CASE(completion_queue, RC)
{
	struct ibv_cq_init_attr_ex init = { .cqe = 16, .wc_flags = IBV_WC_EX_WITH_BYTE_LEN };
	struct ibv_cq_ex *cq = ibv_create_cq_ex(self.device.context, &init);
	struct ibv_poll_cq_attr attr = {};

	CHECK(cq);
	self.init.recv_cq = ibv_cq_ex_to_cq(cq);
	connect_qps();
	post_receive(16, 100);
	post_request(IBV_WR_SEND, 99);
	expect_done(IBV_WC_SEND);
	for (double since = now(); ibv_start_poll(cq, &attr);)
		keep_waiting(since, "a completion");
	CHECK_EQUAL(cq->status, IBV_WC_SUCCESS);
	CHECK_EQUAL(cq->wr_id, 16);
	CHECK_EQUAL(ibv_wc_read_opcode(cq), IBV_WC_RECV);
	CHECK_EQUAL(ibv_wc_read_byte_len(cq), 99);
	ibv_end_poll(cq);
	expect_data(16, 99, 0);
}
