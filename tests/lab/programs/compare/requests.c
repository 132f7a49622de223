// SPDX-License-Identifier: GPL-2.0
/* Sends, writes, reads, atomics and flushes. */
#include "calls.h"

#define MAX_LIST 3
#define USE_OWN_QKEY 0x80000000

struct target {
	const struct region *region;
	const struct window *window; /* if set, its key is used */
	enum key_fault fault;
	uint32_t offset;
};

struct request {
	struct work *work;
	unsigned int flags;
	uint32_t length;
	struct buffer buffer;
	struct target target;
	uint64_t operand; /* the immediate data too */
	uint64_t compare;
	const struct qp *receiver;
	int ah; /* this and the next are for UD */
	uint32_t qkey;
};

static bool is_atomic(enum ibv_wr_opcode opcode)
{
	return opcode == IBV_WR_ATOMIC_CMP_AND_SWP || opcode == IBV_WR_ATOMIC_FETCH_AND_ADD;
}

static bool fetches(enum ibv_wr_opcode opcode)
{
	return opcode == IBV_WR_RDMA_READ || is_atomic(opcode);
}

static bool is_send(enum ibv_wr_opcode opcode)
{
	return opcode == IBV_WR_SEND || opcode == IBV_WR_SEND_WITH_IMM;
}

static enum ibv_wr_opcode any_opcode(enum ibv_qp_type type, bool risky)
{
	if (type == IBV_QPT_UD && risky && one_in(4))
		return ONE_OF(IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ);
	if (type == IBV_QPT_UD || one_in(3))
		return ONE_OF(IBV_WR_SEND, IBV_WR_SEND_WITH_IMM);
	if (one_in(2) || (type == IBV_QPT_UC && !risky))
		return ONE_OF(IBV_WR_RDMA_WRITE, IBV_WR_RDMA_WRITE_WITH_IMM);
	return ONE_OF(IBV_WR_RDMA_READ, IBV_WR_RDMA_READ, IBV_WR_ATOMIC_CMP_AND_SWP,
		      IBV_WR_ATOMIC_FETCH_AND_ADD);
}

static bool aim_at_window(struct target *target, const struct qp *receiver, uint32_t length)
{
	const struct window *window = ANY(world.windows);

	if (!window->mw[OURS] || (window->bound_by != receiver && !one_in(8)))
		return false;
	if (window->bound_by && length > window->span.length && accepted(WINDOW_BOUNDS))
		return false;
	target->window = window;
	if (window->bound_by && length <= window->span.length)
		target->offset = window->span.offset + below(window->span.length - length + 1);
	return true;
}

static struct target any_target(const struct qp *receiver, uint32_t length)
{
	struct target target = { .region = world.regions, .offset = TARGETS + below(2048) };

	if (one_in(20))
		target.fault = ONE_OF(KEY_WRONG_TAG, KEY_DEAD);
	if (aim_at_window(&target, receiver, length))
		return target;
	if (one_in(4))
		target.region = any_region();
	if (one_in(8))
		target.offset = target.region->span.offset + target.region->span.length - length +
				one_in(3);
	return target;
}

static uint64_t remote_address(const struct target *target)
{
	if (target->window && target->window->zero_based)
		return target->offset - target->window->span.offset;
	return IOVA + (int32_t)target->offset;
}

static uint32_t remote_key(const struct target *target, int side)
{
	if (!target->window)
		return key_of(target->region, target->fault, side);
	/* A window's wrong key is the one that it had before. */
	return (target->window->mw[side]->rkey & ~0xff) |
	       ((target->window->mw[side]->rkey - !!target->fault) & 0xff);
}

static void note_target(const struct target *target)
{
	note("  to %s%td at %u, key fault %d", target->window ? "mw" : "mr",
	     target->window ? target->window - world.windows : target->region - world.regions,
	     target->offset, target->fault);
}

