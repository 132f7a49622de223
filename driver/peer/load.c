// SPDX-License-Identifier: GPL-2.0
/*
 * A busy peer is polled once in each round trip, or sooner if half a ring moves in less.
 *
 * The round trip alone will not do: one that was taken from a sleeping CPU is long enough for a
 * ring to run dry. While the polls are what limits the rate, a whole ring moves between two of
 * them, so the interval halves until the cable is the limit.
 */
#include <linux/math64.h>
#include <linux/minmax.h>
#include <linux/time64.h>

#include "load.h"

#define MIN_INTERVAL_NS (16 * NSEC_PER_USEC)
#define MAX_INTERVAL_NS NSEC_PER_MSEC

/*
 * A peer is busy if it moves three full frames in each round trip, over this many. A ping-pong of
 * single frames moves at most two, and so keeps its interrupts.
 */
#define BUSY_TRIPS 32
#define BUSY_COST (3 * BUSY_TRIPS * TBV_FRAME_SIZE)

/* It then counts as busy for this many, so that a pause in a transfer costs no interrupts. */
#define LINGER_TRIPS 128

/* The send window's limit is about this many halves of what the transmit rings hold. */
#define HALF_RINGS_IN_WINDOW 8

static u64 bounded(u64 interval)
{
	return clamp_t(u64, interval, MIN_INTERVAL_NS, MAX_INTERVAL_NS);
}

u64 tbv_load_interval(const struct tbv_load *load)
{
	return bounded(load->pace ? min(load->pace, load->round_trip) : load->round_trip);
}

/* Frames come in bursts, so a sample is a whole window of them. */
static void measure_pace(struct tbv_load *load, u32 window, u64 now)
{
	u64 elapsed = tbv_elapsed(now, load->paced_since);

	if (!window || load->frames < window)
		return;
	load->pace = bounded(div_u64(elapsed * (window / HALF_RINGS_IN_WINDOW), load->frames));
	load->paced_since = now;
	load->frames = 0;
}

void tbv_load_measure(struct tbv_load *load, const struct tbv_stream *stream, u64 now)
{
	u32 smoothed = stream->round_trip.smoothed;
	u64 trip;

	/* The current one includes the wait for the next poll, and so would grow without end. */
	if (!load->round_trip || smoothed < load->round_trip)
		load->round_trip = smoothed;
	trip = bounded(load->round_trip);
	if (load->cost >= BUSY_COST) {
		load->busy_until = now + LINGER_TRIPS * trip;
		measure_pace(load, stream->sender.limit, now);
	} else if (now >= load->counted_since + BUSY_TRIPS * trip) {
		load->pace = 0;
		load->paced_since = now;
		load->frames = 0;
	} else {
		return;
	}
	load->counted_since = now;
	load->cost = 0;
}
