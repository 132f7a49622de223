// SPDX-License-Identifier: GPL-2.0
/* The sizes that large programs need. */
#include "case.h"

#define QPS 4096
#define SLOT (REGION_SIZE / QPS)
#define COMPLETIONS 1000000

static void use_cq_of(int entries)
{
	self.cq = ibv_create_cq(self.device.context, entries, NULL, NULL, 0);
	CHECK(self.cq);
	self.init.send_cq = self.cq;
	self.init.recv_cq = self.cq;
}

static void send_on_each(struct ibv_qp **qps)
{
	for (int i = 0; i < QPS; i++) {
		self.qp = qps[i];
		prepare(IBV_WR_SEND, SLOT);
		self.sge.addr += i * SLOT;
		post();
	}
}

CASE(qps_4096, RC)
{
	static struct qp_address addresses[QPS];
	static struct ibv_qp *qps[QPS];

	use_cq_of(QPS);
	self.init.cap = (struct ibv_qp_cap){ 1, 1, 1, 1, 0 };
	for (int i = 0; i < QPS; i++) {
		create_qp();
		qps[i] = self.qp;
		addresses[i] = qp_address(&self.device, self.qp);
	}
	for (int i = 0; i < QPS; i += 256)
		trade(&addresses[i], &addresses[i], 256 * sizeof(*addresses));
	for (int i = 0; i < QPS; i++) {
		self.qp = qps[i];
		self.partner = addresses[i];
		raise_qp(IBV_QPS_RTS);
		post_receive(i * SLOT, SLOT);
	}
	meet();
	if (self.requester)
		send_on_each(qps);
	for (int i = 0; i < QPS; i++)
		expect_status(IBV_WC_SUCCESS);
	if (!self.requester)
		expect_data(0, REGION_SIZE, 0);
}

CASE(cq_of_a_million, RC | SOLO)
{
	const int depth = 10000;

	use_cq_of(COMPLETIONS);
	self.init.cap.max_recv_wr = depth;
	self.init.cap.max_recv_sge = 1;
	for (int posted = 0; posted < COMPLETIONS; posted += depth) {
		create_qp();
		raise_qp(IBV_QPS_INIT);
		for (int i = 0; i < depth; i++)
			post_receive_list(NULL, 0, posted + i);
		set_state(IBV_QPS_ERR);
		CHECK_EQUAL(ibv_destroy_qp(self.qp), 0);
	}
	for (int i = 0; i < COMPLETIONS; i++) {
		struct ibv_wc wc;

		CHECK_EQUAL(ibv_poll_cq(self.cq, 1, &wc), 1);
		CHECK_EQUAL(wc.wr_id, i);
	}
}

CASE(one_qp_too_many, RC | SOLO)
{
	struct ibv_device_attr limits;
	int count = 0;

	CHECK_EQUAL(ibv_query_device(self.device.context, &limits), 0);
	self.init.cap = (struct ibv_qp_cap){ 1, 1, 1, 1, 0 };
	for (struct ibv_qp *qp; (qp = ibv_create_qp_ex(self.device.context, &self.init)); count++) {
		CHECK(count < limits.max_qp);
		self.qp = qp;
	}
	CHECK(count >= QPS);
	CHECK_EQUAL(ibv_destroy_qp(self.qp), 0);
	create_qp();
}

CASE(region_of_4_gib, RC)
{
	static const size_t offsets[] = { 0, 2 * GIB - 100, 4 * GIB - REGION_SIZE };
	size_t size = self.requester ? 1 : 4 * GIB;
	uint8_t *memory = map_memory(size);
	struct ibv_mr *mr = register_memory(self.device.pd, memory, size, TARGET_ACCESS);
	struct remote_region region = trade_region(memory, mr->rkey);

	connect_qps();
	for (size_t i = 0; i < COUNT_OF(offsets); i++) {
		if (self.requester) {
			prepare(IBV_WR_RDMA_WRITE, REGION_SIZE);
			aim_at(region, offsets[i]);
			post();
			expect_done(IBV_WC_RDMA_WRITE);
		}
		meet();
		if (!self.requester)
			CHECK_EQUAL(pattern_match(memory + offsets[i], REGION_SIZE, 1, 0),
				    REGION_SIZE);
	}
}
