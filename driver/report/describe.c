// SPDX-License-Identifier: GPL-2.0
/* The fields of the device, peers, rails, the map, cables and Macs. The manual explains them. */
#include <linux/inet.h>
#include <linux/slab.h>
#include <linux/utsname.h>
#include <net/ipv6.h>

#include "report.h"
#include "driver/net/addresses.h"
#include "driver/verbs/device.h"
#include "engine/rdma/qp.h"

#define CENSUS_AT_ONCE 128 /* slots */
#define HOST_ID_SIZE sizeof("0x0123456789abcdef")

struct rail_snapshot {
	enum tbv_rail_state state;
	u32 posted;
	struct tbv_route route; /* of no hosts, unless the rail is one */
	struct tbv_rail_counters counters;
};

struct qp_census {
	u32 connected;
	u32 with_unexpected;
	u32 refused;
	u32 out_of_credit;
	u64 unexpected_bytes;
};

struct peer_snapshot {
	char name[TBV_NAME_SIZE];
	u8 mac[ETH_ALEN];
	enum tbv_stream_state state;
	u64 host_id;
	u64 answered_at;
	u32 round_trip;
	u32 window;
	u32 limit;
	u32 in_flight;
	u32 held;
	u32 ip_queued;
	u32 packets_queued;
	u8 hops;
	u32 rail_count;
	struct qp_census qps;
	struct tbv_peer_counters counters;
	struct rail_snapshot rails[TBV_MAX_RAILS];
	struct tbv_host_address addresses[TBV_MAX_ADDRESSES];
	char addresses_text[TBV_MAX_ADDRESSES * (INET6_ADDRSTRLEN + sizeof("/128"))];
	char route_text[TBV_MAX_HOSTS * HOST_ID_SIZE];
};

static const char *const peer_states[] = {
	[TBV_STREAM_DOWN] = "down",
	[TBV_STREAM_BINDING] = "binding",
	[TBV_STREAM_PROBING] = "probing",
	[TBV_STREAM_UP] = "up",
};

static const char *const rail_states[] = {
	[TBV_RAIL_DOWN] = "down",
	[TBV_RAIL_PROBING] = "probing",
	[TBV_RAIL_UP] = "up",
};

static const char *const cable_problems[] = {
	[TBV_CABLE_FINE] = "none",
	[TBV_CABLE_NO_COMMON_VERSION] = "no_common_version",
	[TBV_CABLE_SAME_ADDRESS] = "same_address",
	[TBV_CABLE_NO_KEY_HERE] = "no_key_here",
	[TBV_CABLE_NO_KEY_THERE] = "no_key_there",
	[TBV_CABLE_WRONG_KEY] = "wrong_key",
	[TBV_CABLE_REPLAYED] = "replayed",
	[TBV_CABLE_REPLAYED_THERE] = "replayed_there",
};

static const char *const host_problems[] = {
	[TBV_HOST_FINE] = "none",
	[TBV_HOST_SAME_ADDRESS] = "same_address",
	[TBV_HOST_NO_ROOM] = "no_room",
	[TBV_HOST_NO_MEMORY] = "no_memory",
};

#define NAME(name, ...) (#name),
#define RAIL_NAME(name, ...) ("rail_" #name),

static const char *const device_names[] = { TBV_DEVICE_COUNTERS(NAME) NULL };
static const char *const peer_names[] = { TBV_PEER_COUNTERS(NAME) NULL };
static const char *const apple_names[] = { TBV_APPLE_COUNTERS(NAME) NULL };
static const char *const rail_names[] = { TBV_RAIL_COUNTERS(RAIL_NAME) NULL };

/* A struct of counters is one u64 for each name in its table. */
static void write_counters(struct tbv_writer *writer, const char *const *names,
			   const void *counters)
{
	for (const u64 *value = counters; *names; names++, value++)
		writer->number(writer, *names, *value);
}

static const char *name_of(const struct tbv_peer *peer)
{
	return peer->stream.loopback ? "(loopback)" : peer->stream.name;
}

