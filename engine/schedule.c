// SPDX-License-Identifier: GPL-2.0
/*
 * Whose records go into the next frame. Replies go first. Sources that were idle
 * and sources that are busy then alternate by the frame, so a small message
 * waits for one frame of a large one and neither kind can starve the other.
 */
#include <linux/container_of.h>

#include "message.h"

void tbv_source_init(struct tbv_source *source, enum tbv_source_kind kind)
{
	INIT_LIST_HEAD(&source->node);
	source->kind = kind;
}

static void forget_replies(struct tbv_scheduler *scheduler)
{
	INIT_LIST_HEAD(&scheduler->replies);
	INIT_LIST_HEAD(&scheduler->notices);
	scheduler->replies_due = false;
	scheduler->replies_at = TBV_NEVER;
}

void tbv_schedule_init(struct tbv_scheduler *scheduler)
{
	INIT_LIST_HEAD(&scheduler->fresh);
	INIT_LIST_HEAD(&scheduler->busy);
	INIT_LIST_HEAD(&scheduler->stopped);
	forget_replies(scheduler);
}

/* Nothing is walked: a source unlinks itself as it stops, and a reply has its generation. */
void tbv_schedule_reset(struct tbv_scheduler *scheduler)
{
	list_splice_tail_init(&scheduler->fresh, &scheduler->stopped);
	list_splice_tail_init(&scheduler->busy, &scheduler->stopped);
	forget_replies(scheduler);
}

static inline enum tbv_turn take_turn(const struct tbv_step *step, struct tbv_source *source)
{
	struct tbv_qp *qp;

	switch (source->kind) {
	case TBV_SOURCE_REQUESTS:
		qp = container_of(source, struct tbv_qp, requester.source);
		/* A program may post to an orphan. */
		return tbv_qp_orphaned(qp) ? TBV_TURN_DONE : tbv_requester_fill(step, qp);
	case TBV_SOURCE_RESPONSES:
		return tbv_rc_fill_responses(step,
					     container_of(source, struct tbv_qp, responder.source));
	default:
		return tbv_datagram_fill(step,
					 container_of(source, struct tbv_datagram_channel, source));
	}
}

static inline enum tbv_turn serve(const struct tbv_step *step, struct list_head *sources)
{
	while (!list_empty(sources)) {
		struct tbv_source *source = list_first_entry(sources, struct tbv_source, node);
		u32 length = step->frame->length;

		if (take_turn(step, source) == TBV_TURN_DONE) {
			list_del_init(&source->node);
			continue;
		}
		/* One that found no room at all keeps its place. */
		if (step->frame->length != length)
			list_move_tail(&source->node, &step->peer->scheduler.busy);
		return TBV_TURN_FRAME_FULL;
	}
	return TBV_TURN_DONE;
}

void tbv_schedule_fill(const struct tbv_step *step)
{
	struct tbv_scheduler *scheduler = &step->peer->scheduler;
	struct list_head *first = scheduler->busy_turn ? &scheduler->busy : &scheduler->fresh;
	struct list_head *second = scheduler->busy_turn ? &scheduler->fresh : &scheduler->busy;

	if ((scheduler->replies_due || !list_empty(&scheduler->replies)) &&
	    tbv_replies_fill(step) == TBV_TURN_FRAME_FULL)
		return;
	tbv_budget_top_up(step->peer, TBV_FRAME_BUDGET);
	scheduler->busy_turn = !scheduler->busy_turn && !list_empty(first);
	if (serve(step, first) == TBV_TURN_DONE)
		serve(step, second);
}
