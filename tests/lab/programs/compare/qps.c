// SPDX-License-Identifier: GPL-2.0
/* Queue pairs: making them, and changing their states and attributes. */
#include "calls.h"
#include "observe.h"

#define RC_OPS (IBV_QP_EX_WITH_ATOMIC_WRITE | IBV_QP_EX_WITH_FLUSH)

static struct ibv_qp *create_on(int side, struct ibv_qp_init_attr_ex init, const struct cq *sends,
				const struct cq *receives, bool shares)
{
	init.comp_mask = IBV_QP_INIT_ATTR_PD;
	if (init.send_ops_flags)
		init.comp_mask |= IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
	init.pd = world.pds[0][side];
	init.send_cq = sends->cq[side];
	init.recv_cq = receives->cq[side];
	init.srq = shares ? world.srq[side] : NULL;
	return ibv_create_qp_ex(world.devices[side].context, &init);
}

static void forget_work_of(const struct qp *qp)
{
	for (unsigned int id = 0; id < world.work_count; id++)
		if (world.work[id].qp == qp)
			world.work[id].pending = false;
}

static void replace_qp(struct qp *qp, enum ibv_qp_type type)
{
	const struct cq *sends = ANY(world.cqs), *receives = ANY(world.cqs);
	struct ibv_qp_init_attr_ex init = {
		.qp_context = qp,
		.qp_type = type,
		.cap = { SEND_DEPTH, ONE_OF(3, 7, 15), MAX_SGES, MAX_SGES, 16 * MAX_SGES },
		.send_ops_flags = type == IBV_QPT_RC ? RC_OPS : 0,
	};

	if (qp->qp[OURS]) {
		free_windows_of(qp);
		note("destroy_qp qp%d", qp_index(qp));
		CHECK(!ON_BOTH(ibv_destroy_qp(qp->qp[side])));
		forget_work_of(qp);
	}
	init.sq_sig_all = one_in(4);
	*qp = (struct qp){ .type = type, .shares = one_in(4), .attr = qp_default_attr(type) };
	note("create_qp qp%d: type %d, cq%td and cq%td, SRQ %d, %d receives, signals all %d",
	     qp_index(qp), type, sends - world.cqs, receives - world.cqs, qp->shares,
	     init.cap.max_recv_wr, init.sq_sig_all);
	CHECK(!CREATE(qp->qp, create_on(side, init, sends, receives, qp->shares)));
}

static int modify_on(int side, const struct qp *qp, struct ibv_qp_attr attr, int mask)
{
	attr.dest_qp_num = partner_of(qp)->qp[side]->qp_num;
	return ibv_modify_qp(qp->qp[side], &attr, mask);
}

static int modify_with(struct qp *qp, struct ibv_qp_attr attr, int mask)
{
	int error;

	note("modify_qp qp%d: state %d to %d, mask %#x, access %#x", qp_index(qp), qp->state,
	     attr.qp_state, mask, attr.qp_access_flags);
	error = ON_BOTH(modify_on(side, qp, attr, mask));
	if (error || attr.qp_state != IBV_QPS_RESET)
		return error;

	if (qp->sends && accepted(STALE_SENDS))
		CHECK(!modify_on(SOFT_ROCE, qp, attr, IBV_QP_STATE));
	forget_work_of(qp);
	qp->sends = 0;
	qp->in_step = false;
	partner_of(qp)->in_step = false;
	return 0;
}

int modify_qp(struct qp *qp, enum ibv_qp_state state, int mask)
{
	int error;

	qp->attr.qp_state = state;
	error = modify_with(qp, qp->attr, mask | IBV_QP_STATE);
	/* The move to the error state is left for the devices to report. */
	if (!error && state != IBV_QPS_ERR)
		qp->state = state;
	return error;
}

void reset_qp(struct qp *qp)
{
	CHECK(!modify_qp(qp, IBV_QPS_RESET, 0));
}

bool can_drain(const struct qp *qp)
{
	return qp->sends < SEND_DEPTH || !accepted(STUCK_DRAIN);
}

