// SPDX-License-Identifier: GPL-2.0
/* Relaying at hardware rates, in virtual time. docs/simulator.md gives the method. */
#include <stdio.h>

#include "tests/sim/scenario.h"

#define CABLE_GBIT 40
#define RAIL_GBIT 31
#define RAILS 2
#define DROP 300
#define BULK_MIB 512
#define FLOW_MESSAGE (64 * KIB)
#define CROWD_MIB 16 /* several windows, so that a run outlasts the wait in full queues */
#define USED_WITH_DROPS 85 /* per cent */

static void wire_up(unsigned int hosts, void (*plug_all)(u32 rails))
{
	relaying_hosts(hosts);
	model_hardware(CABLE_GBIT, RAIL_GBIT, RAILS, true);
	plug_all(RAILS);
}

static double cables_for(u64 bytes, u64 duration)
{
	return 8000.0 * bytes / duration / cable_mbit(CABLE_GBIT);
}

static u64 relay_drops(void)
{
	u64 drops = 0;

	for_each_peer(peer)
		drops += counter(peer, relay_dropped) + counter(peer, relay_no_route);
	return drops;
}

static struct series *start_bulk(unsigned int from, unsigned int to, u32 mib)
{
	return series_start(connect_qps(peer_at(from, to), RC, 64), TBV_OP_WRITE, MIB, mib, 0);
}

static double bulk_cables(void (*plug_all)(u32 rails), unsigned int to, u32 drop)
{
	const struct series *series;
	double cables;
	u64 began;

	wire_up(4, plug_all);
	world.weather.drop = drop;
	began = now;
	series = start_bulk(0, to, BULK_MIB);
	within(SECOND, series_done(series));
	cables = cables_for(BULK_MIB * (u64)MIB, now - began);
	/* Each cable repairs its own losses. */
	check_equal(counter(peer_at(0, to), retransmits) * (to != 1), 0);
	next_world();
	return cables;
}

static void measure_bulk(const char *name, void (*plug_all)(u32 rails), unsigned int to,
			 double target)
{
	double clean = bulk_cables(plug_all, to, 0);

	printf("%-34s %5.3f cables, lossy %5.3f; target %4.2f\n", name, clean,
	       bulk_cables(plug_all, to, DROP), target);
	at_least(clean, target);
}

SCENARIO(figures_relayed_bulk)
{
	measure_bulk("along a chain of four", plug_chain, 3, 0.93);
	measure_bulk("to the opposite host of a ring", plug_ring, 2, 1.85);
	measure_bulk("to a neighbour in a ring", plug_ring, 1, 0.98);
}

/* The longest time between two completions, of messages that each take 14 us of a cable. */
static u64 longest_pause(const struct series *series)
{
	u64 longest = 0;

	while (series->left || series->end->to_complete) {
		u32 completions = series->end->completions;
		u64 since = now;

		within(5 * SECOND, series->end->completions != completions);
		longest = max(longest, now - since);
	}
	return longest;
}

static const struct series *start_flow(unsigned int to)
{
	const struct series *series;

	series = series_start(connect_qps(peer_at(0, to), RC, 64), TBV_OP_WRITE, FLOW_MESSAGE, 1000,
			      0);
	run_for(2 * MS);
	return series;
}

SCENARIO(figures_pause_after_a_pull)
{
	u64 longest = 0;

	for (unsigned int cable = 0; cable < 4; cable++) {
		for (unsigned int to = 1; to <= 2; to++) {
			const struct series *series;

			wire_up(4, plug_ring);
			series = start_flow(to);
			cable_unplug(world.cables[cable]);
			longest = max(longest, longest_pause(series));
			next_world();
		}
	}
	printf("pause after a cable of the ring is pulled: %.2f ms; target 25\n",
	       (double)longest / MS);
	at_most(longest, 25 * MS);
}

/* In a ring of five the silent host is on the only shortest route. */
SCENARIO(figures_pause_after_a_relay_falls_silent)
{
	for (unsigned int hosts = 4; hosts <= 5; hosts++) {
		const struct series *series;
		u64 pause;

		wire_up(hosts, plug_ring);
		series = start_flow(2);
		world.disturbed = true;
		host_b->paused_until = now + 4 * SECOND;
		pause = longest_pause(series);
		printf("pause after a relay falls silent, in a ring of %u: %.1f ms; target 2000\n",
		       hosts, (double)pause / MS);
		at_most(pause, 2 * SECOND);
		run_for(5 * SECOND);
		next_world();
	}
}

