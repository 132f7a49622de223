// SPDX-License-Identifier: GPL-2.0
/* Posts receives, and knows which are waiting. */
#include "calls.h"
#include "observe.h"

static bool waits_for(const struct work *work, const struct qp *qp)
{
	return work->receive && work->pending && work->qp == (qp->shares ? NULL : qp);
}

int receives_for(const struct qp *qp)
{
	int count = 0;

	for (unsigned int id = 0; id < world.work_count; id++)
		count += waits_for(&world.work[id], qp);
	return count;
}

uint32_t shortest_receive_for(const struct qp *qp)
{
	uint32_t shortest = UINT32_MAX;

	for (unsigned int id = 0; id < world.work_count; id++) {
		uint32_t length = 0;

		if (!waits_for(&world.work[id], qp))
			continue;
		FOR_EACH(span, world.work[id].spans)
			length += span->length;
		shortest = MIN(shortest, length);
	}
	return shortest;
}

static int post_on(int side, const struct qp *qp, uint64_t id, const struct buffer *buffer)
{
	struct ibv_sge sges[MAX_SGES + 1];
	struct ibv_recv_wr *bad, wr = { .wr_id = id, .sg_list = sges, .num_sge = buffer->count };

	fill_sges(buffer, side, sges);
	if (qp->shares)
		return ibv_post_srq_recv(world.srq[side], &wr, &bad);
	return ibv_post_recv(qp->qp[side], &wr, &bad);
}

void post_receive(struct qp *qp, uint32_t length, bool risky)
{
	struct work *work = new_work(qp->shares ? NULL : qp);
	struct buffer buffer;

	if (length < GRH_SIZE && (qp->shares || qp->type == IBV_QPT_UD) && accepted(UD_LENGTH))
		length = GRH_SIZE;
	note("post_recv #%lu on qp%d: %u bytes", work_id(work), qp_index(qp), length);
	buffer = any_buffer(RECEIVES, length, risky);
	if (risky && one_in(10))
		buffer.count = MAX_SGES + 1;

	work->receive = true;
	memcpy(work->spans, buffer.spans, sizeof(work->spans));
	work->pending = !ON_BOTH(post_on(side, qp, work_id(work), &buffer));
	if (!work->pending || qp->shares || qp->state != IBV_QPS_ERR)
		return;

	/* Failing the QP again makes Soft-RoCE look at its queue. */
	if (accepted(LATE_RECEIVES))
		CHECK(!ibv_modify_qp(qp->qp[SOFT_ROCE],
				     &(struct ibv_qp_attr){ .qp_state = IBV_QPS_ERR },
				     IBV_QP_STATE));
	settle(work);
}

void try_receive(void)
{
	struct qp *qp = ANY(world.qps);
	uint32_t length = one_in(3) ? any_length() : MAX_LENGTH;

	post_receive(qp, length, one_in(5));
}