static int any_rights(void)
{
	int rights = most_of(REMOTE_ACCESS | IBV_ACCESS_FLUSH_GLOBAL, 12);

	if (!(rights & IBV_ACCESS_FLUSH_GLOBAL) && accepted(FLUSH_RIGHTS))
		rights |= IBV_ACCESS_FLUSH_GLOBAL;
	return rights;
}

/* No timer runs out by chance, and a missing receive is an error at once. */
static void choose_attributes(struct qp *qp, enum ibv_mtu mtu)
{
	struct ibv_qp_attr *attr = &qp->attr;

	attr->ah_attr = route_to(world.devices[OURS].gid);
	attr->qp_access_flags = any_rights();
	attr->path_mtu = mtu;
	attr->timeout = ONE_OF(0, 28, 31);
	attr->retry_cnt = below(8);
	attr->rnr_retry = 0;
	attr->min_rnr_timer = below(32);
	attr->max_rd_atomic = ONE_OF(1, 2, 3, 4);
	attr->max_dest_rd_atomic = ONE_OF(4, 5, 16);
	attr->sq_psn = one_in(2) ? below(1 << 24) : 0xffffff - below(8);
	partner_of(qp)->attr.rq_psn = attr->sq_psn;
}

static void raise_qp(struct qp *qp, enum ibv_qp_state last)
{
	for (enum ibv_qp_state state = IBV_QPS_INIT; state <= last; state++)
		CHECK(!modify_qp(qp, state, qp_required_mask(qp->type, state)));
}

void connect_pair(struct qp *qp)
{
	enum ibv_mtu mtu = IBV_MTU_256 + below(5);
	struct qp *partner = partner_of(qp);

	note("connect qp%d and qp%d: MTU %d", qp_index(qp), qp_index(partner), 128 << mtu);
	reset_qp(qp);
	reset_qp(partner);
	choose_attributes(qp, mtu);
	choose_attributes(partner, mtu);
	raise_qp(qp, IBV_QPS_RTS);
	raise_qp(partner, one_in(6) ? IBV_QPS_RTR : IBV_QPS_RTS);
	qp->in_step = true;
	partner->in_step = true;
}

void create_pair(struct qp *qp)
{
	enum ibv_qp_type type = ONE_OF(IBV_QPT_RC, IBV_QPT_RC, IBV_QPT_UC, IBV_QPT_UD);

	replace_qp(qp, type);
	replace_qp(partner_of(qp), type);
	connect_pair(qp);
}

void replace_impatient_qps(void)
{
	FOR_EACH(qp, world.qps) {
		if (!qp->impatient)
			continue;
		qp->impatient = false;
		if (accepted(STALE_SENDS))
			create_pair(qp);
		else
			connect_pair(qp);
	}
}

void try_new_pair(void)
{
	create_pair(ANY(world.qps));
}

static struct ibv_qp *create_sized(int side, struct ibv_qp_init_attr_ex init, int excess)
{
	const struct ibv_device_attr *limits = &world.limits[side];

	if (excess == 1)
		init.cap.max_send_wr = limits->max_qp_wr + 1;
	if (excess == 2)
		init.cap.max_recv_wr = limits->max_qp_wr + 1;
	return create_on(side, init, world.cqs, world.cqs, false);
}

static bool gives_less(struct ibv_qp *qp, const struct ibv_qp_cap *asked)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	CHECK(!ibv_query_qp(qp, &attr, IBV_QP_CAP, &init));
	return init.cap.max_send_wr < asked->max_send_wr ||
	       init.cap.max_recv_wr < asked->max_recv_wr ||
	       init.cap.max_send_sge < asked->max_send_sge ||
	       init.cap.max_recv_sge < asked->max_recv_sge ||
	       init.cap.max_inline_data < asked->max_inline_data;
}

