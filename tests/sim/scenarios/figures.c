// SPDX-License-Identifier: GPL-2.0
/* Recovery and speed at hardware rates, in virtual time. docs/simulator.md gives the method. */
#include <stdio.h>
#include <stdlib.h>

#include "tests/sim/scenario.h"

#define DROP 300
#define ROUND_TRIP (8 * US)
#define LOSSES 3000
#define BULK_BYTES (1024 * MIB)
#define ONE_FRAME 4032 /* the longest message that fits one */

struct wiring {
	u32 cables;
	u32 cable_gbit;
	u32 rails; /* on each cable */
	u32 rail_gbit;
};

static const struct wiring wirings[] = {
	{ 1, 20, 1, 11 }, { 1, 20, 2, 11 }, { 1, 40, 4, 11 }, { 1, 40, 1, 31 }, { 1, 40, 2, 31 },
	{ 2, 20, 2, 11 }, { 2, 40, 4, 11 }, { 2, 40, 1, 31 }, { 2, 40, 2, 31 },
};

static u64 lost_at[TBV_MAX_WINDOW];
static u64 costs[LOSSES];
static unsigned int cost_count;
static bool loses_tails;

/* What one cable carries in frames: its own limit, or that of its rails. */
static double carried_gbit(const struct wiring *wiring)
{
	return min(cable_mbit(wiring->cable_gbit), wiring->rails * wiring->rail_gbit * 1000) /
	       1000.0;
}

static struct peer *wire_up(const struct wiring *wiring, bool busy)
{
	struct peer *peer = NULL;

	model_hardware(wiring->cable_gbit, wiring->rail_gbit, wiring->cables * wiring->rails, busy);
	host_b->unexpected_order = 4;
	for (u32 i = 0; i < wiring->cables; i++)
		peer = plug(wiring->rails);
	return peer;
}

struct traffic {
	const char *name;
	bool reliable;
	enum tbv_opcode opcode;
	u32 length;
};

struct bulk {
	double gbit;
	double payload_share;
	double resent; /* for each data frame lost */
};

static struct bulk run_bulk(const struct wiring *wiring, const struct traffic *traffic, u32 drop)
{
	struct peer *peer = wire_up(wiring, true), *far = peer->far;
	u64 began = now, payload = BULK_BYTES;
	const struct series *series;
	struct bulk bulk;

	world.weather.drop = drop;
	series = series_start(connect_qps(peer, traffic->reliable, 256), traffic->opcode,
			      traffic->length, BULK_BYTES / traffic->length, 0);
	within(SECOND, series_done(series));
	bulk.gbit = 8.0 * payload / (now - began);
	bulk.payload_share = 100.0 * payload / (peer->tally.posted_bytes + far->tally.posted_bytes);
	bulk.resent = (double)(counter(peer, retransmits) + counter(far, retransmits)) /
		      max(peer->tally.lost_data + far->tally.lost_data, 1ULL);
	next_world();
	return bulk;
}

static void measure_bulk(const struct wiring *wiring, const struct traffic *traffic)
{
	double rate = wiring->cables * carried_gbit(wiring);
	struct bulk clean = run_bulk(wiring, traffic, 0);
	struct bulk lossy = run_bulk(wiring, traffic, DROP);

	printf("%-16s %u x %u   %u x %u  %7.2f %6.1f %% %6.1f %% %7.1f %% %7.3f %7.2f %%\n",
	       traffic->name, wiring->cables, wiring->cable_gbit, wiring->cables * wiring->rails,
	       wiring->rail_gbit, clean.gbit, 100 * clean.gbit / rate, 100 * lossy.gbit / rate,
	       100 * lossy.gbit / clean.gbit, lossy.resent, clean.payload_share);
	at_least(100 * clean.gbit / rate, 95);
	at_least(100 * lossy.gbit / rate, 95);
	at_least(100 * lossy.gbit / clean.gbit, 97);
	at_most(lossy.resent, 1.1);
	at_least(clean.payload_share, 98.5);
}

