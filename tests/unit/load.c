// SPDX-License-Identifier: GPL-2.0
/* driver/peer/load.c, in virtual time, for a sender that fills its rings at each timer poll. */
#include <assert.h>
#include <linux/minmax.h>
#include <linux/time64.h>

#include "driver/peer/load.h"
#include "engine/stream/internal.h"

#define DEPTH 96
#define ROUND_TRIP (300 * NSEC_PER_USEC)
#define FRAME_BITS (8 * TBV_FRAME_SIZE)

static struct tbv_stream stream;
static struct tbv_load load;
static u64 now;
static double queued; /* frames in the rings */

static void start(unsigned int rails)
{
	stream = (struct tbv_stream){ .window = TBV_MAX_WINDOW, .rails_in_use = rails };
	for (unsigned int i = 0; i < rails; i++)
		stream.rails[i] = (struct tbv_rail){ .state = TBV_RAIL_UP, .depth = DEPTH };
	tbv_window_resize(&stream);
	stream.round_trip.smoothed = ROUND_TRIP;
	load = (struct tbv_load){};
	queued = 0;
	now = NSEC_PER_SEC;
	tbv_load_measure(&load, &stream, now);
}

static void count_frame(void)
{
	tbv_load_count_frame(&load, &(struct tbv_frame){ .length = TBV_FRAME_SIZE });
}

/* Sends for that long, and returns the rate. Rates are in Gbit/s, which is bits in a ns. */
static double send_for(unsigned int ms, double cable, bool fixed_interval)
{
	u64 began = now;
	double sent = 0;

	while (now < began + ms * NSEC_PER_MSEC) {
		u64 interval;
		double moved;

		for (; queued + 1 <= stream.rails_in_use * DEPTH; queued++)
			count_frame();
		tbv_load_measure(&load, &stream, now);
		interval = fixed_interval ? ROUND_TRIP : tbv_load_interval(&load);
		moved = min(queued, cable * interval / FRAME_BITS);
		queued -= moved;
		sent += moved;
		now += interval;
		/* A sample includes the wait for the next poll. */
		stream.round_trip.smoothed = ROUND_TRIP + interval;
	}
	return sent * FRAME_BITS / (now - began);
}

static void a_transfer_fills_the_cable(double cable)
{
	send_for(4, cable, false);
	for (int i = 0; i < 20; i++)
		assert(send_for(1, cable, false) >= 0.95 * cable && now < load.busy_until);
}

static void a_fast_cable_shortens_the_interval_until_a_pause(unsigned int rails, double cable)
{
	start(rails);
	assert(send_for(20, cable, true) < 10.5 * rails);

	start(rails);
	a_transfer_fills_the_cable(cable);
	/* It polls no more often than it must: a quarter of the rings moves between two polls. */
	assert(tbv_load_interval(&load) * cable / FRAME_BITS >= rails * DEPTH / 4);

	while (now < load.busy_until) {
		now += tbv_load_interval(&load);
		tbv_load_measure(&load, &stream, now);
	}
	assert(tbv_load_interval(&load) == ROUND_TRIP);
	queued = 0;
	a_transfer_fills_the_cable(cable);
}

static void a_slow_cable_keeps_the_round_trip(unsigned int rails)
{
	start(rails);
	/* The first sample also counts the frames that filled the empty rings. */
	send_for(50, 2, false);
	for (int i = 0; i < 100; i++)
		assert(send_for(1, 2, false) > 1.99 && tbv_load_interval(&load) == ROUND_TRIP);
}

static void a_ping_pong_is_never_busy(void)
{
	start(1);
	for (int i = 0; i < 10000; i++) {
		count_frame();
		now += ROUND_TRIP / 2;
		tbv_load_measure(&load, &stream, now);
		assert(!load.busy_until);
	}
}

int main(void)
{
	for (unsigned int rails = 1; rails <= 4; rails += 3) {
		for (int cable = 31; cable <= 75; cable++)
			a_fast_cable_shortens_the_interval_until_a_pause(rails, cable);
		a_slow_cable_keeps_the_round_trip(rails);
	}
	a_ping_pong_is_never_busy();
	return 0;
}