static void write_address(struct tbv_writer *writer, const u8 *mac)
{
	char text[sizeof("00:00:00:00:00:00")];

	snprintf(text, sizeof(text), "%pM", mac);
	writer->text(writer, "address", text);
}

/* The prefix keeps it text for a reader that takes digits for a number. */
#define HOST_ID "0x%016llx"

static void write_id(struct tbv_writer *writer, const char *name, u64 id)
{
	char text[HOST_ID_SIZE];

	snprintf(text, sizeof(text), HOST_ID, id);
	writer->text(writer, name, text);
}

static void write_host_name(struct tbv_writer *writer)
{
	char name[TBV_NAME_SIZE];

	tbv_name_parse(name, (const u8 *)init_utsname()->nodename);
	writer->text(writer, "host_name", name);
}

void tbv_describe_device(struct tbv_writer *writer)
{
	struct tbv_device_counters counters;
	const struct tbv_host *host = &tbv_this_host;
	struct net_device *netdev = tbv_net_device();

	writer->number(writer, "ifindex", netdev->ifindex);
	write_address(writer, netdev->dev_addr);
	write_id(writer, "host_id", host->id);
	writer->number(writer, "wire_version", TBV_WIRE_VERSION);
	writer->number(writer, "supplemental_poll", READ_ONCE(host->supplemental_poll));
	writer->number(writer, "speed_mbps", tbv_peers_speed_mbps());
	write_host_name(writer);
	writer->number(writer, "relay", READ_ONCE(host->relays));
	writer->number(writer, "keys", tbv_peers_key_count());
	writer->number(writer, "key_required", tbv_peers_key_required());

	tbv_verbs_read_counters(&counters);
	write_counters(writer, device_names, &counters);
}

static void count_qp(const struct tbv_qp *qp, struct qp_census *census)
{
	census->connected++;
	census->with_unexpected += qp->unexpected.head != qp->unexpected.tail;
	census->unexpected_bytes += qp->unexpected.tail - qp->unexpected.head;
	census->refused += qp->requester.retrying;
	census->out_of_credit += qp->requester.out_of_credit;
}

static void count_qps(struct tbv_peer *peer, struct qp_census *census)
{
	for (u32 first = 0; first < TBV_MAX_QPS && READ_ONCE(peer->qp_count);
	     first += CENSUS_AT_ONCE) {
		spin_lock_irq(tbv_peer_lock(peer));
		for (u32 slot = first; slot < first + CENSUS_AT_ONCE; slot++) {
			if (peer->slots[slot].qp)
				count_qp(peer->slots[slot].qp, census);
		}
		spin_unlock_irq(tbv_peer_lock(peer));
	}
}

static void take_snapshot(struct tbv_peer *peer, struct peer_snapshot *snapshot)
{
	lockdep_assert_held(tbv_peer_lock(peer));

	strscpy(snapshot->name, name_of(peer));
	memcpy(snapshot->mac, peer->stream.loopback ? peer->stream.host->mac : peer->stream.mac,
	       ETH_ALEN);
	snapshot->state = peer->stream.state;
	snapshot->host_id = peer->stream.loopback ? peer->stream.host->id : peer->stream.host_id;
	snapshot->answered_at = peer->stream.sender.answered_at;
	snapshot->round_trip = peer->stream.round_trip.smoothed;
	snapshot->window = peer->stream.window;
	snapshot->limit = peer->stream.sender.limit;
	snapshot->in_flight = peer->stream.sender.next - peer->stream.sender.acked;
	snapshot->held = peer->stream.receiver.held_count;
	snapshot->ip_queued = peer->datagrams[TBV_DATAGRAM_IP].queued;
	snapshot->packets_queued = peer->relay.queued;
	snapshot->hops = peer->stream.route_hops ?: tbv_peer_cabled(peer);
	snapshot->counters = peer->counters;

	snapshot->rail_count = peer->stream.rails_in_use;
	for (u32 i = 0; i < snapshot->rail_count; i++) {
		const struct tbv_route *route = tbv_peer_route(peer, i);

		if (route)
			snapshot->rails[i].route = *route;
		snapshot->rails[i].state = peer->stream.rails[i].state;
		snapshot->rails[i].posted = peer->stream.rails[i].posted;
		snapshot->rails[i].counters = peer->stream.rails[i].counters;
	}
}

