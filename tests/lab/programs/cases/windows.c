// SPDX-License-Identifier: GPL-2.0
/* Memory windows, and the invalidation of their keys. */
#include "case.h"

#define START 1000
#define LENGTH 9000

static struct ibv_mr *parent;
static struct ibv_mw *window;
static uint32_t window_key;

static void post_bind(enum ibv_mw_type type, int parent_access, size_t length)
{
	struct ibv_mw_bind bind = { .send_flags = IBV_SEND_SIGNALED };

	parent = register_memory(self.device.pd, target_at(0), REGION_SIZE, parent_access);
	bind.bind_info = (struct ibv_mw_bind_info){ parent, (uintptr_t)target_at(START), length,
						    IBV_ACCESS_REMOTE_WRITE };
	window = ibv_alloc_mw(self.device.pd, type);
	CHECK(window);
	window_key = ibv_inc_rkey(window->rkey);
	if (type == IBV_MW_TYPE_1) {
		CHECK_EQUAL(ibv_bind_mw(self.qp, window, &bind), 0);
		return;
	}
	prepare(IBV_WR_BIND_MW, 0);
	self.wr.bind_mw.mw = window;
	self.wr.bind_mw.rkey = window_key;
	self.wr.bind_mw.bind_info = bind.bind_info;
	post();
}

static void write_through(struct remote_region region, size_t length, enum ibv_wc_status status)
{
	meet();
	if (self.requester) {
		prepare(IBV_WR_RDMA_WRITE, length);
		aim_at(region, 0);
		post();
		expect_status(status);
	}
	meet();
}

/* The responder binds a window, and the requester fills it. */
static struct remote_region open_window(enum ibv_mw_type type)
{
	struct remote_region region;

	connect_qps();
	if (!self.requester) {
		post_bind(type, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND, LENGTH);
		expect_done(IBV_WC_BIND_MW);
	}
	region = trade_region(target_at(START), window_key);
	write_through(region, LENGTH, IBV_WC_SUCCESS);
	if (!self.requester)
		expect_data(START, LENGTH, 0);
	return region;
}

CASE(type_1_has_its_own_bounds, RC)
{
	write_through(open_window(IBV_MW_TYPE_1), LENGTH + 1, IBV_WC_REM_ACCESS_ERR);
}

CASE(type_2_has_its_own_rights, RC)
{
	struct remote_region region = open_window(IBV_MW_TYPE_2);

	if (!self.requester)
		return;
	prepare(IBV_WR_RDMA_READ, LENGTH);
	aim_at(region, 0);
	post();
	expect_status(IBV_WC_REM_ACCESS_ERR);
}

CASE(type_2_belongs_to_one_qp, RC)
{
	struct remote_region region = open_window(IBV_MW_TYPE_2);

	connect_qps();
	write_through(region, LENGTH, IBV_WC_REM_ACCESS_ERR);
}

CASE(holds_its_region_until_it_is_freed, RC)
{
	struct remote_region region = open_window(IBV_MW_TYPE_1);

	if (!self.requester) {
		CHECK(ibv_dereg_mr(parent));
		CHECK_EQUAL(ibv_dealloc_mw(window), 0);
		CHECK_EQUAL(ibv_dereg_mr(parent), 0);
	}
	write_through(region, LENGTH, IBV_WC_REM_ACCESS_ERR);
}

CASE(local_invalidate, RC)
{
	struct remote_region region = open_window(IBV_MW_TYPE_2);

	if (!self.requester) {
		prepare(IBV_WR_LOCAL_INV, 0);
		self.wr.invalidate_rkey = window_key;
		post();
		expect_done(IBV_WC_LOCAL_INV);
	}
	write_through(region, LENGTH, IBV_WC_REM_ACCESS_ERR);
}

CASE(send_with_invalidate, RC)
{
	struct remote_region region = open_window(IBV_MW_TYPE_2);

	ready_to_receive(100);
	if (self.requester) {
		prepare(IBV_WR_SEND_WITH_INV, 100);
		self.wr.invalidate_rkey = region.key;
		post();
		expect_done(IBV_WC_SEND);
	} else {
		struct ibv_wc wc = expect_message(0, 100);

		CHECK_EQUAL(wc.wc_flags, IBV_WC_WITH_INV);
		CHECK_EQUAL(wc.invalidated_rkey, window_key);
	}
	write_through(region, LENGTH, IBV_WC_REM_ACCESS_ERR);
}

static void expect_bind_to_fail(int parent_access, size_t length)
{
	connect_qps();
	if (!self.requester)
		return;
	post_bind(IBV_MW_TYPE_2, parent_access, length);
	expect_status(IBV_WC_MW_BIND_ERR);
}

CASE(bind_needs_the_right_to_bind, RC)
{
	expect_bind_to_fail(IBV_ACCESS_LOCAL_WRITE, LENGTH);
}

CASE(bind_cannot_make_a_region_writable, RC)
{
	expect_bind_to_fail(IBV_ACCESS_MW_BIND, LENGTH);
}

CASE(bind_stays_inside_the_region, RC)
{
	expect_bind_to_fail(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND, REGION_SIZE - START + 1);
}
