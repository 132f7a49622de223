/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A peer's one timer. It serves the engine's deadline, and takes over from the
 * interrupts while the link is busy. All but the first need the peer's lock.
 */
#ifndef TBV_TIMER_H
#define TBV_TIMER_H

#include "peers.h"

/* A frame costs about as much as copying this many bytes. */
#define TBV_FRAME_COST 512

void tbv_timer_init(struct tbv_link *link);

/* Follows any work. It starts polling if the link has become busy. */
void tbv_timer_update(struct tbv_link *link, u64 now);

/* The timer's context has reaped the rings. It stops polling if the link has calmed. */
void tbv_timer_polled(struct tbv_link *link, u64 now);

/* A program polls the rings until then, or has stopped if that is 0. A kick must follow. */
void tbv_timer_listen(struct tbv_link *link, u64 until, u64 now);

static inline void tbv_timer_count_frame(struct tbv_link *link, const struct tbv_frame *frame)
{
	link->pace.load += frame->length + TBV_FRAME_COST;
}

/* While this holds, interrupts are left masked. */
static inline bool tbv_timer_polling(const struct tbv_link *link)
{
	return link->pace.poll_at != TBV_NEVER;
}

#endif