static void choose_target(struct request *request)
{
	const struct qp *qp = request->work->qp;
	enum ibv_wr_opcode opcode = request->work->opcode;
	struct target *target = &request->target;

	*target = any_target(request->receiver, request->length);
	if (opcode == IBV_WR_RDMA_WRITE_WITH_IMM && request->length <= 128U << qp->attr.path_mtu &&
	    accepted(REFUSED_IMMEDIATE))
		*target =
			(struct target){ .region = world.regions, .offset = TARGETS + below(2048) };
	if (is_atomic(opcode))
		target->offset &= ~7;
	if (is_atomic(opcode) && target->offset < MEMORY_SIZE && one_in(2))
		memcpy(&request->compare, world.memory[OURS] + target->offset, sizeof(uint64_t));
	request->work->spans[0] = (struct span){ target->offset, request->length };
	note_target(target);
}

static void choose_destination(struct request *request, bool risky)
{
	uint32_t room = MIN(shortest_receive_for(request->receiver) - GRH_SIZE, 4096);

	if (request->length > room && accepted(UD_LENGTH))
		request->length = room;
	request->ah = risky && one_in(4);
	request->qkey = one_in(10) ? QKEY + 1 : QKEY;
	if (one_in(20) && !accepted(OWN_QKEY))
		request->qkey = USE_OWN_QKEY;
}

/* Only a risky request may fail at its own end. */
static struct request any_request(struct qp *qp, const struct qp *receiver, bool risky)
{
	struct request request = { .work = new_work(qp), .receiver = receiver };
	enum ibv_wr_opcode opcode = any_opcode(qp->type, risky);

	request.work->opcode = opcode;
	request.length = is_atomic(opcode) ? sizeof(uint64_t) : any_length();
	request.operand = (uint64_t)below(1 << 30) << 20;
	request.compare = below(1 << 30);
	request.flags = most_of(IBV_SEND_SIGNALED | IBV_SEND_SOLICITED | IBV_SEND_FENCE, 2);
	if (qp->type == IBV_QPT_UD)
		choose_destination(&request, risky);
	if (!fetches(opcode) && one_in(3) && (request.length <= 16 * MAX_SGES || risky))
		request.flags |= IBV_SEND_INLINE;

	note("request #%lu on qp%d: opcode %d, %u bytes, flags %#x, for qp%d, ah%d, Q_Key %#x",
	     work_id(request.work), qp_index(qp), opcode, request.length, request.flags,
	     qp_index(receiver), request.ah, request.qkey);
	request.buffer = any_buffer(fetches(opcode) ? RESULTS : SOURCES, request.length, risky);
	if (qp->type != IBV_QPT_UD && !is_send(opcode))
		choose_target(&request);
	return request;
}

static void build(const struct request *request, int side, struct ibv_send_wr *wr,
		  struct ibv_sge *sges)
{
	*wr = (struct ibv_send_wr){
		.wr_id = work_id(request->work),
		.sg_list = sges,
		.num_sge = request->buffer.count,
		.opcode = request->work->opcode,
		.send_flags = request->flags,
		.imm_data = request->operand >> 20,
	};
	fill_sges(&request->buffer, side, sges);
	for (int i = 0; request->flags & IBV_SEND_INLINE && i < wr->num_sge; i++)
		sges[i].addr += (uintptr_t)world.memory[side] - IOVA;

	if (request->work->qp->type == IBV_QPT_UD) {
		wr->wr.ud.ah = world.ahs[request->ah][side];
		wr->wr.ud.remote_qpn = request->receiver->qp[side]->qp_num;
		wr->wr.ud.remote_qkey = request->qkey;
	} else if (is_atomic(wr->opcode)) {
		wr->wr.atomic.remote_addr = remote_address(&request->target);
		wr->wr.atomic.rkey = remote_key(&request->target, side);
		wr->wr.atomic.compare_add = request->compare;
		wr->wr.atomic.swap = request->operand;
	} else if (!is_send(wr->opcode)) {
		wr->wr.rdma.remote_addr = remote_address(&request->target);
		wr->wr.rdma.rkey = remote_key(&request->target, side);
	}
}

