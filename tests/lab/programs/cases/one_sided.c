// SPDX-License-Identifier: GPL-2.0
/* WRITE, READ and the atomics. */
#include "case.h"

#define WORD sizeof(uint64_t)

CASE(write_lands_before_a_later_send, RC | UC)
{
	connect_qps();
	ready_to_receive(0);
	if (!self.requester) {
		expect_message(0, 0);
		expect_data(3, REGION_SIZE - 3, 0);
		return;
	}
	prepare(IBV_WR_RDMA_WRITE, REGION_SIZE - 3);
	aim_at(self.partner_target, 3);
	post();
	post_request(IBV_WR_SEND, 0);
	expect_done(IBV_WC_RDMA_WRITE);
	expect_done(IBV_WC_SEND);
}

static void write_with_immediate(size_t length)
{
	struct ibv_wc wc;

	connect_qps();
	ready_to_receive(0);
	if (self.requester) {
		prepare(IBV_WR_RDMA_WRITE_WITH_IMM, length);
		/* An empty write's key and address are not checked. */
		if (!length)
			aim_at((struct remote_region){}, 0);
		self.wr.imm_data = 0xfeedbeef;
		post();
		expect_done(IBV_WC_RDMA_WRITE);
		return;
	}
	wc = expect_done(IBV_WC_RECV_RDMA_WITH_IMM);
	CHECK_EQUAL(wc.wc_flags, IBV_WC_WITH_IMM);
	CHECK_EQUAL(wc.imm_data, 0xfeedbeef);
	CHECK_EQUAL(wc.byte_len, length);
	expect_data(0, length, 0);
}

CASE(write_with_immediate, RC | UC)
{
	write_with_immediate(10000);
}

CASE(empty_write_with_immediate, RC | UC)
{
	write_with_immediate(0);
}

CASE(last_byte_of_a_write_lands_last, RC | UC)
{
	const volatile uint8_t *last = target_at(REGION_SIZE - 1);
	double since;

	connect_qps();
	if (self.requester) {
		post_request(IBV_WR_RDMA_WRITE, REGION_SIZE);
		expect_done(IBV_WC_RDMA_WRITE);
		return;
	}
	for (since = now(); *last == GUARD_BYTE;)
		CHECK(now() - since < self.patience);
	expect_data(0, REGION_SIZE, 0);
}

CASE(write_to_a_chosen_address, RC)
{
	const uint64_t iova = 0x1000 + 77;
	struct ibv_mr *mr =
		ibv_reg_mr_iova(self.device.pd, target_at(77), 9000, iova, TARGET_ACCESS);
	struct remote_region region;

	CHECK(mr);
	connect_qps();
	region = trade_region(NULL, mr->rkey);
	if (self.requester) {
		prepare(IBV_WR_RDMA_WRITE, 8000);
		aim_at(region, iova + 1000);
		post();
		expect_done(IBV_WC_RDMA_WRITE);
	}
	meet();
	if (!self.requester)
		expect_data(1077, 8000, 0);
}

CASE(read_both_ways_into_a_scatter_list, RC)
{
	struct ibv_sge sges[] = { piece_of(self.target, 40001, 7),
				  piece_of(self.target, 0, 30000) };

	connect_qps();
	prepare(IBV_WR_RDMA_READ, 0);
	aim_at(self.partner_source, 5);
	self.wr.sg_list = sges;
	self.wr.num_sge = COUNT_OF(sges);
	post();
	CHECK_EQUAL(expect_done(IBV_WC_RDMA_READ).byte_len, 30007);
	expect_data(40001, 7, 5);
	expect_data(0, 30000, 12);
}

CASE(empty_read, RC)
{
	connect_qps();
	post_request(IBV_WR_RDMA_READ, 0);
	CHECK_EQUAL(expect_done(IBV_WC_RDMA_READ).byte_len, 0);
}

