// SPDX-License-Identifier: GPL-2.0
/* What comes before and after a post to a send queue, whatever state its QP is in. */
#include "calls.h"
#include "observe.h"

#define ONE_MILLISECOND 8 /* as a QP's timeout */

static bool sends(const struct qp *qp)
{
	return qp->state == IBV_QPS_RTS || qp->state == IBV_QPS_SQD;
}

static void drain(struct qp *qp)
{
	if (qp->state != IBV_QPS_SQD)
		CHECK(!modify_qp(qp, IBV_QPS_SQD, 0));
	settle(NULL);
}

/* Only with no partner to answer is a short timeout safe from a slow host. */
static void shorten_timeout(struct qp *qp)
{
	struct ibv_qp_attr usual = qp->attr;

	drain(qp);
	qp->attr.timeout = ONE_MILLISECOND;
	/* Soft-RoCE can deadlock when it retries a fenced request. */
	qp->attr.retry_cnt = 0;
	CHECK(!modify_qp(qp, IBV_QPS_SQD, IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT));
	settle(NULL);
	qp->attr = usual;
	qp->impatient = true;
}

void prepare_to_send(struct qp *qp)
{
	bool heard = qp_receives(partner_of(qp));

	if (!sends(qp)) {
		if (!one_in(6))
			connect_pair(qp);
	} else if (qp->type == IBV_QPT_RC && !heard && can_drain(qp) && one_in(2)) {
		shorten_timeout(qp);
	} else if (qp->type == IBV_QPT_UC && !heard) {
		if (accepted(UC_WAITS))
			connect_pair(qp);
	} else if (qp->type != IBV_QPT_UD && !(heard && qp->in_step)) {
		connect_pair(qp);
	} else if (one_in(20) && can_drain(qp)) {
		drain(qp);
	}
}

/* The provider rings it even for a list whose first request it refuses. */
static void ring_doorbell(struct ibv_qp *qp)
{
	struct ibv_sge sges[MAX_SGES + 1] = {};
	struct ibv_send_wr *bad, wr = { .sg_list = sges, .num_sge = COUNT_OF(sges) };

	CHECK(ibv_post_send(qp, &wr, &bad));
}

bool finish_sending(struct work *last, int error)
{
	struct qp *qp = last->qp;

	qp->sends++;
	if (error) {
		if (qp->state < IBV_QPS_RTS && accepted(STALE_SENDS))
			reset_qp(qp);
		return false;
	}
	if (qp->state == IBV_QPS_SQD) {
		settle(NULL);
		CHECK(last->pending);
		if (one_in(8)) {
			reset_qp(qp);
			return false;
		}
		CHECK(!modify_qp(qp, one_in(8) ? IBV_QPS_ERR : IBV_QPS_RTS, 0));
		/* Soft-RoCE goes on only at the next doorbell. */
		if (qp->state == IBV_QPS_RTS && accepted(STUCK_DRAIN))
			ring_doorbell(qp->qp[SOFT_ROCE]);
	}
	settle(last);
	return last->status == IBV_WC_SUCCESS;
}
