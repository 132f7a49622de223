// SPDX-License-Identifier: GPL-2.0
/* Who reaches whom through relays, and what outlasts a change of the cabling. */
#include <linux/limits.h>

#include "tests/sim/scenario.h"

#define hops(host, other) (peer_at(host, other)->engine->stream.route_hops)

static unsigned int routes_up(const struct peer *peer)
{
	unsigned int count = 0;

	for (unsigned int i = 0; i < TBV_MAX_RAILS; i++) {
		const struct tbv_rail *rail = &peer->engine->stream.rails[i];

		count += rail->is_route && rail->state == TBV_RAIL_UP;
	}
	return count;
}

static enum tbv_host_problem problem_of(const struct host *viewer, const struct host *host)
{
	static struct tbv_map_entry entry;

	for (unsigned int i = 0; i < TBV_MAP_ENTRIES; i++) {
		if (tbv_map_read(&viewer->mesh->map, i, &entry) &&
		    entry.advert.host_id == host->engine.id)
			return entry.problem;
	}
	fail("%s is not in the map", host->engine.name);
}

SCENARIO(mesh_takes_only_the_shortest_routes)
{
	relaying_hosts(6);
	plug_ring(1);
	check_true(!hops(0, 1) && !routes_up(peer_at(0, 1)));
	check_true(hops(0, 2) == 2 && routes_up(peer_at(0, 2)) == 1);
	check_true(hops(0, 3) == 3 && routes_up(peer_at(0, 3)) == 2);
	for_each_peer(peer) {
		check_carries(connect_qps(peer, RC, 4), 20000);
		check_carries(connect_qps(peer, UC, 4), 20000);
	}
}

SCENARIO(mesh_reaches_along_a_chain_of_thirty_two)
{
	relaying_hosts(TBV_MAX_HOSTS);
	for (unsigned int i = 0; i < world.host_count; i++)
		world.hosts[i].engine.window = TBV_MIN_WINDOW;
	plug_chain(1);
	check_equal(hops(0, TBV_MAX_HOSTS - 1), TBV_MAX_HOSTS - 1);
	check_carries(connect_qps(peer_at(0, TBV_MAX_HOSTS - 1), RC, 4), MIB);
}

SCENARIO(mesh_carries_a_neighbours_full_frames_round_a_pulled_cable)
{
	const struct series *series;
	struct peer *peer;

	relaying_hosts(4);
	plug_ring(2);
	peer = peer_at(0, 1);
	series = series_start(connect_qps(peer, RC, 16), TBV_OP_WRITE, MIB, 16, 0);
	run_for(MS);
	cable_unplug(world.cables[0]);
	within(SECOND, series_done(series));
	check_equal(hops(0, 1), 3);
	/* Each frame that was filled for the cable took two packets. */
	check_true(counter(peer_at(0, 3), relay_originated) > counter(peer, routed_tx_frames) + 16);

	cable_plug(world.cables[0]);
	within(100 * MS, !hops(0, 1) && !hops(1, 0) && rails_up());
	check_carries(series->end, MIB);
}

SCENARIO(mesh_saves_an_idle_stream_from_a_silent_cable)
{
	struct end *end;

	relaying_hosts(3);
	for (unsigned int i = 0; i < world.host_count; i++)
		world.hosts[i].engine.peer_timeout_ms = 2000;
	plug_ring(1);
	end = connect_qps(peer_at(0, 1), RC, 4);
	world.disturbed = true;
	world.cables[0]->rings[0].dead = true;
	run_for(10 * SECOND);
	check_equal(hops(0, 1), 2);
	check_carries(end, MIB);

	world.cables[0]->rings[0].dead = false;
	within(2 * SECOND, !hops(0, 1) && !hops(1, 0));
}

static void set_dead(struct port *port, bool dead)
{
	for (unsigned int i = 0; i < TBV_CABLE_RAILS; i++)
		port->rings[i].dead = dead;
}

SCENARIO(mesh_goes_round_silent_cables_that_have_every_rail)
{
	struct port *second;
	struct end *end;

	relaying_hosts(3);
	plug_ring(TBV_CABLE_RAILS);
	second = cable_add(host_a, host_b, TBV_CABLE_RAILS, TBV_CABLE_RAILS);
	within(100 * MS, rails_up());
	end = connect_qps(peer_at(0, 1), RC, 4);
	world.disturbed = true;
	set_dead(world.cables[0], true);
	set_dead(second, true);
	within(3 * SECOND, routes_up(peer_at(0, 1)) && routes_up(peer_at(1, 0)));
	check_carries(end, MIB);

	set_dead(world.cables[0], false);
	set_dead(second, false);
	within(2 * SECOND, !hops(0, 1) && !hops(1, 0) && rails_up());
}