CASE(more_reads_than_the_responder_queues, RC)
{
	const size_t length = REGION_SIZE / QUEUE_DEPTH;

	connect_qps();
	for (int i = 0; i < QUEUE_DEPTH; i++) {
		prepare(IBV_WR_RDMA_READ, length);
		self.sge.addr += i * length;
		self.wr.wr_id = i;
		aim_at(self.partner_source, i);
		post();
	}
	for (int i = 0; i < QUEUE_DEPTH; i++) {
		CHECK_EQUAL(expect_done(IBV_WC_RDMA_READ).wr_id, i);
		expect_data(i * length, length, i);
	}
}

CASE(read_sees_an_earlier_write, RC)
{
	connect_qps();
	if (self.requester) {
		post_request(IBV_WR_RDMA_WRITE, REGION_SIZE);
		prepare(IBV_WR_RDMA_READ, REGION_SIZE);
		aim_at(self.partner_target, 0);
		post();
		expect_done(IBV_WC_RDMA_WRITE);
		expect_done(IBV_WC_RDMA_READ);
		CHECK(!memcmp(self.target->addr, self.source->addr, REGION_SIZE));
		forget(0, REGION_SIZE);
	}
	meet();
	if (!self.requester)
		expect_data(0, REGION_SIZE, 0);
}

/* Without the fence, the SEND would leave before the READ had filled its buffer. */
CASE(fence_waits_for_a_read, RC)
{
	struct ibv_sge filled = piece_of(self.target, 0, REGION_SIZE);
	struct ibv_send_wr send = {
		.opcode = IBV_WR_SEND,
		.sg_list = &filled,
		.num_sge = 1,
		.send_flags = IBV_SEND_SIGNALED | IBV_SEND_FENCE,
	};

	connect_qps();
	ready_to_receive(REGION_SIZE);
	if (self.requester) {
		prepare(IBV_WR_RDMA_READ, REGION_SIZE);
		self.wr.next = &send;
		post();
		expect_done(IBV_WC_RDMA_READ);
		expect_done(IBV_WC_SEND);
		expect_data(0, REGION_SIZE, 0);
		return;
	}
	expect_done(IBV_WC_RECV);
	CHECK(!memcmp(self.target->addr, self.source->addr, REGION_SIZE));
	forget(0, REGION_SIZE);
}

static void connect_with_word(uint64_t value)
{
	if (!self.requester)
		memcpy(target_at(0), &value, sizeof(value));
	connect_qps();
}

static void compare_and_swap(uint64_t compare, uint64_t swap, uint64_t found)
{
	prepare(IBV_WR_ATOMIC_CMP_AND_SWP, WORD);
	self.wr.wr.atomic.compare_add = compare;
	self.wr.wr.atomic.swap = swap;
	post();
	CHECK_EQUAL(expect_done(IBV_WC_COMP_SWAP).byte_len, WORD);
	expect_word(0, found);
}

CASE(compare_and_swap, RC)
{
	const uint64_t first = 0x0102030405060708, second = 0xf1f2f3f4f5f6f7f8;

	connect_with_word(first);
	if (self.requester) {
		compare_and_swap(first, second, first);
		compare_and_swap(first, 0, second);
	}
	meet();
	if (!self.requester)
		expect_word(0, second);
}

CASE(each_fetch_and_add_runs_once, RC)
{
	const uint64_t start = 0xfffffff0, step = 0x100000003, rounds = 10;

	connect_with_word(start);
	for (uint64_t round = 0; self.requester && round < rounds; round++) {
		for (int i = 0; i < QUEUE_DEPTH; i++) {
			prepare(IBV_WR_ATOMIC_FETCH_AND_ADD, WORD);
			self.sge.addr += i * WORD;
			self.wr.wr.atomic.compare_add = step;
			post();
		}
		for (int i = 0; i < QUEUE_DEPTH; i++) {
			expect_done(IBV_WC_FETCH_ADD);
			expect_word(i * WORD, start + (round * QUEUE_DEPTH + i) * step);
		}
	}
	meet();
	if (!self.requester)
		expect_word(0, start + rounds * QUEUE_DEPTH * step);
}
