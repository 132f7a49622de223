// SPDX-License-Identifier: GPL-2.0
/* Memory windows: making, binding and invalidating them. */
#include "calls.h"

static void free_window(struct window *window)
{
	struct window old = *window;

	note("dealloc_mw mw%td", window - world.windows);
	*window = (struct window){};
	CHECK(!ON_BOTH(ibv_dealloc_mw(old.mw[side])));
}

static void create_window(struct window *window)
{
	int type = ONE_OF(IBV_MW_TYPE_1, IBV_MW_TYPE_2, IBV_MW_TYPE_2), pd = one_in(10);

	note("alloc_mw mw%td: pd%d, type %d", window - world.windows, pd, type);
	CHECK(!CREATE(window->mw, ibv_alloc_mw(world.pds[pd][side], type)));
}

static bool is_type_2(const struct window *window)
{
	return window->mw[OURS]->type == IBV_MW_TYPE_2;
}

void free_windows_of(const struct qp *qp)
{
	FOR_EACH(window, world.windows)
		if (window->bound_by == qp && is_type_2(window) && accepted(BOUND_QP))
			free_window(window);
}

void free_all_windows(void)
{
	FOR_EACH(window, world.windows)
		FOR_SIDES
			if (window->mw[side])
				ibv_dealloc_mw(window->mw[side]);
}

void try_window(void)
{
	struct window *window = ANY(world.windows);

	if (window->mw[OURS])
		free_window(window);
	create_window(window);
}

/* Leaves the window with its old key, which stays right if the bind fails. */
static int post_bind(struct work *work, struct ibv_mw *mw, struct ibv_mw_bind_info info,
		     struct ibv_mr *mr, int side)
{
	struct ibv_send_wr *bad, wr = {
		.wr_id = work_id(work),
		.opcode = IBV_WR_BIND_MW,
		.send_flags = IBV_SEND_SIGNALED,
	};
	uint32_t key = mw->rkey;
	int error;

	info.mr = mr;
	wr.bind_mw.mw = mw;
	wr.bind_mw.rkey = ibv_inc_rkey(key);
	wr.bind_mw.bind_info = info;
	if (mw->type == IBV_MW_TYPE_2)
		return ibv_post_send(work->qp->qp[side], &wr, &bad);

	error = ibv_bind_mw(work->qp->qp[side], mw,
			    &(struct ibv_mw_bind){ wr.wr_id, wr.send_flags, info });
	mw->rkey = key;
	return error;
}

void try_bind(void)
{
	const struct region *region = one_in(3) ? any_region() : world.regions;
	struct window *window = ANY(world.windows);
	struct span span = { TARGETS + 8 * below(256), 0 };
	struct qp *qp = ANY(world.qps);
	struct ibv_mw_bind_info info;
	struct work *work;

	if (qp->type == IBV_QPT_UD)
		return;
	if (!window->mw[OURS])
		create_window(window);
	span.length = one_in(8) ? ONE_OF(0, MEMORY_SIZE) : 8 + (int)below(MAX_LENGTH);
	info = (struct ibv_mw_bind_info){ NULL, IOVA + span.offset, span.length,
					  most_of(REMOTE_ACCESS, 6) };
	if (is_type_2(window) && one_in(3) && span.length < MEMORY_SIZE)
		info.mw_access_flags |= IBV_ACCESS_ZERO_BASED;

	prepare_to_send(qp);
	work = new_work(qp);
	work->opcode = IBV_WR_BIND_MW;
	note("bind #%lu on qp%d: mw%td to mr%td, %u+%u, access %#x", work_id(work), qp_index(qp),
	     window - world.windows, region - world.regions, span.offset, span.length,
	     info.mw_access_flags);
	if (!finish_sending(work, ON_BOTH(post_bind(work, window->mw[side], info, region->mr[side],
						    side))))
		return;

	FOR_SIDES
		window->mw[side]->rkey = ibv_inc_rkey(window->mw[side]->rkey);
	window->bound_by = span.length ? qp : NULL;
	window->span = span;
	window->zero_based = info.mw_access_flags & IBV_ACCESS_ZERO_BASED;
}

static int post_invalidation(struct work *work, uint32_t key, int side)
{
	struct ibv_send_wr *bad, wr = {
		.wr_id = work_id(work),
		.opcode = work->opcode,
		.send_flags = IBV_SEND_SIGNALED,
		.invalidate_rkey = key,
	};

	return ibv_post_send(work->qp->qp[side], &wr, &bad);
}

void try_invalidation(void)
{
	struct window *window = ANY(world.windows);
	bool remote = one_in(2), wrong_tag = one_in(8);
	struct qp *qp = window->bound_by ?: ANY(world.qps);
	struct work *work;

	if (!window->mw[OURS] || qp->type == IBV_QPT_UD)
		return;
	if (qp->type == IBV_QPT_UC && accepted(UC_INVALIDATION))
		return;
	if (is_type_2(window) && !window->bound_by && accepted(BAD_INVALIDATION))
		return;
	if (remote && (wrong_tag || !is_type_2(window)) && accepted(BAD_INVALIDATION))
		remote = false;

	if (remote)
		qp = partner_of(qp);
	prepare_to_send(qp);
	if (remote && qp_receives(partner_of(qp)))
		post_receive(partner_of(qp), any_length(), false);
	work = new_work(qp);
	work->opcode = remote ? IBV_WR_SEND_WITH_INV : IBV_WR_LOCAL_INV;
	note("invalidate #%lu on qp%d: mw%td, remote %d, wrong tag %d", work_id(work), qp_index(qp),
	     window - world.windows, remote, wrong_tag);
	if (finish_sending(work,
			   ON_BOTH(post_invalidation(work, window->mw[side]->rkey ^ wrong_tag << 7,
						     side))))
		window->bound_by = NULL;
}