SCENARIO(mesh_outlasts_the_restart_of_its_only_relay)
{
	const struct series *series;

	relaying_hosts(3);
	plug_chain(1);
	series = series_start(connect_qps(peer_at(0, 2), RC, 16), TBV_OP_SEND, MIB, 16, 0);
	run_for(MS);
	restart_host(host_b);
	host_b->paused_until = now + 8 * SECOND;
	within(10 * SECOND, series_done(series));
	check_true(!series->end->failed && !peer_at(0, 2)->streams_ended);
}

SCENARIO(mesh_fails_the_queue_pairs_of_a_host_that_is_cut_off)
{
	const struct request *request;
	struct end *end;

	relaying_hosts(3);
	plug_chain(1);
	end = connect_qps(peer_at(0, 2), RC, 4);
	for_each_peer(peer)
		peer->stream_may_end = true;
	cable_unplug(world.cables[1]);
	request = submit(end, TBV_OP_SEND, 64);
	within(10 * SECOND + MS, request->completed);
	check_equal(request->status, TBV_RETRY_EXC_ERR);

	cable_plug(world.cables[1]);
	within(SECOND, rails_up());
}

SCENARIO(mesh_tells_distant_hosts_of_an_unload)
{
	struct end *end;

	relaying_hosts(4);
	plug_chain(1);
	end = connect_qps(peer_at(0, 3), RC, 4);
	for_each_peer(peer)
		peer->stream_may_end = true;
	tbv_mesh_leave(world.hosts[3].mesh, now);
	within(MS, end->qp->state == TBV_QP_ERROR);
	run_for(2 * SECOND);
	check_equal(peer_at(0, 3)->engine->stream.state, TBV_STREAM_DOWN);
}

SCENARIO(mesh_sends_no_packet_to_a_host_that_does_not_relay)
{
	relaying_hosts(4);
	world.hosts[2].engine.relays = false;
	for (unsigned int i = 0; i < 3; i++)
		cable_add(&world.hosts[i], &world.hosts[i + 1], 1, 1);
	run_for(40 * SECOND);
	check_true(world.peer_count == 6 && rails_up());
	check_true(!counter(peer_at(2, 1), relay_rx_packets) &&
		   !counter(peer_at(2, 1), relay_tx_packets));
	check_carries(connect_qps(peer_at(1, 2), RC, 4), MIB);

	host_set_relays(&world.hosts[2], true);
	within(100 * MS, world.peer_count == 12 && rails_up());
}

SCENARIO(mesh_refuses_a_distant_host_with_an_address_in_use)
{
	struct host *clone;

	relaying_hosts(4);
	clone = &world.hosts[3];
	memcpy(clone->engine.mac, host_b->engine.mac, ETH_ALEN);
	for (unsigned int i = 0; i < 2; i++)
		cable_add(&world.hosts[i], &world.hosts[i + 1], 1, 1);
	cable_add(&world.hosts[2], clone, 1, 1);
	run_for(SECOND);
	check_equal(problem_of(host_a, clone), TBV_HOST_SAME_ADDRESS);
	check_equal(problem_of(host_b, clone), TBV_HOST_SAME_ADDRESS);
	check_true(!hops(0, 3) && !hops(1, 3));

	clone->engine.mac[0] = 6;
	ports_announce(clone);
	within(2 * SECOND, rails_up());
	check_equal(problem_of(host_a, clone), TBV_HOST_FINE);
}

SCENARIO(mesh_outbids_a_forged_advert_with_the_highest_sequence)
{
	struct tbv_wire_advert forged = { .sequence = cpu_to_le64(U64_MAX / 2), .name = "a" };
	const struct tbv_member *forger;

	relaying_hosts(4);
	plug_chain(1);
	world.disturbed = true;
	world.forged = true;
	forger = peer_at(2, 3)->member;
	forged.host_id = cpu_to_le64(host_a->engine.id);
	for (unsigned int i = 0; i < 10; i++)
		tbv_map_learn(&forger->mesh->map, &forged, sizeof(forged), forger->index, now);
	tbv_env_mesh_changed(forger->mesh);
	within(MS, !hops(2, 0));
	run_for(100 * MS);
	check_true(hops(2, 0) == 2 && hops(3, 0) == 3 && rails_up());
	check_true(counter(peer_at(0, 1), relay_refused) > 0);
}

SCENARIO(mesh_names_a_thirty_third_host)
{
	struct host *last = &world.hosts[TBV_MAX_HOSTS];

	relaying_hosts(TBV_MAX_HOSTS + 1);
	for (unsigned int i = 0; i < world.host_count; i++)
		world.hosts[i].engine.window = TBV_MIN_WINDOW;
	for (unsigned int i = 0; i < TBV_MAX_HOSTS; i++)
		cable_add(&world.hosts[i], &world.hosts[i + 1], 1, 1);
	run_for(200 * MS);
	check_equal(problem_of(host_a, last), TBV_HOST_NO_ROOM);
	check_carries(connect_qps(peer_at(0, 2), RC, 4), 64);
}
