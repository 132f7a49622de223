// SPDX-License-Identifier: GPL-2.0
/* The list of scenarios, and the steps that they share. */
#include <stdio.h>

#include "scenario.h"

#define THINK 500 /* ns from a completion to the program's answer */

struct host *const host_a = &world.hosts[0];
struct host *const host_b = &world.hosts[1];

static struct scenario *scenarios;
static struct scenario **last_scenario = &scenarios;
static char label[128];
static u64 worlds;

void scenario_register(struct scenario *scenario)
{
	*last_scenario = scenario;
	last_scenario = &scenario->next;
}

void list_scenarios(void)
{
	for (const struct scenario *scenario = scenarios; scenario; scenario = scenario->next)
		puts(scenario->name);
}

static void close_qps(struct host *host)
{
	for_each_peer(peer)
		if (peer->host == host)
			peer_finish_contexts(peer);
	for (unsigned int i = 0; i < HOST_QPS; i++) {
		struct tbv_qp *qp = host->qps[i];

		if (!qp)
			continue;
		check_true(end_reset(end_of(qp)));
		qp_destroy(qp);
	}
}

static void begin(void)
{
	run_begin(label, worlds++);
	world_begin();
	host_add();
	host_add();
}

static void end(void)
{
	world.weather = (struct weather){};
	world.tap = NULL;
	for (unsigned int i = 0; i < world.host_count; i++)
		close_qps(&world.hosts[i]);
	world_end();
}

void next_world(void)
{
	end();
	begin();
}

bool run_scenario(const char *name)
{
	const struct scenario *scenario = scenarios;

	while (scenario && strcmp(scenario->name, name) != 0)
		scenario = scenario->next;
	if (!scenario)
		return false;
	snprintf(label, sizeof(label), "--scenario %s", name);
	begin();
	scenario->run();
	end();
	return true;
}

void at_least(double value, double target)
{
	check(value >= target, "%g is below the target of %g", value, target);
}

void at_most(double value, double target)
{
	check(value <= target, "%g is above the target of %g", value, target);
}

void model_hardware(u32 cable_gbit, u32 rail_gbit, u32 rails_to_a_peer, bool busy)
{
	world.physics.rail_mbit = rail_gbit * 1000;
	world.physics.cable_mbit = cable_mbit(cable_gbit);
	world.physics.depth = 96;
	world.physics.throttle = busy ? 16 * US : 0;
	world.physics.copy_mbit = 64000;
	world.physics.contexts = min(rails_to_a_peer + 1, (u32)MAX_CONTEXTS);
	for (unsigned int i = 0; i < world.host_count; i++)
		world.hosts[i].engine.window = TBV_MAX_WINDOW;
}

void relaying_hosts(unsigned int count)
{
	while (world.host_count < count)
		host_add();
	world_relay();
}

static void plug_in_turn(unsigned int cables, u32 rails)
{
	unsigned int hosts = world.host_count;

	for (unsigned int i = 0; i < cables; i++)
		cable_add(&world.hosts[i], &world.hosts[(i + 1) % hosts], rails, rails);
	within(SECOND, world.peer_count == hosts * (hosts - 1) && rails_up());
	/* A second route may still be opening. */
	run_for(50 * MS);
	world_settle();
}

void plug_chain(u32 rails)
{
	plug_in_turn(world.host_count - 1, rails);
}

void plug_ring(u32 rails)
{
	plug_in_turn(world.host_count, rails);
}

struct peer *plug(u32 rails)
{
	struct port *port = cable_add(host_a, host_b, rails, rails);

	within(100 * MS, rails_up());
	world_settle();
	return port->peer;
}

struct end *connect_qps(struct peer *peer, bool reliable, u32 slots)
{
	struct end *near = end_create(peer, reliable, slots);
	struct end *far = end_create(peer->far, reliable, slots);

	end_pair(near, far);
	check_true(end_connect(near) && end_connect(far));
	end_start(near);
	end_start(far);
	return near;
}

struct request *submit(struct end *end, enum tbv_opcode opcode, u32 length)
{
	struct request *request = post(end, &(struct order){ .opcode = opcode, .length = length });

	check(request, "the send queue of qp=%u is full", end->number);
	return request;
}

void check_carries(struct end *end, u32 length)
{
	const struct request *request = submit(end, TBV_OP_SEND, length);

	within(100 * MS, request->arrived && request->completed);
	check_equal(request->status, TBV_SUCCESS);
}

void restart_host(struct host *host)
{
	note("host %s restarts", host->engine.name);
	world.disturbed = true;
	close_qps(host);
	host_unload(host);
	host_load(host);
}

static void post_series(struct timer *timer)
{
	struct series *series = container_of(timer, struct series, timer);

	actor = series->end->peer->host->engine.name;
	while (series->left && series->end->qp && post(series->end, &series->order)) {
		series->left--;
		if (series->pace)
			break;
	}
	if (series->pace && series->left && series->end->qp)
		timer_arm(timer, now + series->pace);
}

struct series *series_start(struct end *end, enum tbv_opcode opcode, u32 length, u32 count,
			    u32 pace)
{
	struct series *series = arena_raw(sizeof(*series));

	*series = (struct series){
		.timer.fire = post_series,
		.end = end,
		.order = { .opcode = opcode, .length = length },
		.left = count,
		.pace = pace,
	};
	end->wake = &series->timer;
	timer_arm(&series->timer, now);
	return series;
}

bool series_done(const struct series *series)
{
	return !series->left && end_finished(series->end);
}

void ping_pong(struct end *near, u32 length, u32 round_trips)
{
	struct end *turn = near;

	for (u32 i = 0; i < 2 * round_trips; i++, turn = turn->remote) {
		const struct request *request = submit(turn, TBV_OP_SEND, length);

		within(SECOND, request->arrived && !turn->remote->to_complete);
		run_for(THINK);
	}
}
