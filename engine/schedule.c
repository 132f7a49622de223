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

void tbv_schedule_init(struct tbv_scheduler *scheduler)
{
	INIT_LIST_HEAD(&scheduler->fresh);
	INIT_LIST_HEAD(&scheduler->busy);
	INIT_LIST_HEAD(&scheduler->replies);
	INIT_LIST_HEAD(&scheduler->notices);
	scheduler->replies_at = TBV_NEVER;
}

static inline enum tbv_turn take_turn(const struct tbv_step *step, struct tbv_source *source)
{
	switch (source->kind) {
	case TBV_SOURCE_REQUESTS:
		return tbv_requester_fill(step,
					  container_of(source, struct tbv_qp, requester.source));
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
	scheduler->busy_turn = !scheduler->busy_turn && !list_empty(first);
	if (serve(step, first) == TBV_TURN_DONE)
		serve(step, second);
}
