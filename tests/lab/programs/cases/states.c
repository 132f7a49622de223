// SPDX-License-Identifier: GPL-2.0
/* The QP's state machine and its attributes. */
#include "case.h"

static void create_aimed_at_itself(enum ibv_qp_state state)
{
	create_qp();
	self.partner = qp_address(&self.device, self.qp);
	raise_qp(state);
}

static void expect_refusal(struct ibv_qp_attr attr, enum ibv_qp_state state, int mask)
{
	enum ibv_qp_state before = self.qp->state;

	attr.qp_state = state;
	if (ibv_modify_qp(self.qp, &attr, mask) != EINVAL)
		fail("from state %d to %d with mask %#x did not give EINVAL", before, state, mask);
	expect_state(before);
}

static void expect_step_refused(struct ibv_qp_attr attr, enum ibv_qp_state state)
{
	expect_refusal(attr, state, qp_required_mask(self.qp->qp_type, state));
}

CASE(each_step_needs_its_attributes, RC | UC | UD | SOLO)
{
	create_aimed_at_itself(IBV_QPS_RESET);
	for (enum ibv_qp_state state = IBV_QPS_INIT; state <= IBV_QPS_RTS; state++) {
		int required = qp_required_mask(self.qp->qp_type, state);

		for (int bit = IBV_QP_STATE << 1; bit <= required; bit <<= 1)
			if (required & bit)
				expect_refusal(self.attr, state, required & ~bit);
		set_state(state);
		expect_state(state);
	}
}

CASE(no_step_can_be_skipped, RC | UC | UD | SOLO)
{
	create_aimed_at_itself(IBV_QPS_RESET);
	expect_step_refused(self.attr, IBV_QPS_RTR);
	expect_step_refused(self.attr, IBV_QPS_RTS);
	set_state(IBV_QPS_INIT);
	expect_step_refused(self.attr, IBV_QPS_RTS);
	set_state(IBV_QPS_ERR);
	expect_step_refused(self.attr, IBV_QPS_INIT);
	expect_step_refused(self.attr, IBV_QPS_RTS);
}

#define EXPECT_VALUE_REFUSED(state, field, value)      \
	do {                                           \
		struct ibv_qp_attr spoilt = self.attr; \
		spoilt.field = (value);                \
		expect_step_refused(spoilt, (state));  \
	} while (0)

CASE(values_out_of_range, RC | SOLO)
{
	create_aimed_at_itself(IBV_QPS_RESET);
	EXPECT_VALUE_REFUSED(IBV_QPS_INIT, port_num, 2);
	EXPECT_VALUE_REFUSED(IBV_QPS_INIT, pkey_index, 1);
	set_state(IBV_QPS_INIT);
	EXPECT_VALUE_REFUSED(IBV_QPS_RTR, path_mtu, IBV_MTU_4096 + 1);
	EXPECT_VALUE_REFUSED(IBV_QPS_RTR, min_rnr_timer, 32);
	EXPECT_VALUE_REFUSED(IBV_QPS_RTR, max_dest_rd_atomic, 255);
	set_state(IBV_QPS_RTR);
	EXPECT_VALUE_REFUSED(IBV_QPS_RTS, timeout, 32);
	EXPECT_VALUE_REFUSED(IBV_QPS_RTS, max_rd_atomic, 255);
	set_state(IBV_QPS_RTS);
}

CASE(query_returns_what_was_set, RC)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	self.attr.path_mtu = IBV_MTU_1024;
	connect_qps();
	CHECK_EQUAL(ibv_query_qp(self.qp, &attr, IBV_QP_DEST_QPN * 2 - 1, &init), 0);
	CHECK_EQUAL(attr.path_mtu, IBV_MTU_1024);
	CHECK_EQUAL(attr.dest_qp_num, self.partner.number);
	CHECK_EQUAL(attr.qp_access_flags, self.attr.qp_access_flags);
	CHECK_EQUAL(attr.timeout, self.attr.timeout);
	CHECK_EQUAL(attr.retry_cnt, self.attr.retry_cnt);
	CHECK_EQUAL(attr.rnr_retry, self.attr.rnr_retry);
	CHECK_EQUAL(attr.min_rnr_timer, self.attr.min_rnr_timer);
	CHECK_EQUAL(attr.max_rd_atomic, self.attr.max_rd_atomic);
	CHECK(!memcmp(&attr.ah_attr.grh.dgid, &self.partner.gid, sizeof(self.partner.gid)));
	CHECK(init.cap.max_send_wr >= QUEUE_DEPTH && init.cap.max_recv_wr >= QUEUE_DEPTH);
}

static struct ibv_qp_attr queried(void)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	CHECK_EQUAL(ibv_query_qp(self.qp, &attr, IBV_QP_DEST_QPN * 2 - 1, &init), 0);
	return attr;
}