static u64 ms_since(u64 time)
{
	u64 now = ktime_get_ns();

	return time && time < now ? div_u64(now - time, NSEC_PER_MSEC) : 0;
}

static void write_peer(struct tbv_writer *writer, const struct peer_snapshot *peer)
{
	writer->begin(writer, "peer", peer->name);
	writer->text(writer, "state", peer_states[peer->state]);
	write_address(writer, peer->mac);
	write_id(writer, "host_id", peer->host_id);
	writer->number(writer, "round_trip_ns", peer->round_trip);
	writer->number(writer, "unanswered_ms", ms_since(peer->answered_at));
	writer->number(writer, "window", peer->window);
	writer->number(writer, "send_window", peer->limit);
	writer->number(writer, "frames_in_flight", peer->in_flight);
	writer->number(writer, "frames_held", peer->held);
	writer->number(writer, "ip_queued_bytes", peer->ip_queued);
	writer->number(writer, "hops", peer->hops);
	writer->number(writer, "relay_queue_packets", peer->packets_queued);
	writer->number(writer, "qps", peer->qps.connected);
	writer->number(writer, "parked_qps", peer->qps.with_unexpected);
	writer->number(writer, "parked_bytes", peer->qps.unexpected_bytes);
	writer->number(writer, "refused_qps", peer->qps.refused);
	writer->number(writer, "creditless_qps", peer->qps.out_of_credit);
	write_counters(writer, peer_names, &peer->counters);
}

/* A link-local address is listed for each VLAN. */
static bool is_repeat(const struct tbv_host_address *list, u32 index)
{
	for (u32 i = 0; i < index; i++) {
		if (ipv6_addr_equal(&list[i].ip, &list[index].ip))
			return true;
	}
	return false;
}

static void write_ip_addresses(struct tbv_writer *writer, struct peer_snapshot *peer)
{
	char *text = peer->addresses_text;
	size_t size = sizeof(peer->addresses_text), used = 0;

	for (u32 i = 0; i < TBV_MAX_ADDRESSES; i++) {
		const struct tbv_host_address *address = &peer->addresses[i];

		if (ipv6_addr_any(&address->ip) || is_repeat(peer->addresses, i))
			continue;
		if (ipv6_addr_v4mapped(&address->ip))
			used += scnprintf(text + used, size - used, ",%pI4/%u",
					  &address->ip.s6_addr32[3], address->prefix_length);
		else
			used += scnprintf(text + used, size - used, ",%pI6c/%u", &address->ip,
					  address->prefix_length);
	}
	writer->text(writer, "ip_addresses", used ? text + 1 : "none");
}

static void write_route(struct tbv_writer *writer, struct peer_snapshot *peer,
			const struct tbv_route *route)
{
	size_t used = 0;

	for (u32 i = 1; i + 1 < route->hosts; i++)
		used += scnprintf(peer->route_text + used, sizeof(peer->route_text) - used,
				  "," HOST_ID, route->ids[i]);
	if (used)
		writer->text(writer, "rail_route", peer->route_text + 1);
}

static void write_rail(struct tbv_writer *writer, const struct rail_snapshot *rail)
{
	writer->text(writer, "rail_state", rail_states[rail->state]);
	writer->number(writer, "rail_posted", rail->posted);
	write_counters(writer, rail_names, &rail->counters);
}

int tbv_describe_peer(struct tbv_writer *writer, struct tbv_peer *peer)
{
	struct peer_snapshot *snapshot = kvzalloc(sizeof(*snapshot), GFP_KERNEL);

	if (!snapshot)
		return -ENOMEM;

	spin_lock_irq(tbv_peer_lock(peer));
	take_snapshot(peer, snapshot);
	spin_unlock_irq(tbv_peer_lock(peer));
	count_qps(peer, &snapshot->qps);

	write_peer(writer, snapshot);
	if (snapshot->state == TBV_STREAM_UP && tbv_addresses_copy(peer, snapshot->addresses))
		write_ip_addresses(writer, snapshot);
	for (u32 i = 0; i < snapshot->rail_count; i++) {
		writer->begin_rail(writer, i);
		write_rail(writer, &snapshot->rails[i]);
		write_route(writer, snapshot, &snapshot->rails[i].route);
	}
	kvfree(snapshot);
	return 0;
}

