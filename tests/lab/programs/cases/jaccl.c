// SPDX-License-Identifier: GPL-2.0
/*
 * The verbs calls that MLX's JACCL makes for an all-reduce, in its order. It sends on UC without
 * waiting for the peer's receive, and assumes that nothing is lost. JACCL itself needs macOS.
 */
#include <netinet/in.h>
#include <unistd.h>

#include "case.h"

#define SMALLEST (4 * KIB)
#define SIZES 8
#define IN_FLIGHT 2
#define CHUNKS 6
#define ACCESS (IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE)

static struct ibv_mr *outgoing[SIZES][IN_FLIGHT], *incoming[SIZES][IN_FLIGHT];

static union ibv_gid first_ipv4_gid(void)
{
	struct ibv_port_attr port;
	union ibv_gid gid;

	CHECK_EQUAL(ibv_query_port(self.device.context, PORT, &port), 0);
	for (int i = 0; i < port.gid_tbl_len; i++) {
		struct in6_addr address;

		CHECK(!ibv_query_gid(self.device.context, PORT, i, &gid));
		memcpy(&address, &gid, sizeof(address));
		if (IN6_IS_ADDR_V4MAPPED(&address))
			return gid;
	}
	fail("the port has no IPv4 GID");
}

static void set_up(void)
{
	struct ibv_qp_init_attr init = { .qp_type = IBV_QPT_UC, .cap = { 32, 32, 1, 1, 0 } };
	struct qp_address local;

	device_open(&self.device, "tbv0");
	self.cq = ibv_create_cq(self.device.context, 64, NULL, NULL, 0);
	CHECK(self.cq);
	init.send_cq = self.cq;
	init.recv_cq = self.cq;
	self.qp = ibv_create_qp(self.device.pd, &init);
	CHECK(self.qp);
	self.attr = (struct ibv_qp_attr){ .port_num = PORT, .qp_access_flags = ACCESS };
	set_state(IBV_QPS_INIT);
	local = (struct qp_address){ first_ipv4_gid(), self.qp->qp_num, 7 };
	trade(&local, &self.partner, sizeof(local));
	qp_aim(&self.attr, &local, &self.partner);
	self.attr.path_mtu = IBV_MTU_1024;
	set_state(IBV_QPS_RTR);
	set_state(IBV_QPS_RTS);
	for (int size = 0; size < SIZES; size++) {
		size_t bytes = SMALLEST << size;

		for (int i = 0; i < IN_FLIGHT; i++) {
			outgoing[size][i] =
				register_memory(self.device.pd, map_memory(bytes), bytes, ACCESS);
			incoming[size][i] =
				register_memory(self.device.pd, map_memory(bytes), bytes, ACCESS);
		}
	}
	meet();
}

static void receive_chunk(int size, int chunk)
{
	struct ibv_mr *mr = incoming[size][chunk % IN_FLIGHT];
	struct ibv_sge sge = piece_of(mr, 0, mr->length);

	if (chunk < CHUNKS)
		post_receive_list(&sge, 1, chunk);
}

static void send_chunk(int size, int chunk)
{
	struct ibv_mr *mr = outgoing[size][chunk % IN_FLIGHT];

	if (chunk >= CHUNKS)
		return;
	pattern_fill(mr->addr, mr->length, size * 2 + self.requester, chunk * mr->length);
	self.sge = piece_of(mr, 0, mr->length);
	self.wr = (struct ibv_send_wr){
		.wr_id = chunk,
		.opcode = IBV_WR_SEND,
		.sg_list = &self.sge,
		.num_sge = 1,
		.send_flags = IBV_SEND_SIGNALED,
	};
	post();
}

static void exchange_chunks(int size)
{
	size_t bytes = SMALLEST << size;

	for (int chunk = 0; chunk < IN_FLIGHT; chunk++) {
		receive_chunk(size, chunk);
		send_chunk(size, chunk);
	}
	for (int left = 2 * CHUNKS; left; left--) {
		struct ibv_wc wc = expect_status(IBV_WC_SUCCESS);
		const uint8_t *data = incoming[size][wc.wr_id % IN_FLIGHT]->addr;

		if (wc.opcode == IBV_WC_SEND) {
			send_chunk(size, wc.wr_id + IN_FLIGHT);
			continue;
		}
		CHECK_EQUAL(pattern_match(data, bytes, size * 2 + !self.requester,
					  wc.wr_id * bytes),
			    bytes);
		receive_chunk(size, wc.wr_id + IN_FLIGHT);
	}
}

CASE(all_reduce, UC | BARE)
{
	set_up();
	for (int size = 0; size < SIZES; size++) {
		/* The ranks take turns to be the one that is still computing. */
		if (self.requester == size % 2)
			usleep(30000);
		exchange_chunks(size);
	}
}
