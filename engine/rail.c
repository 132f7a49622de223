// SPDX-License-Identifier: GPL-2.0
/* A rail's state and its pools of frames. */
#include <linux/minmax.h>

#include "stream.h"
#include "trace.h"

void tbv_rail_init(struct tbv_rail *rail, struct tbv_peer *peer, u8 index)
{
	rail->peer = peer;
	rail->index = index;
	INIT_LIST_HEAD(&rail->tx_pool);
	INIT_LIST_HEAD(&rail->rx_pool);
	INIT_LIST_HEAD(&rail->in_flight);
}

void tbv_rail_add_frame(struct tbv_rail *rail, struct tbv_frame *frame, bool receives)
{
	frame->rail = rail;
	frame->receives = receives;
	rail->peer->rails_in_use = max_t(u32, rail->peer->rails_in_use, rail->index + 1);
	tbv_frame_release(frame);
}

struct tbv_frame *tbv_rail_take_buffer(struct tbv_rail *rail)
{
	struct tbv_frame *frame = list_first_entry_or_null(&rail->rx_pool, struct tbv_frame, node);

	if (frame)
		list_del(&frame->node);
	return frame;
}

void tbv_rail_return_buffer(struct tbv_frame *frame)
{
	tbv_frame_release(frame);
}

void tbv_rail_sent(struct tbv_frame *frame, bool cancelled)
{
	frame->rail->posted--;
	frame->rail->peer->counters.tx_cancelled += cancelled;
	frame->posted = false;
	tbv_frame_release(frame);
}

static struct tbv_rail *first_rail_up(struct tbv_peer *peer)
{
	struct tbv_rail *rail;

	tbv_for_each_rail(rail, peer) {
		if (rail->state == TBV_RAIL_UP)
			return rail;
	}
	return NULL;
}

void tbv_rail_set_state(struct tbv_rail *rail, enum tbv_rail_state state)
{
	struct tbv_peer *peer = rail->peer;

	/* What it had not delivered goes out on any rail; the peer drops duplicates. */
	if (rail->state == TBV_RAIL_UP) {
		rail->counters.stops++;
		list_splice_tail_init(&rail->in_flight, &peer->sender.lost);
	}
	rail->state = state;
	peer->first_rail_up = first_rail_up(peer);
	rail->missed = 0;
	rail->backoff = 0;
	trace_tbv_rail_state(rail);
	tbv_window_resize(peer);

	if (state == TBV_RAIL_UP && peer->state == TBV_PEER_PROBING)
		tbv_peer_set_state(peer, TBV_PEER_UP);
	else
		tbv_env_peer_changed(peer);
}

void tbv_rail_open(struct tbv_rail *rail, u32 depth, u64 now)
{
	if (rail->state != TBV_RAIL_DOWN)
		return;
	rail->depth = depth;
	tbv_rail_set_state(rail, TBV_RAIL_PROBING);
	tbv_timers_rail_opened(rail, now);
}

void tbv_rail_close(struct tbv_rail *rail)
{
	if (rail->state == TBV_RAIL_DOWN)
		return;
	tbv_rail_set_state(rail, TBV_RAIL_DOWN);
	rail->probed_at = 0;
	rail->probe_due = false;
	rail->answer_due = false;
}
