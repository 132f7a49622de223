// SPDX-License-Identifier: GPL-2.0
/* Requests that break the rules get the specification's status, and touch no memory. */
#include "case.h"

#define LENGTH 9000
#define WORD sizeof(uint64_t)

static const struct operation {
	enum ibv_wr_opcode opcode;
	size_t length;
	int right;
} operations[] = {
	{ IBV_WR_RDMA_WRITE, LENGTH, IBV_ACCESS_REMOTE_WRITE },
	{ IBV_WR_RDMA_READ, LENGTH, IBV_ACCESS_REMOTE_READ },
	{ IBV_WR_ATOMIC_FETCH_AND_ADD, WORD, IBV_ACCESS_REMOTE_ATOMIC },
};

static void expect_rc_refusal(enum ibv_wc_status status, enum ibv_event_type event)
{
	if (self.requester) {
		post_request(IBV_WR_RDMA_WRITE, LENGTH);
		expect_status(status);
		expect_status(IBV_WC_WR_FLUSH_ERR);
	} else {
		CHECK(expect_event(event).element.qp == self.qp);
	}
	expect_state(IBV_QPS_ERR);
}

static void attempt(const struct operation *operation, struct remote_region region)
{
	if (!self.requester)
		return;
	prepare(operation->opcode, operation->length);
	self.wr.wr.atomic.compare_add = 1;
	aim_at(region, 0);
	post();
}

/* The responder offers a bad region for each operation. UC drops the write and carries on. */
static void expect_each_refused(struct remote_region (*offer)(const struct operation *operation))
{
	size_t count = self.init.qp_type == IBV_QPT_RC ? COUNT_OF(operations) : 1;

	for (const struct operation *next = operations; next < operations + count; next++) {
		struct remote_region region = offer(next);

		trade(&region, &region, sizeof(region));
		connect_qps();
		attempt(next, region);
		if (self.init.qp_type == IBV_QPT_RC) {
			expect_rc_refusal(IBV_WC_REM_ACCESS_ERR, IBV_EVENT_QP_ACCESS_ERR);
			continue;
		}
		if (self.requester)
			expect_done(IBV_WC_RDMA_WRITE);
		meet();
		expect_memory_intact();
		expect_send_works();
	}
}

static struct remote_region region_of(const struct ibv_mr *mr, int64_t offset)
{
	return (struct remote_region){ (uintptr_t)mr->addr + offset, mr->rkey };
}

#define BAD_REGION(name)                                                             \
	static struct remote_region offer_##name(const struct operation *operation); \
	CASE(name, RC | UC)                                                          \
	{                                                                            \
		expect_each_refused(offer_##name);                                   \
	}                                                                            \
	static struct remote_region offer_##name(const struct operation *operation   \
						 __attribute__((unused)))

BAD_REGION(wrong_key)
{
	return (struct remote_region){ (uintptr_t)target_at(0), self.target->rkey ^ 1 };
}

BAD_REGION(key_of_nothing)
{
	return (struct remote_region){ (uintptr_t)target_at(0), UINT32_MAX };
}

BAD_REGION(key_zero)
{
	return (struct remote_region){ (uintptr_t)target_at(0), 0 };
}

BAD_REGION(past_the_end)
{
	return region_of(self.target, REGION_SIZE - operation->length + WORD);
}

BAD_REGION(before_the_start)
{
	return region_of(self.target, -WORD);
}

BAD_REGION(wrapping_around)
{
	return (struct remote_region){ -WORD, self.target->rkey };
}

BAD_REGION(missing_right)
{
	int access = TARGET_ACCESS & ~operation->right;

	return region_of(register_memory(self.device.pd, target_at(0), REGION_SIZE, access), 0);
}

static struct ibv_mr *target_in_another_domain(void)
{
	struct ibv_pd *pd = ibv_alloc_pd(self.device.context);

	CHECK(pd);
	return register_memory(pd, target_at(0), REGION_SIZE, TARGET_ACCESS);
}

BAD_REGION(another_domain)
{
	return region_of(target_in_another_domain(), 0);
}

/* A new region takes the old one's place, and must not inherit its key. */
BAD_REGION(deregistered)
{
	struct ibv_mr *mr = register_memory(self.device.pd, target_at(0), LENGTH, TARGET_ACCESS);
	struct remote_region region = region_of(mr, 0);

	CHECK_EQUAL(ibv_dereg_mr(mr), 0);
	register_memory(self.device.pd, target_at(0), LENGTH, TARGET_ACCESS);
	return region;
}