static int post_list(const struct request *requests, int count, int side)
{
	struct ibv_sge sges[MAX_LIST][MAX_SGES];
	struct ibv_send_wr wrs[MAX_LIST], *bad;

	for (int i = 0; i < count; i++) {
		build(&requests[i], side, &wrs[i], sges[i]);
		wrs[i].next = i + 1 < count ? &wrs[i + 1] : NULL;
	}
	return ibv_post_send(requests->work->qp->qp[side], wrs, &bad);
}

static void provide_receives(struct qp *receiver, int count)
{
	if (one_in(10) && !(receiver->type == IBV_QPT_UC && accepted(UC_WAITS)))
		return;
	for (int missing = count - receives_for(receiver); missing > 0; missing--)
		post_receive(receiver, MAX_LENGTH, false);
}

void try_requests(void)
{
	struct qp *qp = ANY(world.qps), *receiver = partner_of(qp);
	int count = ONE_OF(1, 1, 2, MAX_LIST);
	struct request requests[MAX_LIST];
	bool fetching = false;

	prepare_to_send(qp);
	if (qp->type == IBV_QPT_UD && one_in(4))
		receiver = ANY(world.qps);
	/* A bad receive of its own would fail the QP in the middle of its list. */
	if (receiver == qp)
		receiver = partner_of(qp);
	if (qp_receives(receiver))
		provide_receives(receiver, count);

	/* Soft-RoCE flushes what is in flight before a local error, so only the first is risky. */
	for (int i = 0; i < count; i++) {
		requests[i] = any_request(qp, receiver, !i && one_in(8));
		if (fetching)
			requests[i].flags |= IBV_SEND_FENCE;
		fetching |= fetches(requests[i].work->opcode);
	}
	requests[count - 1].flags |= IBV_SEND_SIGNALED;
	qp->sends += count - 1;
	finish_sending(requests[count - 1].work, ON_BOTH(post_list(requests, count, side)));
}

static int post_extended(const struct request *request, int level, int side)
{
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(request->work->qp->qp[side]);
	uint64_t address = remote_address(&request->target);
	uint32_t key = remote_key(&request->target, side);

	ibv_wr_start(qp);
	qp->wr_id = work_id(request->work);
	qp->wr_flags = IBV_SEND_SIGNALED;
	if (request->work->opcode == IBV_WR_FLUSH)
		ibv_wr_flush(qp, key, address, request->length, IBV_FLUSH_GLOBAL, level);
	else
		ibv_wr_atomic_write(qp, key, address, &request->operand);
	return ibv_wr_complete(qp);
}

/* The two opcodes that only the extended interface has. */
void try_extended_request(void)
{
	int level = ONE_OF(IBV_FLUSH_RANGE, IBV_FLUSH_MR);
	struct qp *qp = ANY(world.qps);
	struct request request = {};
	bool flush = one_in(2);

	if (qp->type != IBV_QPT_RC)
		return;
	prepare_to_send(qp);
	request.work = new_work(qp);
	request.work->opcode = flush ? IBV_WR_FLUSH : IBV_WR_ATOMIC_WRITE;
	request.length = flush ? any_length() : sizeof(uint64_t);
	request.operand = (uint64_t)below(1 << 30) << 20;
	request.target = any_target(partner_of(qp), request.length);
	if (!flush)
		request.target.offset &= ~7;
	if (!flush && one_in(10))
		request.target = (struct target){ .region = world.regions, .offset = TARGETS + 4 };
	note("request #%lu on qp%d: opcode %d, %u bytes, flush level %d", work_id(request.work),
	     qp_index(qp), request.work->opcode, request.length, level);
	note_target(&request.target);
	finish_sending(request.work, ON_BOTH(post_extended(&request, level, side)));
}
