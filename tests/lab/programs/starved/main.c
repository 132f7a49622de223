// SPDX-License-Identifier: GPL-2.0
/*
 * Calls each verb while the kernel is short of memory, and then uses what the verbs made. Every QP
 * sends to itself. tests/lab/starve.py runs this, having chosen which allocations count.
 */
#include <stdio.h>

#include "support/pattern.h"
#include "support/rdma.h"
#include "walk.h"

#define LENGTH 3000
#define GRH_SIZE 40
#define MEMORY_SIZE (8 * KIB)
#define ACCESS (IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND | REMOTE_ACCESS)
#define DEPTH 16
#define MULTICAST_QPN 0xffffff
#define PATIENCE_SECONDS 40
#define UD_MESSAGES 5

static const union ibv_gid group = { .raw = { [10] = 0xff, 0xff, 239, 1, 2, 3 } };

static struct device device;
static uint8_t *source, *target;
static uint64_t seed;

static struct objects {
	struct ibv_pd *pd;
	struct ibv_mr *mr;
	struct ibv_mw *mw;
	struct ibv_cq *cq;
	struct ibv_srq *srq;
	struct ibv_ah *ah;
	struct ibv_qp *qp;
	bool multicast;
} made;

static void make_basics(struct ibv_context *context, struct ibv_comp_channel *channel)
{
	MAKE(made.pd, ibv_alloc_pd, context);
	MAKE(made.mr, ibv_reg_mr, made.pd, source, MEMORY_SIZE, ACCESS);
	MAKE(made.cq, ibv_create_cq, context, DEPTH, NULL, channel, 0);
}

static void make_srq(void)
{
	struct ibv_srq_init_attr init = { .attr = { .max_wr = DEPTH, .max_sge = 1 } };

	MAKE(made.srq, ibv_create_srq, made.pd, &init);
}

static void move_qp(enum ibv_qp_state state)
{
	struct ibv_qp_attr attr = qp_default_attr(made.qp->qp_type);
	struct qp_address self = qp_address(&device, made.qp);
	bool resumes = made.qp->state == IBV_QPS_SQD;

	qp_aim(&attr, &self, &self);
	attr.qp_state = state;
	CALL(ibv_modify_qp, made.qp, &attr,
	     resumes ? IBV_QP_STATE : qp_required_mask(made.qp->qp_type, state));
}

static void raise_qp(void)
{
	move_qp(IBV_QPS_INIT);
	move_qp(IBV_QPS_RTR);
	move_qp(IBV_QPS_RTS);
}

static void make_qp(enum ibv_qp_type type)
{
	struct ibv_qp_init_attr init = {
		.send_cq = made.cq,
		.recv_cq = made.cq,
		.srq = made.srq,
		.cap = { DEPTH, DEPTH, 1, 1, 0 },
		.qp_type = type,
		.sq_sig_all = 1,
	};

	MAKE(made.qp, ibv_create_qp, made.pd, &init);
	raise_qp();
}

static void make_ud(bool multicast)
{
	struct ibv_ah_attr route = route_to(multicast ? group : device.gid);

	make_qp(IBV_QPT_UD);
	MAKE(made.ah, ibv_create_ah, made.pd, &route);
	made.multicast = multicast;
	if (multicast)
		CALL(ibv_attach_mcast, made.qp, &group, 0);
}

static void destroy_all(void)
{
	CHECK(!made.multicast || !ibv_detach_mcast(made.qp, &group, 0));
	CHECK(!made.mw || !ibv_dealloc_mw(made.mw));
	CHECK(!ibv_destroy_qp(made.qp));
	CHECK(!made.ah || !ibv_destroy_ah(made.ah));
	CHECK(!made.srq || !ibv_destroy_srq(made.srq));
	CHECK(!ibv_destroy_cq(made.cq));
	CHECK(!ibv_dereg_mr(made.mr));
	CHECK(!ibv_dealloc_pd(made.pd));
	made = (struct objects){};
}

static void complete(int count)
{
	double deadline = now() + PATIENCE_SECONDS;
	struct ibv_wc wc;

	while (count--) {
		while (!ibv_poll_cq(made.cq, 1, &wc))
			CHECK(now() < deadline);
		CHECK_EQUAL(wc.status, IBV_WC_SUCCESS);
	}
}

static void post_receive(void)
{
	struct ibv_sge sge = { (uintptr_t)target, GRH_SIZE + LENGTH, made.mr->lkey };
	struct ibv_recv_wr wr = { .sg_list = &sge, .num_sge = 1 }, *bad;

	CHECK(!(made.srq ? ibv_post_srq_recv(made.srq, &wr, &bad) :
			   ibv_post_recv(made.qp, &wr, &bad)));
}

static void post(enum ibv_wr_opcode opcode)
{
	struct ibv_sge sge = { (uintptr_t)source, LENGTH, made.mr->lkey };
	struct ibv_send_wr wr = { .sg_list = &sge, .num_sge = 1, .opcode = opcode }, *bad;

	pattern_fill(source, LENGTH, ++seed, 0);
	if (made.ah) {
		wr.wr.ud.ah = made.ah;
		wr.wr.ud.remote_qpn = made.multicast ? MULTICAST_QPN : made.qp->qp_num;
		wr.wr.ud.remote_qkey = QKEY;
	} else {
		wr.wr.rdma.remote_addr = (uintptr_t)target;
		wr.wr.rdma.rkey = made.mw ? made.mw->rkey : made.mr->rkey;
	}
	CHECK_EQUAL(ibv_post_send(made.qp, &wr, &bad), 0);
}

