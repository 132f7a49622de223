/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The stream layer: a reliable, ordered stream of frames to one peer, over any number of rails. It
 * knows nothing of what the frames carry. docs/protocol.md specifies it.
 *
 * It does no I/O, reads no clock and takes no lock. The caller holds stream->lock around every
 * call, and that lock covers every struct here but tbv_host. Times are in nanoseconds, are never 0,
 * and may lag a little between CPUs.
 */
#ifndef TBV_STREAM_H
#define TBV_STREAM_H

#include <linux/bug.h>
#include <linux/list.h>
#include <linux/prefetch.h>
#include <linux/spinlock.h>

#include "engine/counters.h"
#include "engine/wire.h"

#define TBV_NEVER (~0ULL)

/* Ring slots, beyond a rail's depth, that only SACKs and probes may take. */
#define TBV_CONTROL_SLOTS 16

#define TBV_BATCH_FRAMES 16

/* This host, as all its peers see it. The caller changes it without any stream's lock. */
struct tbv_host {
	u64 id; /* random, for each load */
	u8 mac[ETH_ALEN];
	char name[TBV_NAME_SIZE];
	u16 window; /* frames; TBV_MIN_WINDOW to TBV_MAX_WINDOW */
	u32 peer_timeout_ms;
	u32 uc_rnr_budget_ms; /* 0: as long as the QP lives */
	bool supplemental_poll;
	bool e2e;
	bool relays;
	bool port_down; /* its cables carry nothing, as if they were pulled */
};

enum tbv_stream_state {
	TBV_STREAM_DOWN,
	TBV_STREAM_BINDING, /* bound, and waiting to hear that the peer is too */
	TBV_STREAM_PROBING, /* waiting for a rail to answer */
	TBV_STREAM_UP,
};

enum tbv_rail_state {
	TBV_RAIL_DOWN, /* unplugged, or not yet enabled at both ends */
	TBV_RAIL_PROBING, /* new, or stopped for not answering */
	TBV_RAIL_UP,
};

enum tbv_receive_flags {
	TBV_RX_CRC_ERROR = BIT(0),
	TBV_RX_OVERRUN = BIT(1),
	TBV_RX_UNANNOUNCED = BIT(2), /* a timer found it while the interrupt was armed */
	TBV_RX_ROUTED = BIT(3),
};

/*
 * One buffer of a rail. The caller allocates it and sets data; the rest starts zeroed. It is back
 * in its pool when it is not posted, not kept and has no copies.
 */
struct tbv_frame {
	u8 *data; /* TBV_FRAME_SIZE bytes, 8-byte aligned */
	u32 length;
	u32 seq;
	u32 rail_seq;
	u16 copies; /* that the layer above is still making into or out of it */
	bool posted; /* with a transmit ring */
	bool kept; /* in the send or receive window */
	bool receives;
	struct tbv_rail *rail; /* whose pool it belongs to */
	struct list_head node; /* in a pool, in flight, or waiting to be resent */
};

/* Frames to post to one rail's transmit ring, in this order. */
struct tbv_tx_batch {
	struct tbv_rail *rail;
	struct tbv_frame *frames[TBV_BATCH_FRAMES];
	unsigned int count;
};

/* One path to the peer, which keeps frames in order but may lose them. */
struct tbv_rail {
	struct tbv_stream *stream;
	u8 index;
	enum tbv_rail_state state;

	/* The caller sets these three while the rail is down, to describe its rings. */
	u32 depth; /* data frames that the transmit ring may hold */
	u16 in_hop;
	bool e2e;
	bool is_route; /* it has no rings, and its frames travel as packets */

	u32 posted; /* frames that the transmit ring holds */
	bool filling; /* between tbv_stream_fill() and tbv_stream_posted() */
	struct list_head tx_pool;
	struct list_head rx_pool;
	struct list_head in_flight; /* unacknowledged data frames, by rail_seq */
	u32 next_seq;

	u64 timer_from; /* when its probe timer last started */
	u64 probed_at; /* the latest probe, while it is unanswered */
	u64 silent_since; /* the first of the unanswered probes */
	u8 missed; /* probes in a row that only other rails answered */
	u8 backoff; /* doublings of the probe timer, in TBV_RAIL_PROBING */
	bool probe_due;
	bool silent; /* no probe has been answered for so long that a route should be tried */

	/* A probe has arrived here, and the next SACK must echo these two. */
	bool answer_due;
	u8 answer_rail;
	u64 answer_time;

	struct tbv_rail_counters counters;
};

