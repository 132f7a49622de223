// SPDX-License-Identifier: GPL-2.0
/* The state machine of a queue pair, whatever its type and whatever carries it. */
#include <linux/bug.h>
#include <linux/string.h>

#include "engine/trace.h"
#include "env.h"

#define ANY_TIME (BIT(TBV_QP_RESET) | BIT(TBV_QP_ERROR))

/* The moves that the engine allows. The verbs check a program's with ib_modify_qp_is_ok(). */
static const u8 next_states[] = {
	[TBV_QP_RESET] = ANY_TIME | BIT(TBV_QP_INIT),
	[TBV_QP_INIT] = ANY_TIME | BIT(TBV_QP_RTR),
	[TBV_QP_RTR] = ANY_TIME | BIT(TBV_QP_RTS),
	[TBV_QP_RTS] = ANY_TIME | BIT(TBV_QP_SQD) | BIT(TBV_QP_SQE),
	[TBV_QP_SQD] = ANY_TIME | BIT(TBV_QP_RTS) | BIT(TBV_QP_SQE),
	[TBV_QP_SQE] = ANY_TIME | BIT(TBV_QP_RTS),
	[TBV_QP_ERROR] = BIT(TBV_QP_RESET),
};

/* Users' trace filters may hold these numbers, so they never change. */
static const u8 traced_states[] = {
	[TBV_QP_RESET] = 0, [TBV_QP_RTR] = 1,	[TBV_QP_RTS] = 2,  [TBV_QP_SQD] = 3,
	[TBV_QP_SQE] = 4,   [TBV_QP_ERROR] = 5, [TBV_QP_INIT] = 6,
};

void tbv_qp_set_state(struct tbv_qp *qp, enum tbv_qp_state state)
{
	if (qp->peer)
		lockdep_assert_held(qp->peer->stream.lock);
	WARN_ON_ONCE(!(next_states[qp->state] & BIT(state)));
	WRITE_ONCE(qp->state, state);
	qp->requester.draining = state == TBV_QP_SQD;
	trace_tbv_qp_state(qp->number, traced_states[state]);
}

static void clear_queues(struct tbv_qp *qp)
{
	qp->requester = (struct tbv_requester){
		.flow.kind = TBV_FLOW_REQUESTS,
		.slots = qp->requester.slots,
		.slot_size = qp->requester.slot_size,
		.slot_mask = qp->requester.slot_mask,
	};
	qp->responder = (struct tbv_responder){ .flow.kind = TBV_FLOW_RESPONSES };
	qp->unexpected = (struct tbv_unexpected){};
	INIT_LIST_HEAD(&qp->requester.flow.node);
	INIT_LIST_HEAD(&qp->responder.flow.node);
	qp->inbound.active = false;
	qp->inbound.claimed = false;
	qp->flushed = false;
}

void tbv_qp_init(struct tbv_qp *qp, const struct tbv_qp_ops *ops, u32 number, bool reliable,
		 void *slots, u32 slot_size, u32 slot_count)
{
	memset(qp, 0, sizeof(*qp));
	qp->ops = ops;
	qp->number = number;
	qp->reliable = reliable;
	qp->requester.slots = slots;
	qp->requester.slot_size = slot_size;
	qp->requester.slot_mask = slot_count - 1;
	INIT_LIST_HEAD(&qp->deferred);
	timerqueue_init(&qp->timer);
	clear_queues(qp);
}

void tbv_qp_start(struct tbv_qp *qp, u32 first_number)
{
	if (qp->state != TBV_QP_RTR)
		return;
	qp->requester.next_number = first_number;
	qp->requester.position = first_number;
	qp->requester.limit = first_number + TBV_UC_CREDIT;
	tbv_qp_set_state(qp, TBV_QP_RTS);
}

void tbv_qp_check_drained(struct tbv_qp *qp)
{
	struct tbv_requester *requester = &qp->requester;

	if (!requester->draining || requester->head != requester->drain_at)
		return;
	requester->draining = false;
	tbv_env_qp_event(qp, TBV_EVENT_DRAINED);
}

void tbv_qp_drain(struct tbv_qp *qp)
{
	if (qp->state != TBV_QP_RTS)
		return;
	qp->requester.drain_at = qp->requester.cursor + qp->requester.begun;
	tbv_qp_set_state(qp, TBV_QP_SQD);
	if (qp->ops->advance)
		qp->ops->advance(qp);
	tbv_qp_check_drained(qp);
}

void tbv_qp_resume(struct tbv_qp *qp)
{
	if (qp->state != TBV_QP_SQD && qp->state != TBV_QP_SQE)
		return;
	tbv_qp_set_state(qp, TBV_QP_RTS);
	if (qp->ops->advance)
		qp->ops->advance(qp);
}

static void stop(struct tbv_qp *qp, enum tbv_qp_state state)
{
	if (qp->state == state)
		return;
	if (qp->ops->stop)
		qp->ops->stop(qp);
	tbv_qp_set_state(qp, state);
}

void tbv_qp_abort(struct tbv_qp *qp, enum tbv_status oldest_send)
{
	if (qp->state == TBV_QP_ERROR)
		return;
	stop(qp, TBV_QP_ERROR);
	qp->ops->flush(qp, oldest_send);
}

bool tbv_qp_reset(struct tbv_qp *qp)
{
	enum tbv_qp_state from = qp->state;

	stop(qp, TBV_QP_RESET);
	if (!qp->ops->reset(qp, from))
		return false;
	clear_queues(qp);
	return true;
}
