// SPDX-License-Identifier: GPL-2.0
/* Queue pairs, and sending through one. */
#include <unistd.h>

#include "support/pattern.h"
#include "ud.h"

#define REST_US 1000

void rest(void)
{
	usleep(REST_US);
}

struct ibv_qp *create_qp(enum ibv_qp_type type, uint32_t sends, uint32_t receives)
{
	struct ibv_cq *cq = ibv_create_cq(device.context, sends + receives, NULL, NULL, 0);
	struct ibv_qp_init_attr init = {
		.send_cq = cq,
		.recv_cq = cq,
		.cap = { sends, receives, .max_send_sge = 1, .max_recv_sge = 1 },
		.qp_type = type,
		.sq_sig_all = 1,
	};
	struct ibv_qp *qp;

	CHECK(cq);
	qp = ibv_create_qp(device.pd, &init);
	CHECK(qp);
	set_state(qp, IBV_QPS_INIT);
	return qp;
}

void set_state(struct ibv_qp *qp, enum ibv_qp_state state)
{
	struct ibv_qp_attr attr = qp_default_attr(qp->qp_type);

	qp_move(qp, &attr, state);
}

struct ibv_qp *create_ud_qp(uint32_t sends, uint32_t receives)
{
	struct ibv_qp *qp = create_qp(IBV_QPT_UD, sends, receives);

	set_state(qp, IBV_QPS_RTR);
	set_state(qp, IBV_QPS_RTS);
	return qp;
}

void sender_open(struct sender *sender, uint32_t depth)
{
	size_t size = (depth + 1) * (size_t)MTU;

	*sender = (struct sender){
		.qp = create_ud_qp(depth, 1),
		.mr = register_memory(device.pd, map_memory(size), size, 0),
		.depth = depth,
	};
}

void sender_post(struct sender *sender, struct destination to, uint32_t length, uint64_t seed)
{
	uint8_t *bytes = (uint8_t *)sender->mr->addr + sender->posted % sender->depth * MTU;
	struct ibv_sge sge = { (uintptr_t)bytes, length, sender->mr->lkey };
	struct ibv_send_wr *bad, wr = {
		.wr_id = sender->posted++,
		.sg_list = &sge,
		.num_sge = 1,
		.opcode = IBV_WR_SEND,
		.wr.ud = { to.ah, to.qp, QKEY },
	};

	if (length <= MTU)
		pattern_fill(bytes, length, seed, 0);
	CHECK_EQUAL(ibv_post_send(sender->qp, &wr, &bad), 0);
}

bool sender_poll(struct sender *sender, enum ibv_wc_status *status)
{
	struct ibv_wc wc;

	if (!ibv_poll_cq(sender->qp->send_cq, 1, &wc))
		return false;
	CHECK_EQUAL(wc.wr_id, sender->completed++);
	*status = wc.status;
	return true;
}
