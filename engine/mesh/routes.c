// SPDX-License-Identifier: GPL-2.0
/* Opens and closes the rails that are routes to one host, and sends their HELLOs. */
#include <linux/minmax.h>
#include <linux/string.h>

#include "internal.h"

#define HELLOS_AT_ONCE 4

static_assert(TBV_MAX_ROUTES <= TBV_CABLE_RAILS);

/* NULL if the handshake has no route in that slot. Only an update changes the slots. */
static struct tbv_route_rail *route_in(struct tbv_member *member, unsigned int slot)
{
	const struct tbv_rail *rail = member->handshake.rails[slot];

	return rail ? &member->routes[rail->index] : NULL;
}

static bool same_route(const struct tbv_route *a, const struct tbv_route *b)
{
	return a->hosts == b->hosts && !memcmp(a->ids, b->ids, a->hosts * sizeof(*a->ids));
}

static void close_route(struct tbv_member *member, unsigned int slot)
{
	struct tbv_rail *rail = member->handshake.rails[slot];

	tbv_route_drop_incomplete(route_in(member, slot));
	tbv_handshake_stop_rail(&member->handshake, slot);
	rail->is_route = false;
}

/* Closes the routes that are not wanted, and gives a bit for each wanted one that is open. */
static unsigned int close_others(struct tbv_member *member, const struct tbv_route *wanted,
				 unsigned int count)
{
	unsigned int open = 0;

	for (unsigned int slot = 0; slot < TBV_MAX_ROUTES; slot++) {
		const struct tbv_route_rail *present = route_in(member, slot);
		unsigned int i = 0;

		if (!present)
			continue;
		while (i < count && !same_route(&present->route, &wanted[i]))
			i++;
		if (i < count)
			open |= BIT(i);
		else
			close_route(member, slot);
	}
	return open;
}

static void follow_host(struct tbv_member *member, u64 host_id)
{
	static const u8 no_router[TBV_ROUTER_ID_SIZE];

	if (member->routed_to == host_id)
		return;
	if (member->routed_to)
		tbv_handshake_leave(&member->handshake);
	member->routed_to = host_id;
	if (!host_id)
		return;
	tbv_handshake_init(&member->handshake, member->mesh->host, no_router, no_router);
	tbv_handshake_join(&member->handshake, &member->peer->stream);
}

/* A stream with routes has shorter frames, and relays nothing, or packets could nest for ever. */
static void set_hops(struct tbv_peer *peer, u8 hops)
{
	if (hops && !peer->stream.route_hops && peer->relay.queued) {
		tbv_relay_flush(peer);
		tbv_env_stream_changed(&peer->stream);
	}
	tbv_stream_set_route_hops(&peer->stream, hops);
}

/*
 * Stopping a cable's rail has hung controllers, so routes claim rails only when they have had none
 * for longer than a new cable takes to come up. They give them back when they close.
 */
static void claim_rails(struct tbv_member *member, u64 now)
{
	struct tbv_stream *stream = &member->peer->stream;
	bool starved = member->routed_to && stream->rails_in_use == TBV_MAX_RAILS;
	bool claims;

	for (unsigned int slot = 0; slot < TBV_MAX_ROUTES; slot++)
		starved &= !route_in(member, slot);
	member->starved_at = starved ? member->starved_at ?: now : 0;
	claims = (member->routed_to && stream->routes_need_rails) ||
		 (starved && now - member->starved_at >= TBV_MESH_RETRY);
	if (claims == stream->routes_need_rails)
		return;
	spin_lock_irq(stream->lock);
	stream->routes_need_rails = claims;
	tbv_env_stream_changed(stream);
	spin_unlock_irq(stream->lock);
}

static bool open_route(struct tbv_member *member, const struct tbv_route *route, u64 now)
{
	struct tbv_member *first_relay = tbv_mesh_find(member->mesh, route->ids[1]);
	struct tbv_rail *rail = first_relay ? tbv_env_idle_rail(member) : NULL;
	unsigned int slot = 0;

	if (!rail)
		return false;
	while (route_in(member, slot))
		slot++;

	spin_lock_irq(member->peer->stream.lock);
	member->routes[rail->index].route = *route;
	member->routes[rail->index].first_relay = first_relay;
	rail->is_route = true;
	rail->in_hop = 0;
	rail->e2e = false;
	tbv_handshake_start_rail(&member->handshake, slot, rail, now);
	spin_unlock_irq(member->peer->stream.lock);
	return true;
}

u64 tbv_routes_update(struct tbv_member *member, const struct tbv_vertex *distant, u64 now)
{
	struct tbv_mesh *mesh = member->mesh;
	unsigned int count = 0, open;
	u64 next = TBV_NEVER;
	u32 serial;

	if (distant)
		count = tbv_graph_routes(&mesh->graph, distant - mesh->graph.vertices,
					 mesh->wanted);
	if (!count && !member->routed_to)
		return TBV_NEVER;

	spin_lock_irq(member->peer->stream.lock);
	serial = member->handshake.serial;
	open = close_others(member, mesh->wanted, count);
	follow_host(member, count ? distant->host_id : 0);
	if (count)
		memcpy(member->mac, distant->mac, ETH_ALEN);
	set_hops(member->peer, count ? mesh->wanted[0].hosts - 1 : 0);
	spin_unlock_irq(member->peer->stream.lock);

	for (unsigned int i = 0; i < count; i++) {
		if (open & BIT(i) || open_route(member, &mesh->wanted[i], now))
			continue;
		tbv_map_set_problem(&mesh->map, distant->entry, TBV_HOST_NO_MEMORY);
		next = now + TBV_MESH_RETRY;
	}
	claim_rails(member, now);
	/* The serial rises whenever a rail starts or stops. */
	if (READ_ONCE(member->handshake.serial) != serial)
		tbv_env_member_wake(member);
	return next;
}

static bool next_hello(struct tbv_member *member, struct tbv_wire_hello *hello, u64 now, u64 *next)
{
	bool due;

	spin_lock_irq(member->peer->stream.lock);
	due = tbv_handshake_next_hello(&member->handshake, hello, now);
	*next = tbv_handshake_deadline(&member->handshake);
	spin_unlock_irq(member->peer->stream.lock);
	return due;
}

u64 tbv_routes_send_hellos(struct tbv_member *member, u64 now)
{
	struct tbv_wire_hello hello;
	u64 next = TBV_NEVER;

	/* The far host can keep making one due, and each of its HELLOs asks for another update. */
	for (unsigned int sent = 0; member->routed_to && sent < HELLOS_AT_ONCE; sent++) {
		if (!next_hello(member, &hello, now, &next))
			break;
		/* One route may be dead and not yet known to be. */
		for (unsigned int slot = 0; slot < TBV_MAX_ROUTES; slot++) {
			const struct tbv_route_rail *way = route_in(member, slot);

			if (way)
				tbv_packet_send(way->first_relay, &way->route, TBV_PACKET_HELLO,
						&hello, sizeof(hello));
		}
	}
	return next;
}