/* This host's own name is the only one in the map that no parser has cleaned. */
static void begin_with_name(struct tbv_writer *writer, const char *kind,
			    const struct tbv_advert *advert)
{
	char name[TBV_NAME_SIZE];

	tbv_name_parse(name, (const u8 *)advert->name);
	writer->begin(writer, kind, name);
	write_id(writer, "host_id", advert->host_id);
}

void tbv_describe_host(struct tbv_writer *writer, const struct tbv_map_entry *host)
{
	begin_with_name(writer, "host", &host->advert);
	write_address(writer, host->advert.mac);
	writer->number(writer, "reachable", host->reachable);
	writer->number(writer, "hops", host->hops);
	writer->number(writer, "age_ms", ms_since(host->changed_at));
	writer->text(writer, "problem", host_problems[host->problem]);
}

void tbv_describe_link(struct tbv_writer *writer, const struct tbv_advert *from,
		       const struct tbv_link *link)
{
	begin_with_name(writer, "link", from);
	writer->text(writer, "remote_name", link->name);
	write_id(writer, "remote_host_id", link->host_id);
	writer->number(writer, "speed_mbps", link->speed_mbps);
	writer->number(writer, "remote_relays", link->relays);
}

void tbv_describe_cable(struct tbv_writer *writer, const struct tbv_cable_status *cable)
{
	writer->begin(writer, "cable", cable->id);
	writer->text(writer, "remote_name", cable->remote_name);
	if (cable->peer)
		write_id(writer, "host_id", READ_ONCE(cable->peer->stream.host_id));
	writer->number(writer, "advertised", cable->advertised);
	writer->number(writer, "other_driver", cable->other_driver);
	writer->number(writer, "remote_port_down", cable->remote_port_down);
	writer->number(writer, "remote_relays", cable->remote_relays);
	writer->text(writer, "problem", cable_problems[cable->problem]);
	writer->number(writer, "hellos_refused", cable->hellos_refused);
	writer->number(writer, "remote_min_version", cable->remote_min_version);
	writer->number(writer, "remote_max_version", cable->remote_max_version);
	writer->number(writer, "speed_mbps", cable->speed_mbps);
	writer->number(writer, "lanes", cable->lanes);
	writer->number(writer, "vendor", cable->vendor);
	writer->number(writer, "ring_pairs", cable->ring_pairs);
	writer->number(writer, "rings_taken", cable->rings_taken);
	writer->number(writer, "ring_left_for_net", cable->ring_left_for_net);
	writer->number(writer, "rails_offered", cable->rails_offered);
	writer->number(writer, "rails_agreed", cable->rails_agreed);
	writer->number(writer, "rails_running", cable->rails_running);
	writer->number(writer, "e2e", cable->e2e);
	writer->number(writer, "error", -cable->error);
}

static const char *apple_state(const struct tbv_apple_status *apple)
{
	if (apple->refused)
		return "key_required";
	if (!apple->netdev[0])
		return "no_netdev";
	if (!apple->netdev_up)
		return "netdev_down";
	return apple->logged_in ? "up" : "no_login";
}

void tbv_describe_apple(struct tbv_writer *writer, const struct tbv_apple_status *apple)
{
	writer->begin(writer, "mac", apple->cable);
	writer->text(writer, "state", apple_state(apple));
	writer->text(writer, "netdev", apple->netdev);
	writer->number(writer, "found_at_us", apple->found_at_us);
	writer->number(writer, "error", -apple->error);
	writer->number(writer, "max_qps", apple->max_qps);
	writer->number(writer, "qps", apple->qps);
	writer->number(writer, "sending_qps", apple->sending_qps);
	writer->number(writer, "parked_qps", apple->waiting_qps);
	write_counters(writer, apple_names, &apple->counters);
}
