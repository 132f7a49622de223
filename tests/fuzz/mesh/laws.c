// SPDX-License-Identifier: GPL-2.0
/* What holds whatever the other hosts have sent. */
#include <asm/byteorder.h>
#include <linux/limits.h>
#include <linux/string.h>

#include "node.h"

u64 counter_total(size_t offset)
{
	u64 sum = 0;

	for_each_member(member)
		sum += *(u64 *)((u8 *)&member->peer.counters + offset);
	return sum;
}

static void check_name(const u8 *name)
{
	check(name[0] && !name[TBV_NAME_SIZE - 1]);
	for (; *name; name++)
		check(*name > ' ' && *name <= '~');
}

/* A bad advert that was passed on would be held against this host. */
static void check_sent_advert(const struct tbv_wire_advert *advert, u32 length)
{
	u32 links = le16_to_cpu(advert->link_count);

	check(links <= TBV_MAX_LINKS && length == sizeof(*advert) + links * sizeof(*advert->links));
	check(advert->host_id && advert->sequence && le64_to_cpu(advert->sequence) <= U64_MAX / 2);
	check_name(advert->name);
	for (u32 i = 0; i < links; i++) {
		check(advert->links[i].host_id && advert->links[i].host_id != advert->host_id);
		check_name(advert->links[i].name);
	}
}

/* This host stands in the route once, and the packet leaves for the host after it. */
void check_sent_packet(u64 neighbour, const u8 *bytes, u32 length)
{
	const struct tbv_wire_packet *header = (const void *)bytes;
	u32 size = tbv_packet_header_size(header->hosts), times = 0;

	check(header->hosts <= TBV_MAX_HOSTS && size <= length);
	for (u32 i = 0; i < header->hosts; i++) {
		check(header->route[i]);
		if (le64_to_cpu(header->route[i]) != OWN_ID)
			continue;
		check(i + 1 < header->hosts && le64_to_cpu(header->route[i + 1]) == neighbour);
		times++;
	}
	check(times == 1 && (header->type == TBV_PACKET_ADVERT) == (header->hosts == 2));
	if (header->type == TBV_PACKET_ADVERT)
		check_sent_advert((const void *)(bytes + size), length - size);
}

static void check_counters(const struct member *member)
{
	const struct tbv_peer_counters *c = &member->peer.counters;

	check(c->rx_frames == c->rx_data_frames + c->rx_duplicates + c->rx_reports + c->rx_probes +
				      c->rx_overruns + c->rx_stale + c->rx_malformed);
	check(c->relay_rx_packets ==
	      c->relay_forwarded + c->relay_delivered + c->relay_no_route + c->relay_refused);
	check(c->relay_rx_packets == member->received.packets);
	check(c->relay_rx_bytes == member->received.bytes);
	check(c->relay_tx_packets == member->sent.packets);
	check(c->relay_tx_bytes == member->sent.bytes);
}

/* Each packet that the host made or passed on has left, was dropped, or waits in a queue. */
static void check_conservation(void)
{
	u64 queued = 0, unfreed = 0;

	for_each_member(member) {
		const struct tbv_packet *packet;

		check_counters(member);
		queued += member->peer.relay.queued;
		list_for_each_entry(packet, &member->peer.relay.dropped, node)
			unfreed++;
	}
	check(total(relay_originated) + total(relay_forwarded) ==
	      total(relay_tx_packets) + total(relay_dropped) + queued);
	check(packets.live == queued + unfreed);
	check(!unfreed || node.update_due);
}

static void check_queue(const struct tbv_relay *relay)
{
	check(relay->urgent_count <= TBV_URGENT_PACKETS);
	check(relay->queued - relay->urgent_count <= TBV_RELAY_QUEUE_PACKETS);
	check(relay->open || !relay->queued);
}

static bool linked(const struct tbv_vertex *a, const struct tbv_vertex *b)
{
	return a && b && a->neighbours & BIT(b - node.mesh.graph.vertices) &&
	       b->neighbours & BIT(a - node.mesh.graph.vertices);
}

static void check_route(const struct member *member, const struct tbv_route *route)
{
	const struct tbv_graph *graph = &node.mesh.graph;

	check(route->hosts >= 3 && route->hosts <= TBV_MAX_HOSTS);
	check(route->ids[0] == OWN_ID && route->ids[route->hosts - 1] == member->engine.routed_to);
	for (unsigned int i = 1; i < route->hosts; i++)
		check(linked(tbv_graph_find(graph, route->ids[i - 1]),
			     tbv_graph_find(graph, route->ids[i])));
}

static void check_rails(const struct member *member, bool any_cable)
{
	unsigned int routes = 0;

	for (unsigned int i = 0; i < TBV_MAX_RAILS; i++) {
		const struct tbv_rail *rail = &member->peer.stream.rails[i];

		if (rail->is_route) {
			check(any_cable && node.host.relays && ++routes <= TBV_MAX_ROUTES);
			check_route(member, &member->engine.routes[i].route);
		} else {
			check(rail->state == TBV_RAIL_DOWN || member->rails_with_rings & BIT(i));
		}
	}
}

/* Every rail is a cable's that has proved a key, or a route that needs such a cable. */
static void check_admission(void)
{
	bool any_cable = false;

	for_each_port(port) {
		if (!port->handshake.stream)
			continue;
		check(!node.key_required || port->proved & node.keys);
		any_cable = true;
	}
	for_each_member(member)
		check_rails(member, any_cable);
}

/* Reports show each host of the graph, and no other as reachable. */
void check_map(void)
{
	static struct tbv_map_entry entry;
	unsigned int reachable = 0;

	for (unsigned int i = 0; i < TBV_MAP_ENTRIES; i++) {
		if (!tbv_map_read(&node.mesh.map, i, &entry))
			continue;
		check(entry.sequence && (entry.advert.host_id == OWN_ID) == !i);
		check(entry.reachable == !!tbv_graph_find(&node.mesh.graph, entry.advert.host_id));
		reachable += entry.reachable;
	}
	check(reachable == node.mesh.graph.count);
}

void check_laws(void)
{
	check(node.mesh.graph.count <= TBV_MAX_HOSTS);
	for_each_member(member)
		check_queue(&member->peer.relay);
	if (!node.holding)
		check_conservation();
	if (!node.update_due)
		check_admission();
}
