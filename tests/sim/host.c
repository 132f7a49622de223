// SPDX-License-Identifier: GPL-2.0
/* Hosts and their peers, from the module's load to its unload. */
#include "engine/stream/internal.h"
#include "world.h"

struct world world;

struct owned_peer {
	struct peer *peer;
	struct tbv_peer engine;
};

/* A 20 Gbit/s cable with a round trip of 8 us. */
void world_begin(void)
{
	world = (struct world){
		.physics = { .rail_mbit = 11000,
			     .cable_mbit = 20000,
			     .flight = 3 * US,
			     .interrupt = US,
			     .contexts = 1,
			     .depth = 16 },
		.frame_alarm = NEVER,
		.progress_at = now,
	};
	INIT_LIST_HEAD(&world.spare_packets);
}

struct host *host_add(void)
{
	struct host *host = &world.hosts[world.host_count];

	host->index = world.host_count++;
	host->qps = arena_zeroed(HOST_QPS * sizeof(*host->qps));
	host->engine = (struct tbv_host){
		.id = random_bits() | 1,
		.mac = { 2, 0, 0, 0, 0, host->index + 1 },
		.name = { host->index < 26 ? 'a' + host->index : 'A' + host->index - 26 },
		.window = 256,
		.peer_timeout_ms = 10000,
		.supplemental_poll = true,
	};
	return host;
}

bool host_asleep(const struct host *host, struct timer *timer)
{
	actor = host->engine.name;
	if (now >= host->paused_until)
		return false;
	timer_arm(timer, host->paused_until + below(20 * US));
	return true;
}

struct peer *peer_of(const struct tbv_peer *engine)
{
	return container_of(engine, struct owned_peer, engine)->peer;
}

static void loop_back(struct peer *peer)
{
	struct ring *ring = arena_zeroed(sizeof(*ring));

	ring_init(ring, peer, ring);
	ring_start(ring, &peer->engine->stream.rails[0]);
	tbv_stream_loop_back(&peer->engine->stream, now);
	ring->rail->depth = world.physics.depth;
	tbv_rail_open(ring->rail, now);
	peer_wake_soon(peer);
}

static void peer_load(struct peer *peer)
{
	tbv_peer_init(peer->engine, &peer->host->engine, NULL);
	peer->seen_state = TBV_STREAM_DOWN;
	if (peer->far == peer)
		loop_back(peer);
	if (peer->member) {
		memset(peer->member, 0, sizeof(*peer->member));
		tbv_mesh_add(peer->host->mesh, peer->member, peer->engine);
	}
}

struct tbv_rail *peer_idle_rail(struct peer *peer)
{
	for (unsigned int i = 0; i < TBV_MAX_RAILS; i++) {
		struct tbv_rail *rail = &peer->engine->stream.rails[i];

		if (!peer->rings[i] && !rail->is_route)
			return rail;
	}
	return NULL;
}

static struct peer *peer_add(struct host *host)
{
	struct owned_peer *owned = arena_zeroed(sizeof(*owned));
	struct peer *peer = arena_zeroed(sizeof(*peer));

	check_true(world.peer_count + 1 < MAX_PEERS);
	world.peers[world.peer_count++] = peer;
	owned->peer = peer;
	peer->host = host;
	peer->engine = &owned->engine;
	peer_init_contexts(peer);
	return peer;
}

struct peer *host_peer(struct host *host, struct host *other)
{
	struct peer *near;

	for_each_peer(peer)
		if (peer->host == host && peer->far->host == other)
			return peer;
	near = peer_add(host);
	near->far = host == other ? near : peer_add(other);
	near->far->far = near;
	if (host->mesh && host != other) {
		near->member = arena_raw(sizeof(*near->member));
		near->far->member = arena_raw(sizeof(*near->member));
	}
	peer_load(near);
	if (host != other)
		peer_load(near->far);
	return near;
}

bool peer_up(const struct peer *peer)
{
	const struct tbv_stream *near = &peer->engine->stream, *far = &peer->far->engine->stream;

	return near->state == TBV_STREAM_UP && far->state == TBV_STREAM_UP &&
	       near->ours == far->theirs;
}

bool world_up(void)
{
	for_each_peer(peer)
		if (!peer_up(peer))
			return false;
	return true;
}

/* Every rail that works is in use again at both ends. */
bool rails_up(void)
{
	for (unsigned int i = 0; i < 2 * world.cable_count; i++) {
		const struct port *port = world.cables[i / 2] + i % 2;

		for (u32 index = 0; index < min(port->ring_count, port->far->ring_count); index++) {
			const struct ring *ring = &port->rings[index], *far = ring->far;

			if (port->abandoned || ring->dead || ring->stuck || far->dead || far->stuck)
				continue;
			if (!ring->rail || ring->rail->state != TBV_RAIL_UP)
				return false;
		}
	}
	return world_up();
}

void tbv_env_stream_changed(struct tbv_stream *stream)
{
	struct peer *peer = peer_of(tbv_stream_peer(stream));
	bool ended = stream->state < peer->seen_state && stream->state <= TBV_STREAM_BINDING;

	check(!ended || peer->stream_may_end || peer->seen_state != TBV_STREAM_UP,
	      "the stream to %s ended for no reason", stream->name);
	peer->streams_ended += ended;
	peer->seen_state = stream->state;
	mesh_update_soon(peer->host);
	for (unsigned int i = 0; i < peer->port_count; i++)
		if (peer->ports[i]->plugged)
			timer_arm(&peer->ports[i]->work, now);
}

#define KEEP_COUNTER(name, meaning) peer->past.name += peer->engine->counters.name;

static void peer_unload(struct peer *peer)
{
	peer->stream_may_end = true;
	peer->far->stream_may_end = true;
	peer_finish_contexts(peer);
	for (unsigned int i = 0; i < peer->port_count; i++)
		port_close(peer->ports[i]);
	if (peer->far == peer) {
		tbv_rail_close(&peer->engine->stream.rails[0]);
		ring_stop(peer->rings[0]);
	}
	tbv_stream_end(&peer->engine->stream);
	timer_arm(&peer->deadline, NEVER);
	timer_arm(&peer->wake, NEVER);
	peer->wanted = 0;
	check_pools(peer);
}

/* The host's QPs are gone already. It tells nobody, as if it had crashed. */
void host_unload(struct host *host)
{
	actor = host->engine.name;
	mesh_unload(host);
	for_each_peer(peer)
		if (peer->host == host)
			peer_unload(peer);
	timer_arm(&host->update, NEVER);
}

void host_load(struct host *host)
{
	host->engine.id = random_bits() | 1;
	host->generation = 0;
	mesh_load(host);
	for_each_peer(peer) {
		if (peer->host != host)
			continue;
		TBV_PEER_COUNTERS(KEEP_COUNTER)
		peer->streams_ended++;
		memset(peer->engine, 0, sizeof(*peer->engine));
		memset(peer->tx_frames, 0, sizeof(peer->tx_frames));
		memset(peer->rx_frames, 0, sizeof(peer->rx_frames));
		peer_load(peer);
		for (unsigned int i = 0; i < peer->port_count; i++)
			if (peer->ports[i]->plugged)
				port_open(peer->ports[i]);
	}
}