/* The specification counts an operation that the QP does not allow as an invalid request. */
CASE(right_missing_from_the_qp, RC)
{
	for (size_t i = 0; i < COUNT_OF(operations); i++) {
		self.attr.qp_access_flags = REMOTE_ACCESS & ~operations[i].right;
		connect_qps();
		attempt(&operations[i], self.partner_target);
		expect_rc_refusal(IBV_WC_REM_INV_REQ_ERR, IBV_EVENT_QP_REQ_ERR);
	}
}

/* The provider stops this one. The simulator shows the device refusing it. */
CASE(misaligned_atomic, RC)
{
	struct ibv_send_wr *bad;

	connect_qps();
	prepare(IBV_WR_ATOMIC_FETCH_AND_ADD, WORD);
	aim_at(self.partner_target, 4);
	CHECK_EQUAL(ibv_post_send(self.qp, &self.wr, &bad), EINVAL);
}

CASE(remote_write_needs_local_write, RC | SOLO)
{
	CHECK(!ibv_reg_mr(self.device.pd, target_at(0), LENGTH, IBV_ACCESS_REMOTE_WRITE));
	CHECK_EQUAL(errno, EINVAL);
}

static void expect_local_refusal(enum ibv_wr_opcode opcode, struct ibv_sge sge)
{
	connect_qps();
	if (!self.requester)
		return;
	prepare(opcode, sge.length);
	self.sge = sge;
	post();
	expect_status(IBV_WC_LOC_PROT_ERR);
}

CASE(bad_local_piece, RC | UC)
{
	struct ibv_sge wrong_key = piece_of(self.source, 0, 100);
	struct ibv_sge wrapping = { -WORD, 100, self.source->lkey };

	wrong_key.lkey ^= 1;
	expect_local_refusal(IBV_WR_RDMA_WRITE, wrong_key);
	expect_local_refusal(IBV_WR_RDMA_WRITE, wrapping);
	expect_local_refusal(IBV_WR_RDMA_WRITE, piece_of(self.source, REGION_SIZE - 99, 100));
	expect_local_refusal(IBV_WR_RDMA_WRITE, piece_of(target_in_another_domain(), 0, 100));
}

CASE(read_into_read_only_memory, RC)
{
	expect_local_refusal(IBV_WR_RDMA_READ, piece_of(self.source, 0, LENGTH));
}

static void send_into(struct ibv_sge sge, enum ibv_wc_status here, enum ibv_wc_status there)
{
	connect_qps();
	if (!self.requester) {
		post_receive_list(&sge, 1, 0);
		expect_status(here);
		return;
	}
	post_request(IBV_WR_SEND, 1000);
	expect_status(self.init.qp_type == IBV_QPT_RC ? there : IBV_WC_SUCCESS);
}

CASE(receive_too_short, RC | UC)
{
	send_into(piece_of(self.target, 0, 999), IBV_WC_LOC_LEN_ERR, IBV_WC_REM_INV_REQ_ERR);
	forget(0, 999);
}

CASE(receive_into_read_only_memory, RC | UC)
{
	send_into(piece_of(self.source, 0, 1000), IBV_WC_LOC_PROT_ERR, IBV_WC_REM_OP_ERR);
}

CASE(receive_past_the_end, RC | UC)
{
	send_into(piece_of(self.target, REGION_SIZE - 999, 1000), IBV_WC_LOC_PROT_ERR,
		  IBV_WC_REM_OP_ERR);
	forget(REGION_SIZE - 999, 999);
}

/* The requester has the right key and sequence number, but the responder awaits someone else. */
static void expect_stranger_ignored(void)
{
	self.attr.timeout = 10;
	raise_qp(IBV_QPS_RTS);
	ready_to_receive(0);
	if (self.requester) {
		post_request(IBV_WR_RDMA_WRITE_WITH_IMM, LENGTH);
		expect_status(self.init.qp_type == IBV_QPT_RC ? IBV_WC_RETRY_EXC_ERR :
								IBV_WC_SUCCESS);
	}
	meet();
	if (self.requester)
		return;
	expect_no_completion();
	expect_state(IBV_QPS_RTS);
}

CASE(qp_connected_to_another_peer, RC | UC)
{
	introduce();
	if (!self.requester)
		self.partner.gid = self.device.gid;
	expect_stranger_ignored();
}

CASE(qp_connected_to_another_qp, RC | UC)
{
	introduce();
	if (!self.requester)
		self.partner.number += 4;
	expect_stranger_ignored();
}
