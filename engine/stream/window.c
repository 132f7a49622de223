// SPDX-License-Identifier: GPL-2.0
/* The send window: which of its frames an acknowledgment or a SACK shows as arrived or lost. */
#include <asm/byteorder.h>
#include <linux/minmax.h>

#include "internal.h"

/* The window must stay open through a repair: two trips through the rings, or four if it fails. */
#define DEPTHS_IN_WINDOW 4
#define LEAST_LIMIT 256

static inline void forget(struct tbv_sender *sender, struct tbv_frame *frame)
{
	sender->window[frame->seq % TBV_MAX_WINDOW] = NULL;
	list_del(&frame->node);
	frame->kept = false;
	tbv_frame_release(frame);
}

void tbv_window_reset(struct tbv_stream *stream)
{
	struct tbv_sender *sender = &stream->sender;

	for (; sender->acked != sender->next; sender->acked++) {
		struct tbv_frame *frame = sender->window[sender->acked % TBV_MAX_WINDOW];

		if (frame)
			forget(sender, frame);
		stream->counters->tx_abandoned++;
	}
}

/* Sizes the window to the rails. A larger one would only queue frames ahead of small messages. */
void tbv_window_resize(struct tbv_stream *stream)
{
	struct tbv_rail *rail;
	u32 limit = 0;

	tbv_for_each_rail(rail, stream) {
		if (rail->state == TBV_RAIL_UP)
			limit += DEPTHS_IN_WINDOW * rail->depth;
	}
	limit = max_t(u32, limit, LEAST_LIMIT);
	stream->sender.full_limit = min(limit, stream->window);
	stream->sender.limit = stream->sender.full_limit;
	stream->sender.cut_at = stream->sender.next;
}

/*
 * Each cable of a route repairs its own losses, so a loss on a route means that a relay is full. As
 * in TCP, the limit halves once for each window, and grows by a frame for each window.
 */
static void cut_limit(struct tbv_sender *sender, const struct tbv_frame *lost)
{
	if (lost->seq - sender->cut_at >= sender->next - sender->cut_at)
		return;
	sender->limit = max_t(u32, sender->limit / 2, TBV_MIN_WINDOW);
	sender->cut_at = sender->next;
	sender->growth = 0;
}

static void grow_limit(struct tbv_sender *sender, u32 acked)
{
	sender->growth += acked;
	if (sender->growth < sender->limit)
		return;
	sender->growth = 0;
	sender->limit++;
}

/* The caller has checked that the acknowledgment is within the window, and moves it. */
void tbv_window_ack(struct tbv_stream *stream, u32 ack, u16 ack_age, u64 now)
{
	struct tbv_sender *sender = &stream->sender;
	struct tbv_rail *rail = NULL;

	stream->counters->tx_acked += ack - sender->acked;
	if (unlikely(sender->limit < sender->full_limit))
		grow_limit(sender, ack - sender->acked);
	for (; sender->acked != ack; sender->acked++) {
		struct tbv_frame *frame = sender->window[sender->acked % TBV_MAX_WINDOW];

		if (!frame)
			continue;
		if (frame->rail != rail)
			tbv_timers_frame_arrived(frame->rail, now);
		rail = frame->rail;
		forget(sender, frame);
	}
	tbv_timers_ack_advanced(stream, ack_age, now);
}

/* A rail keeps order, so a frame that the SACK has passed over and does not hold is lost. */
static void find_losses(struct tbv_rail *rail, u32 ack, const struct tbv_wire_sack *sack, u64 now)
{
	u32 passed = le32_to_cpu(sack->passed[rail->index]);
	struct tbv_stream *stream = rail->stream;
	struct tbv_frame *frame, *next;

	list_for_each_entry_safe(frame, next, &rail->in_flight, node) {
		if (tbv_before(passed, frame->rail_seq))
			break;
		tbv_timers_frame_arrived(rail, now);
		if (frame->seq - ack < TBV_MAX_WINDOW && tbv_held(sack->held, frame->seq)) {
			forget(&stream->sender, frame);
			continue;
		}
		trace_tbv_frame_nak(stream->name, rail->index, frame->length,
				    tbv_frame_header(frame));
		rail->counters.tx_lost++;
		if (rail->is_route)
			cut_limit(&stream->sender, frame);
		list_move_tail(&frame->node, &stream->sender.lost);
	}
}

/* The acknowledgment in the SACK's header has been applied already. */
void tbv_window_sack(struct tbv_stream *stream, u32 ack, const struct tbv_wire_sack *sack, u64 now)
{
	struct tbv_rail *rail;

	stream->sender.backoff = 0;
	tbv_for_each_rail(rail, stream)
		find_losses(rail, ack, sack, now);
	if (sack->probe_rail < stream->rails_in_use)
		tbv_timers_probe_answered(&stream->rails[sack->probe_rail],
					  le64_to_cpu(sack->probe_time), now);
}