/* The round-trip estimator. As in TCP, one frame at a time is timed. */
struct tbv_round_trip {
	u32 smoothed; /* 0 before the first sample */
	u32 deviation;
	u32 unqueued; /* smoothed over the samples that no backlog of ours delayed */
	u32 ack_delay; /* how long an acknowledgment waits for data to ride on */
	u32 probe_delay; /* how long data goes unacknowledged before a probe */
	u32 timed_seq;
	u32 timed_behind; /* frames that were unacknowledged when it left */
	u64 timed_at; /* 0 while no frame is being timed */
};

/* The send window, which runs from acked to next. */
struct tbv_sender {
	u32 acked;
	u32 next;
	u32 limit; /* frames that may be unacknowledged */
	u32 full_limit; /* for the rails now up; only a full relay makes the limit less */
	u32 cut_at; /* next, when the limit was last cut */
	u32 growth; /* frames acknowledged since the limit last moved */
	u8 data_rail; /* the rails last used for data, a SACK and a keepalive */
	u8 sack_rail;
	u8 keepalive_rail;
	u8 backoff; /* doublings of the probe timer */
	u64 answered_at; /* when the peer last showed that it hears us */
	u64 kept_alive_at;
	struct list_head lost; /* frames to send again */
	struct tbv_frame *window[TBV_MAX_WINDOW]; /* NULL once a SACK has covered it */
};

/* The receive window: frames that have arrived and are not yet consumed. */
struct tbv_receiver {
	u32 next; /* the frame to deliver next */
	bool sack_due; /* there is a gap or a duplicate, which only a SACK can tell */
	bool ack_due; /* a frame of any type must go now, to acknowledge */
	u32 held_count;
	u32 unacked; /* frames that have arrived since the last acknowledgment */
	u32 ack_every; /* frames that draw an acknowledgment at once */
	u32 ack_sent; /* the last acknowledgment */
	u64 advanced_at; /* when next last moved */
	u64 ack_at; /* the delayed acknowledgment's timer */
	u32 passed[TBV_MAX_RAILS]; /* the highest rail_seq seen, by the peer's rail numbers */
	u8 held[TBV_MAX_WINDOW / 8]; /* a bit for each frame in the window */
	struct tbv_frame *window[TBV_MAX_WINDOW];
};

/* The stream's calls to the layer above. */
struct tbv_stream_ops {
	/* Appends records to a new data frame. False if the batch should end with this frame. */
	bool (*fill)(struct tbv_stream *stream, struct tbv_tx_batch *batch, struct tbv_frame *frame,
		     u64 now);
	/* The stream has ended, and whatever was in flight is lost. */
	void (*ended)(struct tbv_stream *stream);
};

/*
 * A stream begins when a handshake binds a pair of incarnations, and ends as a whole. This struct
 * outlives it, and serves the next stream to the same peer.
 */
struct tbv_stream {
	const struct tbv_host *host;
	const struct tbv_stream_ops *ops;
	spinlock_t *lock; /* the caller's; the engine only asserts it */
	struct tbv_peer_counters *counters;
	enum tbv_stream_state state;
	bool loopback;
	bool records_pending; /* the layer above may have something to send; ops->fill clears it */

	u64 host_id; /* these three are the peer's */
	u8 mac[ETH_ALEN];
	char name[TBV_NAME_SIZE]; /* printable, with no spaces, and terminated */
	u64 ours; /* the bound pair of incarnations, unless down */
	u64 theirs;
	u64 next_incarnation; /* on offer for the next stream */
	u32 window; /* the smaller of the two hosts' */
	bool reads_length; /* a data frame to the peer may state its length */
	u8 route_hops; /* cables along each of its routes, or 0 if it has none */
	bool routes_need_rails; /* its cables do not carry, and had taken every rail */
	u16 frame_size; /* of new data frames */
	struct list_head handshakes; /* one for each cable to the peer, and one for its routes */

	u64 poll_at; /* the next supplemental poll */
	u64 active_at; /* when data last moved */

	u32 rails_in_use; /* one more than the highest index that ever had frames */
	struct tbv_rail *first_rail_up;
	bool probing; /* a rail may have a probe or an answer due */
	struct tbv_rail rails[TBV_MAX_RAILS];
	struct tbv_round_trip round_trip;
	struct tbv_sender sender;
	struct tbv_receiver receiver;
};

/* The environment (the module, the simulator or the fuzzer) defines these two. */
u64 tbv_env_random(void);

/* The stream's state, the peer's address or a rail's state has changed, or a HELLO may be due. */
void tbv_env_stream_changed(struct tbv_stream *stream);

/* The caller has zeroed the struct, and set host, ops, lock and counters. */
void tbv_stream_init(struct tbv_stream *stream);

/* Binds the stream to this host itself. The caller copies what rail 0 sends back into it. */
void tbv_stream_loop_back(struct tbv_stream *stream, u64 now);

/* Drops every frame. Each cable then has a HELLO to tell the peer, and may bind a new stream. */
void tbv_stream_end(struct tbv_stream *stream);

