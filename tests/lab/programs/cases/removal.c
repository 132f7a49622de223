// SPDX-License-Identifier: GPL-2.0
/* A program whose device is removed gets an error for every request, old or new. */
#include <stdlib.h>

#include "case.h"

#define RECEIVES 3

static struct ibv_qp *start_qp(enum ibv_qp_type type, struct ibv_srq *srq, int receives)
{
	self.init.qp_type = type;
	self.init.srq = srq;
	self.attr = qp_default_attr(type);
	create_qp();
	self.partner = qp_address(&self.device, self.qp);
	raise_qp(IBV_QPS_RTS);
	for (int i = 0; i < receives; i++)
		post_receive(i, 100);
	return self.qp;
}

static void expect_posts_refused(struct ibv_qp *qp)
{
	struct ibv_send_wr send = { .opcode = IBV_WR_SEND }, *bad_send;
	struct ibv_recv_wr receive = {}, *bad;

	if (qp->srq)
		CHECK_EQUAL(abs(ibv_post_srq_recv(qp->srq, &receive, &bad)), ENOMEM);
	else
		CHECK_EQUAL(abs(ibv_post_recv(qp, &receive, &bad)), ENOMEM);
	if (qp->qp_type != IBV_QPT_UD)
		CHECK_EQUAL(ibv_post_send(qp, &send, &bad_send), EIO);
}

/* The shell command in REMOVE_DEVICE does the removing. */
CASE(fails_every_request, RC | SOLO)
{
	struct ibv_srq_init_attr init = { .attr = { .max_wr = QUEUE_DEPTH, .max_sge = 1 } };
	struct ibv_srq *srq = ibv_create_srq(self.device.pd, &init);
	const char *command = getenv("REMOVE_DEVICE");
	struct ibv_qp *qps[5];

	CHECK(srq && command);
	qps[0] = start_qp(IBV_QPT_RC, srq, RECEIVES);
	qps[1] = start_qp(IBV_QPT_UC, NULL, RECEIVES);
	qps[2] = start_qp(IBV_QPT_UD, NULL, RECEIVES);
	qps[3] = start_qp(IBV_QPT_RC, NULL, 0);
	qps[4] = start_qp(IBV_QPT_RC, NULL, 0);
	/* This one waits for a receive. */
	post_request(IBV_WR_SEND, 100);

	CHECK_EQUAL(system(command), 0);
	for (size_t i = 0; i < COUNT_OF(qps); i++)
		expect_posts_refused(qps[i]);
	for (int i = 0; i < 3 * RECEIVES + 1; i++)
		expect_status(IBV_WC_WR_FLUSH_ERR);
	expect_no_completion();
}