SCENARIO(figures_bulk)
{
	const struct wiring *fastest = &wirings[ARRAY_SIZE(wirings) - 1];
	static const struct traffic kinds[] = {
		{ "RC write, 1 MiB", RC, TBV_OP_WRITE, MIB },
		{ "RC send, 1 MiB", RC, TBV_OP_SEND, MIB },
		{ "RC read, 1 MiB", RC, TBV_OP_READ, MIB },
		{ "UC send, 1 MiB", UC, TBV_OP_SEND, MIB },
	};
	static const struct traffic shorter = { "UC send, 64 KiB", UC, TBV_OP_SEND, 64 * KIB };

	puts("One QP: share of the rails' rate, clean and at 1 drop in 300");
	printf("%23s %7s %8s %8s %8s %9s %7s %9s\n", "cables", "rails", "Gbit/s", "clean", "lossy",
	       "of clean", "resent", "payload");
	for (const struct wiring *wiring = wirings; wiring <= fastest; wiring++)
		measure_bulk(wiring, &kinds[0]);
	for (unsigned int i = 1; i < ARRAY_SIZE(kinds); i++)
		measure_bulk(fastest, &kinds[i]);
	measure_bulk(&(struct wiring){ 1, 40, 2, 31 }, &shorter);
}

static bool ends_message(const struct tbv_wire_frame *header)
{
	return ((const struct tbv_wire_record *)(header + 1))->flags & TBV_RECORD_LAST;
}

/* A loss costs the time from its leaving the ring until a copy leaves that will arrive. */
static bool drop_and_time(struct ring *ring, u8 *bytes, u32 length)
{
	const struct tbv_wire_frame *header = (const void *)bytes;
	u64 *since = &lost_at[le32_to_cpu(header->seq) % TBV_MAX_WINDOW];
	bool drop = !loses_tails && one_in(DROP);

	if (ring->peer->host != host_a || tbv_wire_type(header) != TBV_FRAME_DATA)
		return drop;
	if (loses_tails && !*since && ends_message(header))
		drop = true;
	if (drop) {
		*since = *since ?: now;
	} else if (*since) {
		if (cost_count < LOSSES)
			costs[cost_count++] = now - *since;
		*since = 0;
	}
	return drop;
}

static struct end *begin_losses(const struct wiring *wiring, bool busy, bool reliable)
{
	struct end *end = connect_qps(wire_up(wiring, busy), reliable, 1024);

	memset(lost_at, 0, sizeof(lost_at));
	cost_count = 0;
	world.tap = drop_and_time;
	return end;
}

static int ascending(const void *left, const void *right)
{
	u64 a = *(const u64 *)left, b = *(const u64 *)right;

	return (a > b) - (a < b);
}

static void judge_losses(const char *traffic, const struct wiring *wiring, u64 target)
{
	u64 slow;

	qsort(costs, cost_count, sizeof(*costs), ascending);
	slow = costs[cost_count * 99 / 100 - 1];
	printf("%-30s %u x %u %8.1f %8.1f %8.1f %8.1f\n", traffic, wiring->rails, wiring->rail_gbit,
	       (double)costs[cost_count / 2] / US, (double)slow / US,
	       (double)costs[cost_count - 1] / US, (double)target / US);
	at_most(slow, target);
	next_world();
}

static void run_losing_stream(struct end *end, u32 length, u32 pace)
{
	struct series *series = series_start(end, TBV_OP_WRITE, length, ~0U, pace);

	within(10 * SECOND, cost_count == LOSSES);
	series->left = 0;
}

/* The full rings before it have stretched the measured round trip. */
static void run_losing_tails(struct end *end)
{
	loses_tails = true;
	while (cost_count < 100) {
		const struct request *request = submit(end, TBV_OP_WRITE, 4 * MIB);

		within(SECOND, request->completed);
	}
	loses_tails = false;
}

