// SPDX-License-Identifier: GPL-2.0
/*
 * The verbs calls that RCCL makes for one channel, in its order. The receiver writes an offer into
 * the sender's memory, and the sender spins on it and writes the data. RCCL itself needs a GPU.
 */
#include <netinet/in.h>
#include <stdio.h>

#include "case.h"

#define SLOTS 256
#define TRANSFERS 300
#define BUFFER_SIZE (256 * KIB)
#define ACCESS (IBV_ACCESS_LOCAL_WRITE | REMOTE_ACCESS | IBV_ACCESS_RELAXED_ORDERING)

static struct offer {
	uint64_t address;
	uint32_t size;
	uint32_t key;
	uint64_t unused[5];
	volatile uint64_t number; /* the sender spins on this, then reads the rest */
} offers[SLOTS];

static struct ibv_mr *offers_mr, *buffer;
static struct remote_region partner_offers;
static struct ibv_qp *data_qp, *flush_qp;

static void check_gid_is_ipv4_roce_v2(void)
{
	char path[IBV_SYSFS_PATH_MAX + 64], type[16] = "";
	struct in6_addr address;
	FILE *file;

	snprintf(path, sizeof(path), "%s/ports/%d/gid_attrs/types/%d",
		 self.device.context->device->ibdev_path, PORT, GID_INDEX);
	file = fopen(path, "r");
	CHECK(file && fgets(type, sizeof(type), file));
	fclose(file);
	CHECK(!strcmp(type, "RoCE v2\n"));
	memcpy(&address, &self.device.gid, sizeof(address));
	CHECK(IN6_IS_ADDR_V4MAPPED(&address));
}

static enum ibv_mtu probe_device(void)
{
	struct ibv_device_attr device;
	struct ibv_port_attr port;

	CHECK_EQUAL(ibv_fork_init(), 0);
	device_open(&self.device, "tbv0");
	CHECK_EQUAL(ibv_query_device(self.device.context, &device), 0);
	CHECK_EQUAL(ibv_query_port(self.device.context, PORT, &port), 0);
	CHECK_EQUAL(port.state, IBV_PORT_ACTIVE);
	CHECK_EQUAL(port.link_layer, IBV_LINK_LAYER_ETHERNET);
	CHECK(device.node_guid && port.active_speed && port.active_width);
	CHECK(!ibv_reg_dmabuf_mr(self.device.pd, 0, 0, 0, -1, 0));
	CHECK(errno == EOPNOTSUPP || errno == EPROTONOSUPPORT);
	check_gid_is_ipv4_roce_v2();
	return port.active_mtu;
}

static struct ibv_qp *open_qp(uint32_t receives, int access, bool to_itself)
{
	struct qp_address local;
	struct ibv_ece ece;

	self.init.cap = (struct ibv_qp_cap){ 2 * SLOTS, receives, 1, 1, 0 };
	create_qp();
	self.attr.qp_access_flags = access;
	set_state(IBV_QPS_INIT);
	CHECK_EQUAL(ibv_query_ece(self.qp, &ece), EOPNOTSUPP);
	local = qp_address(&self.device, self.qp);
	local.psn = 0;
	self.partner = local;
	if (!to_itself)
		trade(&local, &self.partner, sizeof(local));
	qp_aim(&self.attr, &local, &self.partner);
	set_state(IBV_QPS_RTR);
	set_state(IBV_QPS_RTS);
	return self.qp;
}

static void set_up(void)
{
	self.attr = qp_default_attr(IBV_QPT_RC);
	self.attr.path_mtu = probe_device();
	self.attr.timeout = 20;
	self.attr.retry_cnt = 7;
	self.attr.max_rd_atomic = 1;
	self.attr.max_dest_rd_atomic = 1;
	self.cq = ibv_create_cq(self.device.context, 2 * SLOTS, NULL, NULL, 0);
	CHECK(self.cq);
	self.init = (struct ibv_qp_init_attr_ex){
		.qp_type = IBV_QPT_RC,
		.send_cq = self.cq,
		.recv_cq = self.cq,
		.comp_mask = IBV_QP_INIT_ATTR_PD,
		.pd = self.device.pd,
	};
	data_qp = open_qp(self.requester ? 0 : SLOTS, IBV_ACCESS_REMOTE_WRITE, false);
	if (!self.requester)
		flush_qp = open_qp(0, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ, true);
	offers_mr = register_memory(self.device.pd, offers, sizeof(offers), ACCESS);
	buffer = register_memory(self.device.pd, map_memory(BUFFER_SIZE), BUFFER_SIZE, ACCESS);
	partner_offers = trade_region(offers, offers_mr->rkey);
}

static void prepare_on(struct ibv_qp *qp, enum ibv_wr_opcode opcode, struct ibv_sge sge)
{
	self.qp = qp;
	self.sge = sge;
	self.wr = (struct ibv_send_wr){ .opcode = opcode, .sg_list = &self.sge, .num_sge = 1 };
}

static void send_transfer(uint64_t number)
{
	const struct offer *offer = &offers[number % SLOTS];
	struct ibv_send_wr notice = {
		.opcode = IBV_WR_RDMA_WRITE_WITH_IMM,
		.send_flags = IBV_SEND_SIGNALED,
	};

	for (double since = now(); offer->number != number;)
		CHECK(now() - since < self.patience);
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	pattern_fill(buffer->addr, offer->size, number, 0);
	prepare_on(data_qp, IBV_WR_RDMA_WRITE, piece_of(buffer, 0, offer->size));
	aim_at((struct remote_region){ offer->address, offer->key }, 0);
	notice.imm_data = offer->size;
	self.wr.next = &notice;
	post();
	expect_done(IBV_WC_RDMA_WRITE);
}

static void flush_by_reading(void)
{
	offers[0].unused[0] = ~*(uint8_t *)buffer->addr;
	prepare_on(flush_qp, IBV_WR_RDMA_READ,
		   piece_of(offers_mr, offsetof(struct offer, unused), 1));
	aim_at((struct remote_region){ (uintptr_t)buffer->addr, buffer->rkey }, 0);
	self.wr.send_flags = IBV_SEND_SIGNALED;
	post();
	expect_done(IBV_WC_RDMA_READ);
	CHECK(!memcmp(offers[0].unused, buffer->addr, 1));
}

static void receive_transfer(uint64_t number)
{
	size_t slot = number % SLOTS, size = BUFFER_SIZE >> number % 20;
	struct ibv_wc wc;

	offers[slot] = (struct offer){ (uintptr_t)buffer->addr, size, buffer->rkey, {}, number };
	prepare_on(data_qp, IBV_WR_RDMA_WRITE,
		   piece_of(offers_mr, slot * sizeof(*offers), sizeof(*offers)));
	post_receive_list(NULL, 0, number);
	aim_at(partner_offers, slot * sizeof(*offers));
	self.wr.send_flags = slot ? 0 : IBV_SEND_SIGNALED;
	post();
	for (int left = slot ? 1 : 2; left; left--) {
		wc = expect_status(IBV_WC_SUCCESS);
		if (wc.opcode != IBV_WC_RDMA_WRITE)
			CHECK(wc.opcode == IBV_WC_RECV_RDMA_WITH_IMM && wc.imm_data == size);
	}
	CHECK_EQUAL(pattern_match(buffer->addr, size, number, 0), size);
	flush_by_reading();
}

CASE(one_channel, RC | BARE)
{
	set_up();
	for (uint64_t number = 1; number <= TRANSFERS; number++) {
		if (self.requester)
			send_transfer(number);
		else
			receive_transfer(number);
	}
}
