// SPDX-License-Identifier: GPL-2.0
/* SEND, and the queues that it uses. */
#include <arpa/inet.h>

#include "case.h"

CASE(keeps_order_and_lengths, RC | UC)
{
	static const size_t lengths[] = { 0, 1, 4032, 4033, 8192, 7 };
	const size_t room = 8192;

	connect_qps();
	for (size_t i = 0; !self.requester && i < COUNT_OF(lengths); i++)
		post_receive(i * room, room);
	meet();
	for (size_t i = 0; self.requester && i < COUNT_OF(lengths); i++) {
		prepare(IBV_WR_SEND, lengths[i]);
		self.wr.wr_id = UINT64_MAX - i;
		post();
	}
	for (size_t i = 0; i < COUNT_OF(lengths); i++) {
		if (self.requester)
			CHECK(expect_done(IBV_WC_SEND).wr_id == UINT64_MAX - i);
		else
			CHECK_EQUAL(expect_message(i * room, lengths[i]).wc_flags, 0);
	}
}

CASE(immediate, RC | UC)
{
	struct ibv_wc wc;

	connect_qps();
	ready_to_receive(9000);
	if (self.requester) {
		prepare(IBV_WR_SEND_WITH_IMM, 9000);
		self.wr.imm_data = htonl(0x01020304);
		post();
		expect_done(IBV_WC_SEND);
		return;
	}
	wc = expect_message(0, 9000);
	CHECK_EQUAL(wc.wc_flags, IBV_WC_WITH_IMM);
	CHECK_EQUAL(ntohl(wc.imm_data), 0x01020304);
}

CASE(inline_is_copied_at_the_call, RC | UC)
{
	uint8_t bytes[512];

	self.init.cap.max_inline_data = sizeof(bytes);
	connect_qps();
	if (self.requester) {
		memcpy(bytes, self.source->addr, sizeof(bytes));
		prepare(IBV_WR_SEND, sizeof(bytes));
		self.sge = (struct ibv_sge){ (uintptr_t)bytes, sizeof(bytes), 0 };
		self.wr.send_flags |= IBV_SEND_INLINE;
		post();
		explicit_bzero(bytes, sizeof(bytes));
	}
	meet();
	ready_to_receive(sizeof(bytes));
	if (self.requester)
		expect_done(IBV_WC_SEND);
	else
		expect_message(0, sizeof(bytes));
}

CASE(scatter_list_with_an_empty_piece, RC | UC)
{
	struct ibv_sge sges[] = { piece_of(self.target, 20000, 1), piece_of(self.target, 9, 0),
				  piece_of(self.target, 101, 5000),
				  piece_of(self.target, 30000, 9000) };

	connect_qps();
	if (!self.requester)
		post_receive_list(sges, COUNT_OF(sges), 0);
	meet();
	if (self.requester) {
		post_request(IBV_WR_SEND, 6000);
		expect_done(IBV_WC_SEND);
		return;
	}
	CHECK_EQUAL(expect_done(IBV_WC_RECV).byte_len, 6000);
	expect_data(20000, 1, 0);
	expect_data(101, 5000, 1);
	expect_data(30000, 999, 5001);
}

static void send_three_and_signal_the_last(int first_to_complete)
{
	connect_qps();
	for (int i = 0; !self.requester && i < 3; i++)
		post_receive(i * 100, 100);
	meet();
	for (int i = 0; self.requester && i < 3; i++) {
		prepare(IBV_WR_SEND, 100);
		self.wr.wr_id = i;
		self.wr.send_flags = i == 2 ? IBV_SEND_SIGNALED : 0;
		post();
	}
	for (int i = 0; !self.requester && i < 3; i++)
		expect_message(i * 100, 100);
	for (int i = first_to_complete; self.requester && i < 3; i++)
		CHECK_EQUAL(expect_done(IBV_WC_SEND).wr_id, i);
}

CASE(unsignalled_has_no_completion, RC | UC)
{
	send_three_and_signal_the_last(2);
}

CASE(signal_all, RC | UC)
{
	self.init.sq_sig_all = 1;
	send_three_and_signal_the_last(0);
}

/* The slot is free when the post returns, long before any acknowledgment. */
CASE(unsignalled_frees_its_only_slot, UC)
{
	const int count = 500, length = 64;

	self.init.cap.max_send_wr = 1;
	self.init.cap.max_recv_wr = count;
	self.init.recv_cq = ibv_create_cq(self.device.context, count, NULL, NULL, 0);
	CHECK(self.init.recv_cq);
	self.cq = self.init.recv_cq;
	connect_qps();
	for (int i = 0; !self.requester && i < count; i++)
		post_receive(i * length, length);
	for (int i = 0; i < count; i++) {
		if (i % 10 == 0)
			meet();
		if (!self.requester) {
			expect_message(i * length, length);
			continue;
		}
		prepare(IBV_WR_SEND, length);
		self.wr.send_flags = 0;
		post();
	}
}

CASE(waits_for_a_late_receive, RC | UC)
{
	connect_qps();
	if (self.requester)
		post_request(IBV_WR_SEND, 20000);
	if (self.requester && self.qp->qp_type == IBV_QPT_RC)
		expect_no_completion();
	meet();
	if (self.requester) {
		expect_done(IBV_WC_SEND);
		return;
	}
	expect_no_completion();
	post_receive(0, 20000);
	expect_message(0, 20000);
}

CASE(runs_out_of_rnr_retries, RC)
{
	self.attr.rnr_retry = 2;
	connect_qps();
	if (!self.requester)
		return;
	post_request(IBV_WR_SEND, 100);
	post_request(IBV_WR_SEND, 100);
	expect_status(IBV_WC_RNR_RETRY_EXC_ERR);
	expect_status(IBV_WC_WR_FLUSH_ERR);
	expect_state(IBV_QPS_ERR);
}

CASE(waits_for_a_late_qp, RC)
{
	self.attr.timeout = 17;
	introduce();
	if (self.requester) {
		raise_qp(IBV_QPS_RTS);
		post_request(IBV_WR_SEND, 9000);
		expect_no_completion();
	}
	meet();
	if (self.requester) {
		expect_done(IBV_WC_SEND);
		return;
	}
	raise_qp(IBV_QPS_RTS);
	post_receive(0, 9000);
	expect_message(0, 9000);
}

CASE(to_a_destroyed_qp_fails, RC)
{
	self.attr.timeout = 10;
	self.attr.retry_cnt = 7;
	connect_qps();
	if (!self.requester)
		CHECK_EQUAL(ibv_destroy_qp(self.qp), 0);
	meet();
	if (!self.requester)
		return;
	post_request(IBV_WR_SEND, 100);
	expect_status(IBV_WC_RETRY_EXC_ERR);
}
