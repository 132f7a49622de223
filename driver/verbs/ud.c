// SPDX-License-Identifier: GPL-2.0
/* The transport of UD and GSI queue pairs. The engine gives them only copies, slots and a state. */
#include "engine/env.h"
#include "qp_table.h"
#include "send.h"
#include "ud.h"

static int ud_open(struct tbv_verbs_qp *qp)
{
	tbv_ud_sender_init(qp);
	return tbv_qp_table_reserve(qp);
}

static void ud_close(struct tbv_verbs_qp *qp)
{
	tbv_qp_table_remove(qp);
	tbv_ud_sender_exit(qp);
}

static int ud_prepare(struct tbv_verbs_qp *qp, const struct ib_qp_attr *attr)
{
	return tbv_ud_sender_alloc(qp);
}

static int ud_connect(struct tbv_verbs_qp *qp, const struct ib_qp_attr *attr,
		      struct tbv_qp_hold *hold)
{
	qp->engine.state = TBV_QP_RTR;
	return 0;
}

static void set_state(struct tbv_verbs_qp *qp, enum tbv_qp_state state)
{
	const struct tbv_requester *requester = &qp->engine.requester;

	qp->engine.state = state;
	qp->engine.requester.draining = state == TBV_QP_SQD && requester->head != requester->cursor;
}

static void ud_move(struct tbv_verbs_qp *qp, enum ib_qp_state from, enum ib_qp_state to)
{
	set_state(qp, to == IB_QPS_SQD ? TBV_QP_SQD : TBV_QP_RTS);
	if (to == IB_QPS_RTS)
		tbv_ud_wake(qp);
	else if (!qp->engine.requester.draining)
		tbv_env_qp_event(&qp->engine, TBV_EVENT_DRAINED);
}

static void ud_fail(struct tbv_verbs_qp *qp)
{
	if (qp->engine.state == TBV_QP_ERROR)
		return;
	set_state(qp, TBV_QP_ERROR);
	tbv_ud_flush(qp);
	tbv_env_qp_event(&qp->engine, TBV_EVENT_FLUSHED);
}

static bool ud_reset(struct tbv_verbs_qp *qp)
{
	set_state(qp, TBV_QP_RESET);
	tbv_ud_discard(qp);
	return true;
}

const struct tbv_transport tbv_datagram_transport = {
	.drains = true,
	.open = ud_open,
	.publish = tbv_qp_table_publish,
	.close = ud_close,
	.prepare = ud_prepare,
	.release = tbv_ud_sender_free,
	.connect = ud_connect,
	.move = ud_move,
	.fail = ud_fail,
	.reset = ud_reset,
	.next_slot = tbv_send_next_slot,
	.post = tbv_ud_post,
	.posted = tbv_ud_advance,
};
