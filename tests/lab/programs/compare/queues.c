// SPDX-License-Identifier: GPL-2.0
/* Completion queues, the shared receive queue and address handles. */
#include "calls.h"

static struct ibv_srq *create_srq(int side, uint32_t depth, uint32_t sges)
{
	struct ibv_srq_init_attr init = { .attr = { .max_wr = depth, .max_sge = sges } };

	return ibv_create_srq(world.pds[0][side], &init);
}

static struct ibv_cq *create_cq(int side, int depth, void *context, int vector)
{
	return ibv_create_cq(world.devices[side].context, depth, context, world.channels[side],
			     vector);
}

void create_queues(void)
{
	struct ibv_ah_attr route = route_to(world.devices[OURS].gid);

	route.grh.traffic_class = 4 * below(64);
	route.grh.hop_limit = 1 + below(255);
	for (int pd = 0; pd < PDS; pd++)
		CHECK(!CREATE(world.ahs[pd], ibv_create_ah(world.pds[pd][side], &route)));
	FOR_EACH(cq, world.cqs)
		CHECK(!CREATE(cq->cq, create_cq(side, CQ_DEPTH, cq, 0)));
	CHECK(!CREATE(world.srq, create_srq(side, 15, MAX_SGES)));
}

/* A negative size stands for one more than the device allows. */
static int size_or_excess(int size, int limit)
{
	return size < 0 ? limit + 1 : size;
}

static void try_new_cq(void)
{
	int depth = ONE_OF(-1, 0, 1, 2, 100), bad_vector = one_in(5);
	struct ibv_cq *cq[SIDES];

	note("create_cq: depth %d, bad vector %d", depth, bad_vector);
	if (CREATE(cq, create_cq(side, size_or_excess(depth, world.limits[side].max_cqe), NULL,
				 bad_vector * world.devices[side].context->num_comp_vectors)))
		return;
	ON_BOTH(cq[side]->cqe < depth);
	ON_BOTH(ibv_destroy_cq(cq[side]));
}

void try_cq(void)
{
	int depth = ONE_OF(-1, 0, CQ_DEPTH, 300, 1000), solicited = one_in(2);
	struct cq *cq = ANY(world.cqs);

	if (one_in(8)) {
		try_new_cq();
	} else if (one_in(6)) {
		note("resize_cq cq%td: depth %d", cq - world.cqs, depth);
		ON_BOTH(ibv_resize_cq(cq->cq[side],
				      size_or_excess(depth, world.limits[side].max_cqe)));
		ON_BOTH(cq->cq[side]->cqe < depth);
	} else {
		note("req_notify_cq cq%td: solicited %d", cq - world.cqs, solicited);
		ON_BOTH(ibv_req_notify_cq(cq->cq[side], solicited));
	}
}

static void try_new_srq(void)
{
	int depth = ONE_OF(-1, 0, 1, 20, 20), sges = ONE_OF(-1, 0, 1, 16);
	struct ibv_srq *srq[SIDES];

	note("create_srq: depth %d, %d SGEs", depth, sges);
	if (!CREATE(srq, create_srq(side, size_or_excess(depth, world.limits[side].max_srq_wr),
				    size_or_excess(sges, world.limits[side].max_srq_sge))))
		ON_BOTH(ibv_destroy_srq(srq[side]));
}

static int modify_srq(int side, int depth, int limit, int mask)
{
	struct ibv_srq_attr attr = {
		.max_wr = size_or_excess(depth, world.limits[side].max_srq_wr),
		.srq_limit = limit,
	};

	return ibv_modify_srq(world.srq[side], &attr, mask);
}

void try_srq(void)
{
	int depth = ONE_OF(-1, 0, 3, 7, 15, 31), limit = ONE_OF(0, 1, 2, 3, 5, 8, 16, 40);
	int mask = ONE_OF(IBV_SRQ_MAX_WR, IBV_SRQ_LIMIT, IBV_SRQ_LIMIT);

	if (one_in(5)) {
		try_new_srq();
		return;
	}
	note("modify_srq: depth %d, limit %d, mask %#x", depth, limit, mask);
	ON_BOTH(modify_srq(side, depth, limit, mask));
}

void try_address(void)
{
	struct ibv_ah_attr route = route_to(world.devices[OURS].gid);
	struct ibv_ah *ah[SIDES];

	route.is_global = !one_in(5);
	route.port_num = ONE_OF(0, PORT, PORT, PORT, 2);
	route.grh.sgid_index = ONE_OF(0, GID_INDEX, GID_INDEX, 50);
	note("create_ah: global %d, port %d, GID %d", route.is_global, route.port_num,
	     route.grh.sgid_index);
	if (!CREATE(ah, ibv_create_ah(world.pds[0][side], &route)))
		ON_BOTH(ibv_destroy_ah(ah[side]));
}

void try_busy_objects(void)
{
	struct qp *qp = ANY(world.qps);

	note("destroy the PD, CQ and SRQ of qp%d", qp_index(qp));
	CHECK(ON_BOTH(ibv_dealloc_pd(qp->qp[side]->pd)));
	CHECK(ON_BOTH(ibv_destroy_cq(qp->qp[side]->recv_cq)));
	if (qp->shares)
		CHECK(ON_BOTH(ibv_destroy_srq(world.srq[side])));
}