SCENARIO(figures_loss)
{
	static const struct wiring few[] = { { 1, 20, 1, 11 }, { 1, 40, 2, 31 } };

	puts("Cost of a lost frame in us, at 1 drop in 300");
	puts("                                rails   median     99th    worst   target");
	for (const struct wiring *wiring = few; wiring < few + ARRAY_SIZE(few); wiring++) {
		u32 frame_time = 8 * TBV_FRAME_SIZE / wiring->rail_gbit;
		u32 ring_time = 96 * 8 * TBV_FRAME_SIZE * wiring->rails / carried_gbit(wiring);
		struct end *end;

		run_losing_stream(begin_losses(wiring, false, RC), 64, 2 * US);
		judge_losses("64 B every 2 us", wiring, 2 * ROUND_TRIP);

		run_losing_stream(begin_losses(wiring, false, RC), ONE_FRAME, frame_time * 5 / 4);
		judge_losses("full frames, 80 % of a rail", wiring, 2 * (ROUND_TRIP + frame_time));

		run_losing_stream(begin_losses(wiring, true, RC), MIB, 0);
		judge_losses("full rings", wiring, 2 * (ROUND_TRIP + ring_time));

		end = begin_losses(wiring, false, RC);
		while (cost_count < LOSSES / 10)
			ping_pong(end, 64, 1);
		judge_losses("ping-pong: no frame follows", wiring, MS);

		run_losing_tails(begin_losses(wiring, true, RC));
		judge_losses("end of 4 MiB: no frame follows", wiring, MS);
	}
}

SCENARIO(figures_small_messages)
{
	const u32 trips = 10000;

	puts("64 B ping-pong   frames for each message");
	for (int reliable = 1; reliable >= 0; reliable--, next_world()) {
		struct end *end = connect_qps(wire_up(&wirings[1], false), reliable, 1);
		u64 before = world.frames;
		double frames;

		ping_pong(end, 64, trips);
		world_settle();
		frames = (world.frames - before) / (2.0 * trips);
		printf("%-16s %.4f\n", reliable ? "RC" : "UC", frames);
		at_most(frames, 1.1);
	}
}

static u64 slowest_beside_bulk(u32 bulk_length)
{
	struct peer *peer = wire_up(&wirings[1], true);
	struct end *small = connect_qps(peer, RC, 2);
	u64 slowest = 0;

	series_start(connect_qps(peer, RC, 16), TBV_OP_WRITE, bulk_length, 1000, 0);
	for (int i = 0; i < 50; i++) {
		const struct request *request = submit(small, TBV_OP_SEND, 64);

		within(SECOND, request->arrived);
		slowest = max(slowest, now - request->posted_at);
		within(SECOND, request->completed);
	}
	next_world();
	return slowest;
}

static double gbit_of_qps(u32 count)
{
	const u32 messages = 2 * HOST_QPS, length = 64 * KIB;
	struct peer *peer = wire_up(&wirings[1], true);
	u64 began = now;
	double gbit;

	for (u32 i = 0; i < count; i++)
		series_start(connect_qps(peer, RC, 64), TBV_OP_WRITE, length, messages / count, 0);
	within(SECOND, counter(peer, verbs_tx_messages) == messages);
	gbit = 8.0 * messages * length / (now - began);
	next_world();
	return gbit;
}

SCENARIO(figures_sharing)
{
	u64 beside_short = slowest_beside_bulk(MIB), beside_long = slowest_beside_bulk(256 * MIB);
	double share = 100 * gbit_of_qps(HOST_QPS) / gbit_of_qps(1);

	printf("Slowest 64 B message beside writes of 1 MiB: %llu us; of 256 MiB: %llu us\n",
	       beside_short / US, beside_long / US);
	printf("%u busy QPs: %.1f %% of one QP's rate\n", HOST_QPS, share);
	at_most(beside_long, 1.1 * beside_short);
	at_least(share, 80);
}
