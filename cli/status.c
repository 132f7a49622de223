// SPDX-License-Identifier: GPL-2.0
/* tbverbs status */
#include <stdio.h>

#include "addresses.h"
#include "cabling.h"
#include "commands.h"
#include "fields.h"
#include "host.h"
#include "mac.h"
#include "routes.h"
#include "snapshot.h"
#include "words.h"

static const char *link_by_relays(struct json_object *peer)
{
	if (is_waiting(peer))
		return "silent";
	return text_is(peer, "state", "up") ? "up" : "connecting";
}

/* The map has that host, and no cable between it and this one, not even a lost one. */
static bool is_distant(struct json_object *snapshot, struct json_object *cabling,
		       struct json_object *peer)
{
	struct json_object *cables = member(cabling, "cables");

	for (size_t i = 0; i < length(cables); i++)
		if (joins(item(cables, i), snapshot_host_id(snapshot), text(peer, "host_id")))
			return false;
	return host_with_id(cabling, text(peer, "host_id"));
}

/* A peer's own state stays "up" for as long as its connections wait for the link to return. */
static const char *link_of(struct json_object *snapshot, struct json_object *cabling,
			   struct json_object *netdev, struct json_object *peer)
{
	const char *link = is_distant(snapshot, cabling, peer) ? "no_route" : "unplugged";
	struct json_object *cables = member(snapshot, "cables");

	if (member(netdev, "up") && !number(netdev, "up"))
		return "port_down";
	if (is_routed(peer))
		return link_by_relays(peer);
	for (size_t i = 0; i < length(cables); i++) {
		if (!leads_to(item(cables, i), peer))
			continue;
		if (number(item(cables, i), "remote_port_down"))
			return "remote_port_down";
		if (is_waiting(peer))
			link = "silent";
		else if (text_is(peer, "state", "up") || text_is(peer, "state", "down"))
			link = text(peer, "state");
		else
			link = "connecting";
	}
	return link;
}

/* A pair's routes share no cable, so their speeds add up. */
static void put_capacity_of_routes(struct json_object *status)
{
	struct json_object *routes = member(status, "routes");
	long long speed = 0;

	for (size_t i = 0; i < length(routes); i++)
		if (text_is(item(routes, i), "state", "up"))
			speed += number(item(routes, i), "speed_mbps");
	put_number(status, "speed_mbps", speed);
	put_number(status, "rails", (long long)length(routes));
}

static struct json_object *peer_status(struct json_object *snapshot, struct json_object *cabling,
				       struct json_object *netdev, struct json_object *peer)
{
	struct json_object *status = new_record();

	share(status, peer, "name");
	share(status, peer, "state");
	put_text(status, "link", link_of(snapshot, cabling, netdev, peer));
	put_number(status, "speed_mbps", sum_of_cables(snapshot, peer, "speed_mbps"));
	put_number(status, "rails_up", rails_in_state(peer, "up"));
	put_number(status, "rails", sum_of_cables(snapshot, peer, "rails_agreed"));
	add_routes(status, cabling, peer);
	if (is_routed(peer))
		put_capacity_of_routes(status);
	share(status, peer, "host_id");
	share(status, peer, "round_trip_ns");
	share(status, peer, "qps");
	share(status, peer, "address");
	add_peer_addresses(status, text(netdev, "name"), peer);
	return status;
}

static struct json_object *gather(struct json_object *snapshot)
{
	const char *netdev = text(member(snapshot, "device"), "netdev");
	struct json_object *peers = member(snapshot, "peers");
	struct json_object *rdma = rdma_facts(netdev);
	struct json_object *status = new_record();
	struct json_object *cabling = cabling_of(snapshot);
	struct json_object *list;

	share(status, snapshot, "host");
	share(status, member(snapshot, "device"), "relay");
	share(status, member(snapshot, "device"), "keys");
	share(status, member(snapshot, "device"), "key_required");
	put(status, "netdev", netdev_facts(netdev));
	put(status, "ip_addresses", own_networks(netdev));
	if (rdma)
		put(status, "rdma", rdma);
	list = put(status, "peers", new_list());
	for (size_t i = 0; i < length(peers); i++)
		if (!is_loopback(item(peers, i)))
			append(list, peer_status(snapshot, cabling, member(status, "netdev"),
						 item(peers, i)));
	list = put(status, "macs", new_list());
	for (size_t i = 0; i < length(member(snapshot, "macs")); i++)
		append(list, mac_status(item(member(snapshot, "macs"), i)));
	share(status, snapshot, "cables");
	json_object_put(cabling);
	return status;
}

/* One to a line, but for those that the record has already shown. */
static void print_other_addresses(struct json_object *addresses, struct json_object *shown)
{
	for (size_t i = 0; i < length(addresses); i++) {
		const char *address = json_object_get_string(item(addresses, i));

		if (!same_address(address, text(shown, "ipv4")) &&
		    !same_address(address, text(shown, "ipv6")))
			printf("               %s\n", address);
	}
}

static void print_cluster_settings(struct json_object *status)
{
	long long keys = number(status, "keys");

	if (member(status, "relay") && !number(status, "relay"))
		puts("  relaying     off");
	if (keys == 1 && number(status, "key_required"))
		puts("  cluster key  required");
	else if (keys)
		puts("  cluster key  being changed");
	else if (number(status, "key_required"))
		puts("  cluster key  required, but none is loaded");
}

