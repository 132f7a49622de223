// SPDX-License-Identifier: GPL-2.0
/* A region is deregistered mid-transfer. From then on the device leaves its memory alone. */
#include "case.h"

#define SIZE (4 * MIB)
#define IN_FLIGHT 2

static struct ibv_mr *region;
static struct remote_region partner_region;

static void connect_large_regions(void)
{
	region = register_memory(self.device.pd, map_memory(SIZE), SIZE, TARGET_ACCESS);
	partner_region = trade_region(region->addr, region->rkey);
	connect_qps();
}

static void start_transfers(enum ibv_wr_opcode opcode)
{
	prepare(opcode, SIZE);
	self.sge = piece_of(region, 0, SIZE);
	aim_at(partner_region, 0);
	for (int i = 0; i < IN_FLIGHT; i++)
		post();
}

static void transfer_until(enum ibv_wc_status status)
{
	double since = now();
	struct ibv_wc wc;

	while (!(wc = next_completion(self.cq)).status) {
		keep_waiting(since, "a transfer to fail");
		post();
	}
	if (wc.status != status)
		fail("a transfer ended with %s, not %s", status_name(wc.status),
		     status_name(status));
}

static void revoke_mid_transfer(enum ibv_wr_opcode opcode, bool local, enum ibv_wc_status status)
{
	bool revokes = self.requester == local;
	uint8_t *memory;

	connect_large_regions();
	memory = region->addr;
	if (self.requester) {
		start_transfers(opcode);
		expect_status(IBV_WC_SUCCESS);
		post();
	}
	meet();
	if (revokes) {
		CHECK_EQUAL(ibv_dereg_mr(region), 0);
		memset(memory, GUARD_BYTE, SIZE);
	}
	if (self.requester)
		transfer_until(status);
	meet();
	if (revokes)
		CHECK_EQUAL(guard_match(memory, SIZE), SIZE);
	else
		CHECK(!memchr(memory, GUARD_BYTE, SIZE));
}

CASE(target_of_a_write, RC)
{
	revoke_mid_transfer(IBV_WR_RDMA_WRITE, false, IBV_WC_REM_ACCESS_ERR);
}

CASE(source_of_a_write, RC)
{
	revoke_mid_transfer(IBV_WR_RDMA_WRITE, true, IBV_WC_LOC_PROT_ERR);
}

CASE(source_of_a_read, RC)
{
	revoke_mid_transfer(IBV_WR_RDMA_READ, false, IBV_WC_REM_ACCESS_ERR);
}

CASE(target_of_a_read, RC)
{
	revoke_mid_transfer(IBV_WR_RDMA_READ, true, IBV_WC_LOC_PROT_ERR);
}