CASE(both_ends_agree_on_the_next_psn, RC | UC)
{
	uint32_t ours, theirs;

	connect_qps();
	expect_send_works();
	ours = self.requester ? queried().sq_psn : queried().rq_psn;
	CHECK(ours != (self.requester ? self.attr.sq_psn : self.attr.rq_psn));
	trade(&ours, &theirs, sizeof(ours));
	CHECK_EQUAL(ours, theirs);
}

CASE(drained_queue_takes_a_new_route_to_its_partner, RC)
{
	struct ibv_qp_attr attr;

	connect_qps();
	set_state(IBV_QPS_SQD);
	attr = self.attr;
	attr.ah_attr.grh.traffic_class = 96;
	CHECK_EQUAL(ibv_modify_qp(self.qp, &attr, IBV_QP_STATE | IBV_QP_AV), 0);
	attr.ah_attr = route_to(self.device.gid);
	CHECK_EQUAL(ibv_modify_qp(self.qp, &attr, IBV_QP_STATE | IBV_QP_AV), EOPNOTSUPP);
	CHECK_EQUAL(queried().ah_attr.grh.traffic_class, 96);
	attr.qp_state = IBV_QPS_RTS;
	CHECK_EQUAL(ibv_modify_qp(self.qp, &attr, IBV_QP_STATE), 0);
	expect_send_works();
}

CASE(send_before_rts_is_refused, RC | UC | SOLO)
{
	struct ibv_send_wr *bad;

	for (enum ibv_qp_state state = IBV_QPS_RESET; state < IBV_QPS_RTS; state++) {
		create_aimed_at_itself(state);
		prepare(IBV_WR_SEND, 100);
		CHECK_EQUAL(ibv_post_send(self.qp, &self.wr, &bad), EINVAL);
	}
	set_state(IBV_QPS_RTS);
	post_receive(0, 100);
	expect_no_completion();
}

CASE(error_flushes_old_and_new_requests, RC | UC | UD)
{
	connect_qps();
	for (int i = 0; i < 3; i++)
		post_receive(i, 100);
	set_state(IBV_QPS_ERR);
	for (int i = 0; i < 3; i++)
		CHECK_EQUAL(expect_status(IBV_WC_WR_FLUSH_ERR).wr_id, i);
	prepare(IBV_WR_SEND, 100);
	self.wr.send_flags = 0;
	self.wr.wr_id = 3;
	post();
	CHECK_EQUAL(expect_status(IBV_WC_WR_FLUSH_ERR).wr_id, 3);
	post_receive(4, 100);
	CHECK_EQUAL(expect_status(IBV_WC_WR_FLUSH_ERR).wr_id, 4);
}

CASE(reset_forgets_requests_and_connects_again, RC | UC)
{
	connect_qps();
	for (int round = 0; round < 3; round++) {
		expect_send_works();
		post_receive(20000, 5000);
		set_state(IBV_QPS_RESET);
		meet();
		raise_qp(IBV_QPS_RTS);
		meet();
	}
	expect_no_completion();
}

CASE(drained_queue_holds_new_sends, RC)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_SQD, .en_sqd_async_notify = 1 };

	connect_qps();
	ready_to_receive(100);
	if (!self.requester) {
		expect_message(0, 100);
		return;
	}
	CHECK_EQUAL(ibv_modify_qp(self.qp, &attr, IBV_QP_STATE | IBV_QP_EN_SQD_ASYNC_NOTIFY), 0);
	CHECK(expect_event(IBV_EVENT_SQ_DRAINED).element.qp == self.qp);
	post_request(IBV_WR_SEND, 100);
	expect_no_completion();
	attr.qp_state = IBV_QPS_RTS;
	CHECK_EQUAL(ibv_modify_qp(self.qp, &attr, IBV_QP_STATE), 0);
	expect_done(IBV_WC_SEND);
}

CASE(send_error_stops_only_the_send_queue, UC)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_RTS };

	connect_qps();
	if (self.requester) {
		prepare(IBV_WR_SEND, 100);
		self.sge.lkey ^= 1;
		post();
		expect_status(IBV_WC_LOC_PROT_ERR);
		expect_state(IBV_QPS_SQE);
		CHECK_EQUAL(ibv_modify_qp(self.qp, &attr, IBV_QP_STATE), 0);
	}
	expect_send_works();
}

CASE(objects_in_use_stay, RC | SOLO)
{
	create_qp();
	CHECK_EQUAL(ibv_destroy_cq(self.cq), EBUSY);
	CHECK_EQUAL(ibv_dealloc_pd(self.device.pd), EBUSY);
	CHECK_EQUAL(ibv_destroy_qp(self.qp), 0);
	CHECK_EQUAL(ibv_destroy_cq(self.cq), 0);
}
