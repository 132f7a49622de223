// SPDX-License-Identifier: GPL-2.0
/* The transport of UD and GSI queue pairs. The engine gives them only copies and a state field. */
#include "engine/env.h"
#include "qp_table.h"
#include "send.h"
#include "ud.h"

static int ud_connect(struct tbv_verbs_qp *qp, const struct ib_qp_attr *attr,
		      struct tbv_qp_hold *hold)
{
	qp->engine.state = TBV_QP_RTR;
	return 0;
}

static void ud_move(struct tbv_verbs_qp *qp, enum ib_qp_state from, enum ib_qp_state to)
{
	if (to == IB_QPS_SQD) {
		qp->engine.state = TBV_QP_SQD;
		tbv_env_qp_event(&qp->engine, TBV_EVENT_DRAINED);
		return;
	}
	qp->engine.state = TBV_QP_RTS;
	if (qp->user && from == IB_QPS_SQD)
		tbv_send_doorbell(qp);
}

static void ud_fail(struct tbv_verbs_qp *qp)
{
	if (qp->engine.state == TBV_QP_ERROR)
		return;
	qp->engine.state = TBV_QP_ERROR;
	tbv_env_qp_event(&qp->engine, TBV_EVENT_FLUSHED);
}

static bool ud_reset(struct tbv_verbs_qp *qp)
{
	qp->engine.state = TBV_QP_RESET;
	return true;
}

/* There is no queue of ours to wait in. */
static struct tbv_send *ud_next_slot(struct tbv_verbs_qp *qp)
{
	return qp->engine.state == TBV_QP_SQD ? NULL : qp->slots;
}

static void ud_post(struct tbv_verbs_qp *qp, const struct tbv_request *request,
		    struct tbv_send *slot, u64 now)
{
	tbv_ud_send(qp, request, slot);
}

const struct tbv_transport tbv_datagram_transport = {
	.drains = true,
	.open = tbv_qp_table_reserve,
	.publish = tbv_qp_table_publish,
	.close = tbv_qp_table_remove,
	.connect = ud_connect,
	.move = ud_move,
	.fail = ud_fail,
	.reset = ud_reset,
	.next_slot = ud_next_slot,
	.post = ud_post,
};
