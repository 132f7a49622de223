// SPDX-License-Identifier: GPL-2.0
/* What the driver does for a host's mesh: its updates, its members, and the memory of packets. */
#include <stdlib.h>

#include "world.h"

/* A work item takes this long to start. */
#define UPDATE_DELAY (100 * US)

static struct host *host_of(const struct tbv_mesh *mesh)
{
	return container_of(mesh->host, struct host, engine);
}

struct tbv_packet *tbv_env_packet_alloc(u32 length)
{
	check_true(length <= TBV_MAX_PACKET);
	if (one_in(world.weather.fail_allocation))
		return NULL;
	world.live_packets++;
	return malloc(sizeof(struct tbv_packet) + length);
}

void tbv_env_packet_free(struct tbv_packet *packet)
{
	world.live_packets--;
	free(packet);
}

struct tbv_member *tbv_env_new_member(struct tbv_mesh *mesh, const struct tbv_vertex *vertex,
				      enum tbv_host_problem *problem)
{
	struct host *other = world.hosts;

	while (strcmp(other->engine.name, vertex->name) != 0)
		other++;
	if (!one_in(world.weather.fail_allocation))
		return host_peer(host_of(mesh), other)->member;
	*problem = TBV_HOST_NO_MEMORY;
	return NULL;
}

struct tbv_rail *tbv_env_idle_rail(struct tbv_member *member)
{
	struct peer *peer = peer_of(member->peer);
	struct tbv_rail *rail = peer_idle_rail(peer);

	if (!rail || one_in(world.weather.fail_allocation))
		return NULL;
	rail_ready_for_route(peer, rail);
	return rail;
}

void tbv_env_member_wake(struct tbv_member *member)
{
	struct peer *peer = peer_of(member->peer);

	peer->wanted |= WAKE_PACKETS;
	peer_wake_soon(peer);
}

void mesh_update_soon(struct host *host)
{
	if (host->mesh && (!host->update.place || host->update.at > now + UPDATE_DELAY))
		timer_arm(&host->update, now + UPDATE_DELAY);
}

void tbv_env_mesh_changed(struct tbv_mesh *mesh)
{
	mesh_update_soon(host_of(mesh));
}

static void updates(struct timer *timer)
{
	struct host *host = container_of(timer, struct host, update);
	u64 next;

	if (host_asleep(host, timer))
		return;
	next = tbv_mesh_update(host->mesh, now);
	if (!timer->place || next < timer->at)
		timer_arm(timer, next);
}

void mesh_load(struct host *host)
{
	if (!host->mesh)
		return;
	memset(host->mesh, 0, sizeof(*host->mesh));
	tbv_mesh_init(host->mesh, &host->engine);
}

void mesh_unload(struct host *host)
{
	if (!host->mesh)
		return;
	for_each_peer(peer)
		if (peer->host == host)
			peer_finish_contexts(peer);
	tbv_mesh_stop(host->mesh);
}

void world_relay(void)
{
	check_equal(world.peer_count, 0);
	for (struct host *host = world.hosts; host < world.hosts + world.host_count; host++) {
		host->engine.relays = true;
		host->mesh = arena_raw(sizeof(*host->mesh));
		host->update.fire = updates;
		mesh_load(host);
	}
}

void host_set_relays(struct host *host, bool relays)
{
	note("host %s %s relaying", host->engine.name, relays ? "starts" : "stops");
	host->engine.relays = relays;
	ports_announce(host);
	mesh_update_soon(host);
}

void meshes_describe(void)
{
	for_each_peer(peer) {
		const struct tbv_stream *stream = &peer->engine->stream;

		if (peer->member)
			note("%s reaches %u hosts; to %s: state=%u hops=%u cabled=%u id=%s",
			     peer->host->engine.name, peer->host->mesh->graph.count,
			     peer->far->host->engine.name, stream->state, stream->route_hops,
			     peer->member->cabled,
			     peer->member->host_id == peer->far->host->engine.id ? "right" : "old");
	}
}