static bool arrived(void)
{
	return pattern_match(target + (made.ah ? GRH_SIZE : 0), LENGTH, seed, 0) == LENGTH;
}

static void send_message(void)
{
	post_receive();
	post(IBV_WR_SEND);
	complete(2);
	CHECK(arrived());
}

static void finish(void)
{
	shortage_end();
	send_message();
	destroy_all();
}

static void context_scenario(void)
{
	struct ibv_comp_channel *channel;
	struct ibv_context *context;

	shortage_begin();
	MAKE(context, ibv_open_device, device.context->device);
	MAKE(channel, ibv_create_comp_channel, context);
	make_basics(context, channel);
	shortage_end();
	make_qp(IBV_QPT_RC);
	finish();
	CHECK(!ibv_destroy_comp_channel(channel));
	CHECK(!ibv_close_device(context));
}

static void rc_scenario(void)
{
	make_basics(device.context, NULL);
	shortage_begin();
	make_qp(IBV_QPT_RC);
	move_qp(IBV_QPS_SQD);
	move_qp(IBV_QPS_RTS);
	finish();
}

static void uc_scenario(void)
{
	make_basics(device.context, NULL);
	shortage_begin();
	make_qp(IBV_QPT_UC);
	move_qp(IBV_QPS_ERR);
	move_qp(IBV_QPS_RESET);
	raise_qp();
	finish();
}

static void ud_scenario(void)
{
	make_basics(device.context, NULL);
	shortage_begin();
	make_ud(true);
	finish();
}

static void srq_and_window_scenario(void)
{
	struct ibv_mw_bind bind = { .send_flags = IBV_SEND_SIGNALED };

	make_basics(device.context, NULL);
	shortage_begin();
	make_srq();
	MAKE(made.mw, ibv_alloc_mw, made.pd, IBV_MW_TYPE_1);
	shortage_end();
	make_qp(IBV_QPT_RC);
	bind.bind_info = (struct ibv_mw_bind_info){ made.mr, (uintptr_t)target, LENGTH,
						    IBV_ACCESS_REMOTE_WRITE };
	CHECK(!ibv_bind_mw(made.qp, made.mw, &bind));
	post(IBV_WR_RDMA_WRITE);
	complete(2);
	CHECK(arrived());
	finish();
}

/* Both queues hold an entry, which must outlive a resize that fails. */
static void resize_scenario(void)
{
	struct ibv_srq_attr larger = { .max_wr = 10 * DEPTH };

	make_basics(device.context, NULL);
	make_srq();
	make_qp(IBV_QPT_RC);
	post_receive();
	post(IBV_WR_RDMA_WRITE);
	shortage_begin();
	CALL(ibv_resize_cq, made.cq, 10 * DEPTH);
	CALL(ibv_modify_srq, made.srq, &larger, IBV_SRQ_MAX_WR);
	shortage_end();
	post(IBV_WR_SEND);
	complete(3);
	CHECK(arrived());
	finish();
}

static void connected_post_scenario(void)
{
	make_basics(device.context, NULL);
	make_qp(IBV_QPT_RC);
	shortage_begin();
	send_message();
	finish();
}

/* The send waits for memory. */
static void ud_post_scenario(void)
{
	make_basics(device.context, NULL);
	make_ud(true);
	shortage_begin();
	send_message();
	finish();
}

/* For a caller that makes the receiving side lose all but the last of the messages. */
static void receive_last_message(void)
{
	make_basics(device.context, NULL);
	make_ud(false);
	post_receive();
	for (int i = 0; i < UD_MESSAGES; i++)
		post(IBV_WR_SEND);
	complete(UD_MESSAGES + 1);
	CHECK(arrived());
	destroy_all();
}

static void walk_both_ways(const char *name, void (*scenario)(void))
{
	walk(name, scenario, BRIEF);
	walk(name, scenario, LASTING);
}

int main(int argc, char **argv)
{
	const char *task = argc == 2 ? argv[1] : "";

	source = map_memory(MEMORY_SIZE);
	target = source + MEMORY_SIZE / 2;
	memset(source, 0, MEMORY_SIZE);
	device_open(&device, "tbv0");

	if (!strcmp(task, "objects")) {
		walk_both_ways("context", context_scenario);
		walk_both_ways("rc", rc_scenario);
		walk_both_ways("uc", uc_scenario);
		walk_both_ways("ud", ud_scenario);
		walk_both_ways("srq_and_window", srq_and_window_scenario);
	} else if (!strcmp(task, "resizes")) {
		walk_both_ways("resize", resize_scenario);
	} else if (!strcmp(task, "posts")) {
		walk("connected_post", connected_post_scenario, BRIEF);
		walk("ud_post", ud_post_scenario, BRIEF);
	} else if (!strcmp(task, "receives")) {
		receive_last_message();
	} else {
		fail("usage: tbv-starved objects|resizes|posts|receives");
	}
	return 0;
}