static void print_host(struct json_object *status)
{
	struct json_object *netdev = member(status, "netdev"), *rdma = member(status, "rdma");
	struct json_object *peers = member(status, "peers"), *own = member(status, "ip_addresses");
	bool lingers = text_is(rdma, "port_state", "ACTIVE") && find(peers, "state", "up") &&
		       !find(peers, "link", "up");

	printf("%shost %s%s\n", colour(BOLD), text(status, "host"), colour(PLAIN));
	if (rdma)
		printf("  RDMA device  %s, port 1 %s\n", text(rdma, "name"),
		       lingers ? "waiting for the link to return" : text(rdma, "port_state"));
	else
		puts("  RDMA device  none");
	printf("  netdev       %s, %s, MTU %lld\n", text(netdev, "name"),
	       number(netdev, "up") ? "up" : "down", number(netdev, "mtu"));
	printf("  addresses    ");
	if (member(netdev, "ipv4") || !length(own))
		printf("%s, ", member(netdev, "ipv4") ? text(netdev, "ipv4") : "no IPv4");
	puts(text(netdev, "address"));
	print_other_addresses(own, netdev);
	if (member(rdma, "gid_index"))
		printf("  GID index    %lld\n", number(rdma, "gid_index"));
	else if (rdma)
		puts("  GID index    none for IPv4; 0 is the link-local IPv6 address");
	print_cluster_settings(status);
}

static const char *link_in_words(struct json_object *peer)
{
	static const char *const words[][2] = {
		{ "unplugged", "down: the cable is out, or that host is off" },
		{ "no_route", "down: no route leads to that host" },
		{ "port_down", "down: this host's netdev is down" },
		{ "remote_port_down", "down: that host's tbv0 is down" },
		{ "silent", "down: that host does not answer" },
	};

	for (size_t i = 0; i < sizeof(words) / sizeof(*words); i++)
		if (text_is(peer, "link", words[i][0]))
			return words[i][1];
	return text(peer, "link");
}

static void print_link(struct json_object *peer)
{
	bool up = text_is(peer, "link", "up");

	printf("  link         %s%s%s", colour(up ? GREEN : RED), link_in_words(peer),
	       colour(PLAIN));
	if (up)
		printf(", %s, %lld of %s up", bit_rate(number(peer, "speed_mbps") * 1e6).text,
		       number(peer, "rails_up"),
		       counted(number(peer, "rails"), number(peer, "hops") > 1 ? "route" : "rail")
			       .text);
	if (up && number(peer, "round_trip_ns"))
		printf(", round trip %s", duration(number(peer, "round_trip_ns")).text);
	if (!up && text_is(peer, "state", "up"))
		printf("\n               Connections go on if it is back in time.");
	putchar('\n');
}

static const char *ipv4_in_words(struct json_object *peer)
{
	if (member(peer, "ipv4"))
		return text(peer, "ipv4");
	if (member(peer, "ip_addresses"))
		return "no IPv4";
	return text_is(peer, "state", "up") ? "IPv4 not seen yet" : "IPv4 unknown";
}

static void print_peer(struct json_object *peer)
{
	printf("\n%speer %s%s\n", colour(BOLD), text(peer, "name"), colour(PLAIN));
	print_link(peer);
	print_routes(peer);
	printf("  addresses    %s, %s, %s\n", ipv4_in_words(peer), text(peer, "ipv6"),
	       text(peer, "address"));
	print_other_addresses(member(peer, "ip_addresses"), peer);
	printf("  queue pairs  %lld\n", number(peer, "qps"));
}

static const char *why_idle(struct json_object *cable)
{
	if (number(cable, "other_driver"))
		return "that host runs the hellas-ai driver";
	if (number(cable, "remote_port_down"))
		return "run `sudo ip link set tbv0 up` there";
	return "`tbverbs doctor` says why";
}

/* True if there is one. */
static bool print_idle_cables(struct json_object *cables, struct json_object *peers,
			      struct json_object *macs)
{
	bool any = false;

	for (size_t i = 0; i < length(cables); i++) {
		struct json_object *cable = item(cables, i);
		bool bypassed = is_routed(find(peers, "host_id", text(cable, "host_id")));

		if ((number(cable, "rails_running") && !number(cable, "remote_port_down") &&
		     !bypassed) ||
		    find(macs, "name", text(cable, "name")))
			continue;
		printf("\nCable %s, to %s, carries nothing; %s.\n", text(cable, "name"),
		       text(cable, "remote_name"), why_idle(cable));
		any = true;
	}
	return any;
}

static void print_status(struct json_object *status)
{
	struct json_object *peers = member(status, "peers"), *cables = member(status, "cables");
	struct json_object *macs = member(status, "macs");

	print_host(status);
	for (size_t i = 0; i < length(peers); i++)
		print_peer(item(peers, i));
	for (size_t i = 0; i < length(macs); i++)
		print_mac_status(item(macs, i));
	if (print_idle_cables(cables, peers, macs) || length(macs))
		puts("\n" ABOUT_CABLE_NAMES);
	if (find(peers, "link", "up"))
		puts("\n" ABOUT_RAILS);
	if (!length(cables))
		puts("\nNo cable leads to another host.");
}

enum exit_status run_status(const struct options *options)
{
	struct json_object *snapshot = snapshot_take();
	struct json_object *status = gather(snapshot);

	if (options->json)
		print_json(status);
	else
		print_status(status);
	json_object_put(status);
	json_object_put(snapshot);
	return EXIT_FINE;
}