void try_qp_sizes(void)
{
	struct ibv_qp_init_attr_ex init = {};
	struct ibv_qp_cap *cap = &init.cap;
	int excess = below(10);
	struct ibv_qp *qp[SIDES];

	init.qp_type = ONE_OF(IBV_QPT_RC, IBV_QPT_UC, IBV_QPT_UD, IBV_QPT_RAW_PACKET);
	cap->max_send_wr = ONE_OF(0, 1, 64);
	cap->max_recv_wr = ONE_OF(0, 1, 64);
	cap->max_send_sge = ONE_OF(0, 1, 2, 32, 33);
	cap->max_recv_sge = ONE_OF(0, 1, 2, 32, 33);
	cap->max_inline_data = ONE_OF(0, 1, 100, 512, 513);
	note("create_qp: type %d, %u and %u requests, %u and %u SGEs, %u inline, excess %d",
	     init.qp_type, cap->max_send_wr, cap->max_recv_wr, cap->max_send_sge, cap->max_recv_sge,
	     cap->max_inline_data, excess);
	if (CREATE(qp, create_sized(side, init, excess)))
		return;
	ON_BOTH(gives_less(qp[side], cap));
	ON_BOTH(ibv_destroy_qp(qp[side]));
}

static void spoil_value(struct ibv_qp_attr *attr)
{
	int choice = below(6);

	note("  with bad value %d", choice);
	if (choice == 0)
		attr->port_num = 2;
	else if (choice == 1)
		attr->timeout = 32;
	else if (choice == 2)
		attr->max_rd_atomic = 200;
	else if (choice == 3)
		attr->path_mtu = IBV_MTU_4096 + 1;
	else if (choice == 4)
		attr->ah_attr.is_global = 0;
	else if (!accepted(UNCHECKED_ATTRIBUTES))
		attr->min_rnr_timer = 32;
}

static int any_attribute(void)
{
	return ONE_OF(IBV_QP_CUR_STATE, IBV_QP_EN_SQD_ASYNC_NOTIFY, IBV_QP_ACCESS_FLAGS,
		      IBV_QP_ACCESS_FLAGS, IBV_QP_PKEY_INDEX, IBV_QP_PORT, IBV_QP_QKEY, IBV_QP_AV,
		      IBV_QP_AV, IBV_QP_PATH_MTU, IBV_QP_TIMEOUT, IBV_QP_RETRY_CNT,
		      IBV_QP_RNR_RETRY, IBV_QP_RQ_PSN, IBV_QP_MAX_QP_RD_ATOMIC,
		      IBV_QP_MIN_RNR_TIMER, IBV_QP_SQ_PSN, IBV_QP_MAX_DEST_RD_ATOMIC,
		      IBV_QP_DEST_QPN);
}

static enum ibv_qp_state any_next_state(enum ibv_qp_state state)
{
	if (one_in(3))
		return below(IBV_QPS_ERR + 1);
	if (state == IBV_QPS_ERR)
		return IBV_QPS_RESET;
	return state < IBV_QPS_RTS ? state + 1 : (unsigned int)ONE_OF(IBV_QPS_RTS, IBV_QPS_SQD);
}

static void modify_at_random(struct qp *qp)
{
	struct ibv_qp_attr attr = qp->attr;
	int mask = 0;

	attr.cur_qp_state = qp->state;
	attr.qp_state = any_next_state(qp->state);
	attr.en_sqd_async_notify = 1;
	attr.qp_access_flags = any_rights();
	attr.min_rnr_timer = below(32);
	attr.ah_attr.grh.traffic_class = 4 * below(64);
	if (attr.qp_state == IBV_QPS_SQD && !can_drain(qp))
		return;

	if (attr.qp_state > qp->state)
		mask = qp_required_mask(qp->type, attr.qp_state);
	if (attr.qp_state == IBV_QPS_SQD && qp->state == IBV_QPS_RTS && one_in(2))
		mask |= IBV_QP_EN_SQD_ASYNC_NOTIFY;
	if (attr.qp_state == qp->state || one_in(4))
		mask ^= any_attribute();
	if (one_in(6))
		spoil_value(&attr);
	if (!one_in(20) || accepted(UNCHECKED_ATTRIBUTES))
		mask |= IBV_QP_STATE;
	modify_with(qp, attr, mask);
}

void try_modify(void)
{
	struct qp *qp = ANY(world.qps);

	do {
		modify_at_random(qp);
		settle(NULL);
	} while (!one_in(3));
}
