// SPDX-License-Identifier: GPL-2.0
/* Shared receive queues. */
#include "case.h"

#define LENGTH 1000

static void use_srq(uint32_t depth)
{
	struct ibv_srq_init_attr init = { .attr = { .max_wr = depth, .max_sge = 1 } };

	self.init.srq = ibv_create_srq(self.device.pd, &init);
	CHECK(self.init.srq);
}

static void post_receives(int first, int end)
{
	for (int i = first; !self.requester && i < end; i++)
		post_receive(i * LENGTH, LENGTH);
	meet();
}

static void pass_message(int number)
{
	if (self.requester) {
		post_request(IBV_WR_SEND, LENGTH);
		expect_done(IBV_WC_SEND);
	} else {
		expect_message(number * LENGTH, LENGTH);
	}
	meet();
}

CASE(serves_two_qps, RC)
{
	struct ibv_qp *qps[2];

	use_srq(8);
	for (int i = 0; i < 2; i++) {
		connect_qps();
		qps[i] = self.qp;
	}
	post_receives(0, 6);
	for (int i = 0; i < 6; i++) {
		self.qp = qps[i % 2];
		pass_message(i);
	}
	CHECK_EQUAL(ibv_destroy_srq(self.init.srq), EBUSY);
}

CASE(empty_makes_the_sender_wait, RC)
{
	use_srq(8);
	connect_qps();
	if (self.requester) {
		post_request(IBV_WR_SEND, LENGTH);
		expect_no_completion();
	}
	meet();
	post_receives(0, 1);
	if (self.requester)
		expect_done(IBV_WC_SEND);
	else
		expect_message(0, LENGTH);
}

CASE(limit_raises_one_event, RC)
{
	struct ibv_srq_attr attr = { .srq_limit = 3 };

	use_srq(8);
	connect_qps();
	post_receives(0, 4);
	if (!self.requester)
		CHECK_EQUAL(ibv_modify_srq(self.init.srq, &attr, IBV_SRQ_LIMIT), 0);
	meet();
	for (int i = 0; i < 3; i++) {
		pass_message(i);
		if (!self.requester && i == 1)
			CHECK(expect_event(IBV_EVENT_SRQ_LIMIT_REACHED).element.srq ==
			      self.init.srq);
		else
			expect_no_event(IBV_EVENT_SRQ_LIMIT_REACHED);
		meet();
	}
	CHECK_EQUAL(ibv_query_srq(self.init.srq, &attr), 0);
	CHECK_EQUAL(attr.srq_limit, 0);
}

CASE(resize_keeps_the_receives, RC)
{
	struct ibv_srq_attr attr = { .max_wr = 40 };

	use_srq(3);
	connect_qps();
	post_receives(0, 3);
	pass_message(0);
	CHECK_EQUAL(ibv_modify_srq(self.init.srq, &attr, IBV_SRQ_MAX_WR), 0);
	CHECK_EQUAL(ibv_query_srq(self.init.srq, &attr), 0);
	CHECK(attr.max_wr >= 40);
	post_receives(3, 41);
	for (int i = 1; i < 41; i++)
		pass_message(i);
}

CASE(a_failed_qp_leaves_the_receives_to_others, RC)
{
	use_srq(8);
	connect_qps();
	post_receives(0, 1);
	set_state(IBV_QPS_ERR);
	CHECK(expect_event(IBV_EVENT_QP_LAST_WQE_REACHED).element.qp == self.qp);
	expect_no_completion();
	connect_qps();
	pass_message(0);
}
