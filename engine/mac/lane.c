// SPDX-License-Identifier: GPL-2.0
/* The states of a lane's queue pair. */
#include "engine/env.h"
#include "lane.h"

void tbv_mac_count_failure(struct tbv_mac_lane *lane, enum tbv_status status)
{
	if (status == TBV_WR_FLUSH_ERR)
		lane->counters.wr_flushed++;
	else
		lane->counters.wr_errors++;
}

void tbv_mac_started(struct tbv_mac_lane *lane)
{
	lane->running = true;
	lane->stale = false;
}

bool tbv_mac_connect(struct tbv_mac_lane *lane, u32 partner)
{
	if (!lane->running)
		return false;
	lane->qp->partner = partner;
	lane->qp->state = TBV_QP_RTR;
	return true;
}

void tbv_mac_start(struct tbv_mac_lane *lane)
{
	lane->qp->state = TBV_QP_RTS;
}

void tbv_mac_fail(struct tbv_mac_lane *lane)
{
	struct tbv_qp *qp = lane->qp;

	if (qp->state == TBV_QP_ERROR)
		return;
	qp->state = TBV_QP_ERROR;
	tbv_mac_flush_sends(lane);
	if (qp->arrival.claimed)
		tbv_mac_complete_recv(lane, TBV_WR_FLUSH_ERR);
	tbv_env_qp_event(qp, TBV_EVENT_FLUSHED);
}

void tbv_mac_abort(struct tbv_mac_lane *lane)
{
	if (!tbv_mac_connected(lane))
		return;
	tbv_env_qp_event(lane->qp, TBV_EVENT_FATAL);
	tbv_mac_fail(lane);
}

void tbv_mac_reset(struct tbv_mac_lane *lane)
{
	struct tbv_qp *qp = lane->qp;

	lane->stale |= qp->state != TBV_QP_RESET;
	qp->state = TBV_QP_RESET;
	qp->requester.head = qp->requester.tail;
	qp->requester.finished = qp->requester.tail;
	qp->requester.framed = 0;
	qp->arrival.claimed = false;
}

void tbv_mac_stopped(struct tbv_mac_lane *lane)
{
	lane->counters.tx_cancelled += lane->in_ring;
	lane->in_ring = 0;
	/* A frame that was waiting has left the ring, and goes no further. */
	lane->counters.rx_frames += lane->waiting;
	lane->counters.rx_discarded += lane->waiting;
	lane->waiting = false;
	lane->running = false;
	tbv_mac_abort(lane);
}