SCENARIO(figures_relayed_and_local_share_a_cable)
{
	const struct series *relayed;
	u64 local, passing;

	wire_up(3, plug_chain);
	relayed = start_bulk(0, 2, 100);
	for (unsigned int i = 0; i < 64; i++)
		start_bulk(1, 2, 4);
	within(SECOND, series_done(relayed));
	local = counter(peer_at(2, 1), verbs_rx_bytes);
	passing = counter(peer_at(2, 0), verbs_rx_bytes);
	printf("one relayed queue pair beside 64 local ones: %.1f %% of the cable\n",
	       100.0 * passing / (passing + local));
	at_least(100.0 * passing / (passing + local), 45);
	at_most(100.0 * passing / (passing + local), 55);
	run_for(100 * MS);
}

struct flow {
	const struct series *series;
	u32 completions;
	u64 moved_at;
};

/* Runs until all are done, and gives the longest time that any went without a completion. */
static u64 watch_flows(struct flow *flows, unsigned int count)
{
	u64 longest = 0;

	for (unsigned int busy = count; busy && longest < SECOND;) {
		run_for(100 * US);
		busy = 0;
		for (struct flow *flow = flows; flow < flows + count; flow++) {
			if (series_done(flow->series))
				continue;
			busy++;
			longest = max(longest, now - flow->moved_at);
			if (flow->series->end->completions != flow->completions)
				flow->moved_at = now;
			flow->completions = flow->series->end->completions;
		}
	}
	return longest;
}

struct crowd {
	u64 duration;
	u64 pause;
	u64 drops;
	u64 crossings; /* bytes, times the cables that they crossed */
};

static struct crowd run_crowd(const char *name, bool (*sends)(const struct peer *peer), u32 mib)
{
	struct flow *flows = arena_zeroed(world.peer_count * sizeof(*flows));
	u64 began = now, earlier_drops = relay_drops();
	struct crowd crowd = {};
	unsigned int count = 0;

	for_each_peer(peer) {
		if (!sends(peer))
			continue;
		flows[count].series = series_start(connect_qps(peer, RC, 64), TBV_OP_WRITE,
						   FLOW_MESSAGE, mib * MIB / FLOW_MESSAGE, 0);
		flows[count++].moved_at = now;
		crowd.crossings += (peer->engine->stream.route_hops ?: 1ULL) * mib * MIB;
	}
	crowd.pause = watch_flows(flows, count);
	crowd.duration = now - began;
	crowd.drops = relay_drops() - earlier_drops;
	printf("%s: %u flows in %.1f ms, longest pause %.1f ms, %llu packets dropped\n", name,
	       count, (double)crowd.duration / MS, (double)crowd.pause / MS, crowd.drops);
	return crowd;
}

static bool always(const struct peer *peer)
{
	return true;
}

static struct crowd all_to_all(unsigned int hosts, double least_used)
{
	struct crowd crowd;
	double used;

	wire_up(hosts, plug_ring);
	crowd = run_crowd("all to all in a ring", always, CROWD_MIB);
	used = 100 * cables_for(crowd.crossings, crowd.duration) / (2 * hosts);
	printf("the %u cables are %.0f %% used\n", hosts, used);
	at_least(used, least_used);
	return crowd;
}

SCENARIO(figures_all_to_all_among_eight)
{
	struct crowd crowd = all_to_all(8, 90);

	check_equal(crowd.drops, 0);
	at_most(crowd.pause, crowd.duration / 2);
}

SCENARIO(figures_all_to_all_among_thirty_two)
{
	struct crowd crowd = all_to_all(TBV_MAX_HOSTS, USED_WITH_DROPS);

	at_most(crowd.pause, crowd.duration / 2);
}

static bool crosses_the_middle(const struct peer *peer)
{
	return peer->host->index < world.host_count / 2 &&
	       peer->far->host->index >= world.host_count / 2;
}

/* The windows of 36 streams are more than a relay holds. */
SCENARIO(figures_a_full_relay)
{
	const u32 mib = 8;
	struct crowd crowd;
	double used;

	wire_up(12, plug_chain);
	crowd = run_crowd("one half of a chain of 12 to the other", crosses_the_middle, mib);
	used = 100 * cables_for(36ULL * mib * MIB, crowd.duration);
	printf("the middle cable is %.0f %% used\n", used);
	check_true(crowd.drops > 0);
	at_least(used, USED_WITH_DROPS);
	at_most(crowd.pause, crowd.duration / 2);
}
