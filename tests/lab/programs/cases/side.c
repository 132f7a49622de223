// SPDX-License-Identifier: GPL-2.0
#include "case.h"
#include "support/tcp.h"

struct side self;

static void create_regions(void)
{
	uint8_t *source = map_memory(REGION_SIZE);
	uint8_t *guarded = map_memory(REGION_SIZE + 2 * GUARD_SIZE);

	pattern_fill(source, REGION_SIZE, self.requester, 0);
	memset(guarded, GUARD_BYTE, REGION_SIZE + 2 * GUARD_SIZE);
	self.source = register_memory(self.device.pd, source, REGION_SIZE, IBV_ACCESS_REMOTE_READ);
	self.target =
		register_memory(self.device.pd, guarded + GUARD_SIZE, REGION_SIZE, TARGET_ACCESS);
}

void side_open(enum ibv_qp_type type)
{
	device_open(&self.device, "tbv0");
	self.channel = ibv_create_comp_channel(self.device.context);
	CHECK(self.channel);
	self.cq = ibv_create_cq(self.device.context, 4 * QUEUE_DEPTH, NULL, self.channel, 0);
	CHECK(self.cq);
	create_regions();
	self.attr = qp_default_attr(type);
	self.init = (struct ibv_qp_init_attr_ex){
		.qp_type = type,
		.send_cq = self.cq,
		.recv_cq = self.cq,
		.cap = { QUEUE_DEPTH, QUEUE_DEPTH, 4, 4, 0 },
		.comp_mask = IBV_QP_INIT_ATTR_PD,
		.pd = self.device.pd,
	};
}

void trade(const void *ours, void *theirs, size_t size)
{
	tcp_send(self.socket, ours, size);
	tcp_receive(self.socket, theirs, size);
}

void meet(void)
{
	char token = 0;

	trade(&token, &token, sizeof(token));
}

struct remote_region trade_region(const void *start, uint32_t key)
{
	struct remote_region region = { (uintptr_t)start, key };

	trade(&region, &region, sizeof(region));
	return region;
}

void create_qp(void)
{
	struct ibv_qp_init_attr_ex init = self.init;

	if (init.send_ops_flags)
		init.comp_mask |= IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
	self.qp = ibv_create_qp_ex(self.device.context, &init);
	CHECK(self.qp);
}

void raise_qp(enum ibv_qp_state state)
{
	struct qp_address local = qp_address(&self.device, self.qp);

	qp_aim(&self.attr, &local, &self.partner);
	for (enum ibv_qp_state next = IBV_QPS_INIT; next <= state; next++)
		set_state(next);
}

void set_state(enum ibv_qp_state state)
{
	qp_move(self.qp, &self.attr, state);
}

void introduce(void)
{
	struct qp_address local;

	create_qp();
	local = qp_address(&self.device, self.qp);
	trade(&local, &self.partner, sizeof(local));
	self.partner_source = trade_region(self.source->addr, self.source->rkey);
	self.partner_target = trade_region(self.target->addr, self.target->rkey);
}

void connect_qps(void)
{
	introduce();
	raise_qp(IBV_QPS_RTS);
	if (self.qp->qp_type == IBV_QPT_UD) {
		self.ah = ibv_create_ah(self.device.pd, &self.attr.ah_attr);
		CHECK(self.ah);
	}
	meet();
}

uint8_t *target_at(size_t offset)
{
	return (uint8_t *)self.target->addr + offset;
}

struct ibv_sge piece_of(const struct ibv_mr *mr, size_t offset, size_t length)
{
	return (struct ibv_sge){ (uintptr_t)mr->addr + offset, length, mr->lkey };
}

static bool is_atomic(enum ibv_wr_opcode opcode)
{
	return opcode == IBV_WR_ATOMIC_CMP_AND_SWP || opcode == IBV_WR_ATOMIC_FETCH_AND_ADD;
}

void aim_at(struct remote_region region, int64_t offset)
{
	if (is_atomic(self.wr.opcode)) {
		self.wr.wr.atomic.remote_addr = region.address + offset;
		self.wr.wr.atomic.rkey = region.key;
	} else {
		self.wr.wr.rdma.remote_addr = region.address + offset;
		self.wr.wr.rdma.rkey = region.key;
	}
}

void prepare(enum ibv_wr_opcode opcode, size_t length)
{
	bool reads = opcode == IBV_WR_RDMA_READ;

	self.sge = piece_of(reads || is_atomic(opcode) ? self.target : self.source, 0, length);
	self.wr = (struct ibv_send_wr){
		.opcode = opcode,
		.sg_list = &self.sge,
		.num_sge = !!length,
		.send_flags = IBV_SEND_SIGNALED,
	};
	if (self.qp->qp_type != IBV_QPT_UD) {
		aim_at(reads ? self.partner_source : self.partner_target, 0);
		return;
	}
	self.wr.wr.ud.ah = self.ah;
	self.wr.wr.ud.remote_qpn = self.partner.number;
	self.wr.wr.ud.remote_qkey = QKEY;
}

void post(void)
{
	struct ibv_send_wr *bad;

	CHECK_EQUAL(ibv_post_send(self.qp, &self.wr, &bad), 0);
}

void post_request(enum ibv_wr_opcode opcode, size_t length)
{
	prepare(opcode, length);
	post();
}

void post_receive_list(struct ibv_sge *sges, int count, uint64_t id)
{
	struct ibv_recv_wr wr = { .wr_id = id, .sg_list = sges, .num_sge = count }, *bad;

	if (self.init.srq)
		CHECK_EQUAL(ibv_post_srq_recv(self.init.srq, &wr, &bad), 0);
	else
		CHECK_EQUAL(ibv_post_recv(self.qp, &wr, &bad), 0);
}

void post_receive(size_t offset, size_t length)
{
	struct ibv_sge sge = piece_of(self.target, offset, length);

	post_receive_list(&sge, !!length, offset);
}

void ready_to_receive(size_t length)
{
	if (!self.requester)
		post_receive(0, length);
	meet();
}
