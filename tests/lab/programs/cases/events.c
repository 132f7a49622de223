// SPDX-License-Identifier: GPL-2.0
/* Completion queues, their channels, and asynchronous events. */
#include "case.h"

static void expect_notification(bool wanted)
{
	struct ibv_cq *cq;
	void *context;

	CHECK_EQUAL(wait_readable(self.channel->fd, wanted ? self.patience : QUIET_SECONDS),
		    wanted);
	if (!wanted)
		return;
	CHECK(!ibv_get_cq_event(self.channel, &cq, &context));
	CHECK(cq == self.cq);
	ibv_ack_cq_events(cq, 1);
}

static void pass_message(unsigned int flags, bool notifies)
{
	ready_to_receive(100);
	if (self.requester) {
		prepare(IBV_WR_SEND, 100);
		self.wr.send_flags |= flags;
		post();
		expect_done(IBV_WC_SEND);
	} else {
		expect_message(0, 100);
		expect_notification(notifies);
	}
}

CASE(one_notification_for_each_request, RC | UC)
{
	connect_qps();
	CHECK_EQUAL(ibv_req_notify_cq(self.cq, 0), 0);
	pass_message(0, true);
	pass_message(0, false);
}

CASE(solicited_only, RC | UC)
{
	connect_qps();
	CHECK_EQUAL(ibv_req_notify_cq(self.cq, 1), 0);
	pass_message(0, false);
	pass_message(IBV_SEND_SOLICITED, true);
}

CASE(an_error_counts_as_solicited, RC | SOLO)
{
	create_qp();
	raise_qp(IBV_QPS_INIT);
	post_receive(0, 100);
	CHECK_EQUAL(ibv_req_notify_cq(self.cq, 1), 0);
	set_state(IBV_QPS_ERR);
	expect_notification(true);
	expect_status(IBV_WC_WR_FLUSH_ERR);
}

CASE(first_message_in_rtr, RC | UC)
{
	introduce();
	raise_qp(self.requester ? IBV_QPS_RTS : IBV_QPS_RTR);
	expect_send_works();
	if (!self.requester)
		CHECK(expect_event(IBV_EVENT_COMM_EST).element.qp == self.qp);
}

static void flush_receives_into(struct ibv_cq *cq, int count)
{
	self.init.recv_cq = cq;
	self.init.cap.max_recv_wr = count;
	create_qp();
	raise_qp(IBV_QPS_INIT);
	for (int i = 0; i < count; i++)
		post_receive(i, 0);
	set_state(IBV_QPS_ERR);
}

CASE(full_completion_queue, RC | SOLO)
{
	flush_receives_into(self.cq, self.cq->cqe + 1);
	CHECK(expect_event(IBV_EVENT_CQ_ERR).element.cq == self.cq);
}

CASE(resize_keeps_the_completions, RC | SOLO)
{
	flush_receives_into(self.cq, 100);
	CHECK_EQUAL(expect_status(IBV_WC_WR_FLUSH_ERR).wr_id, 0);
	CHECK(ibv_resize_cq(self.cq, 10));
	CHECK_EQUAL(ibv_resize_cq(self.cq, 1000), 0);
	CHECK(self.cq->cqe >= 1000);
	flush_receives_into(self.cq, 900);
	for (int i = 1; i < 1000; i++)
		CHECK_EQUAL(expect_status(IBV_WC_WR_FLUSH_ERR).wr_id, i < 100 ? i : i - 100);
}

CASE(resize_of_a_long_queue_keeps_its_order, RC | SOLO)
{
	const int count = 3000, polled = 700;

	CHECK_EQUAL(ibv_resize_cq(self.cq, 8000), 0);
	flush_receives_into(self.cq, count);
	for (int i = 0; i < count; i++) {
		if (i == polled)
			CHECK_EQUAL(ibv_resize_cq(self.cq, count), 0);
		CHECK_EQUAL(expect_status(IBV_WC_WR_FLUSH_ERR).wr_id, i);
	}
	expect_no_completion();
}