/* The stream now has routes of that length, or with 0 none. It sizes new frames to match. */
void tbv_stream_set_route_hops(struct tbv_stream *stream, u8 hops);

/* When to call tbv_stream_tick(). Any call may move it. */
u64 tbv_stream_deadline(const struct tbv_stream *stream);
void tbv_stream_tick(struct tbv_stream *stream, u64 now);

/*
 * Chooses a rail and fills frames for it. If there are any, post them, call tbv_stream_posted(),
 * and then call this again: other CPUs leave a rail alone while it is being filled.
 */
bool tbv_stream_fill(struct tbv_stream *stream, struct tbv_tx_batch *batch, u64 now);

static inline void tbv_stream_posted(struct tbv_tx_batch *batch)
{
	lockdep_assert_held(batch->rail->stream->lock);
	WARN_ON_ONCE(!batch->rail->filling);
	batch->rail->filling = false;
}

/* Whether data waits for room in a transmit ring, so that its interrupt matters. */
bool tbv_stream_ring_bound(const struct tbv_stream *stream);

/* The next data frame in order, or NULL if it has not arrived. */
static inline struct tbv_frame *tbv_stream_peek(const struct tbv_stream *stream)
{
	return stream->receiver.window[stream->receiver.next % TBV_MAX_WINDOW];
}

/*
 * Another CPU may have reaped the next batch, and this lets its cache misses overlap. gcc would
 * drop a call of a function that only prefetches.
 */
static __always_inline void tbv_stream_prefetch(const struct tbv_stream *stream)
{
	const struct tbv_receiver *receiver = &stream->receiver;

	for (u32 i = 1; i < receiver->held_count && i < TBV_BATCH_FRAMES; i++) {
		struct tbv_frame *frame = receiver->window[(receiver->next + i) % TBV_MAX_WINDOW];

		if (!frame)
			break;
		prefetchw(frame);
		prefetch(frame->data);
	}
}

/* That frame has been delivered, and may now be acknowledged. */
void tbv_stream_consume(struct tbv_stream *stream, u64 now);

/* The frames that a rail needs. Its transmit ring holds depth + TBV_CONTROL_SLOTS. */
static inline u32 tbv_rail_tx_frames(const struct tbv_host *host, u32 depth)
{
	return host->window + depth + TBV_CONTROL_SLOTS + TBV_BATCH_FRAMES;
}

/* A window, the batches that other CPUs are copying, and room for SACKs. All fit the ring. */
static inline u32 tbv_rail_rx_frames(const struct tbv_host *host)
{
	return host->window + 8 * TBV_BATCH_FRAMES + 64;
}

/* Adds a frame to one of the rail's pools, for good. */
void tbv_rail_add_frame(struct tbv_rail *rail, struct tbv_frame *frame, bool receives);

/* Returns an idle frame to its pool. The newest is reused first, as it is still in the cache. */
static inline void tbv_frame_release(struct tbv_frame *frame)
{
	struct tbv_rail *rail = frame->rail;

	if (!frame->posted && !frame->kept && !frame->copies)
		list_add(&frame->node, frame->receives ? &rail->rx_pool : &rail->tx_pool);
}

/* A buffer to post to the receive ring, or NULL. One that is never filled is just released. */
static inline struct tbv_frame *tbv_rail_take_buffer(struct tbv_rail *rail)
{
	struct tbv_frame *frame = list_first_entry_or_null(&rail->rx_pool, struct tbv_frame, node);

	lockdep_assert_held(rail->stream->lock);
	if (frame)
		list_del(&frame->node);
	return frame;
}

/* Takes back a filled buffer, with its length set. The flags are enum tbv_receive_flags. */
void tbv_rail_receive(struct tbv_frame *frame, unsigned int flags, u64 now);

/* Takes back a frame that the transmit ring has sent or cancelled. */
static inline void tbv_rail_sent(struct tbv_frame *frame, bool cancelled)
{
	lockdep_assert_held(frame->rail->stream->lock);
	if (WARN_ON_ONCE(!frame->posted))
		return;
	frame->rail->posted--;
	frame->rail->stream->counters->tx_cancelled += cancelled;
	frame->posted = false;
	tbv_frame_release(frame);
}

/* For the loopback rail. A cable's handshake opens and closes its own. */
void tbv_rail_open(struct tbv_rail *rail, u64 now);

static inline struct tbv_wire_frame *tbv_frame_header(const struct tbv_frame *frame)
{
	return (struct tbv_wire_frame *)frame->data;
}

/* Callers read the clock before they take the lock, so time can step back a little. */
static inline u64 tbv_elapsed(u64 now, u64 then)
{
	return now > then ? now - then : 0;
}

#endif
