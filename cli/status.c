// SPDX-License-Identifier: GPL-2.0
/* tbverbs status */
#include <stdio.h>

#include "commands.h"
#include "fields.h"
#include "host.h"
#include "mac.h"
#include "snapshot.h"

static struct json_object *peer_status(struct json_object *snapshot, struct json_object *peer)
{
	struct json_object *status = new_record();

	share(status, peer, "name");
	share(status, peer, "state");
	put_number(status, "speed_mbps", sum_of_cables(snapshot, peer, "speed_mbps"));
	put_number(status, "rails_up", rails_in_state(peer, "up"));
	put_number(status, "rails", sum_of_cables(snapshot, peer, "rails_agreed"));
	share(status, peer, "round_trip_ns");
	share(status, peer, "qps");
	share(status, peer, "address");
	add_neighbour_facts(status, text(member(snapshot, "device"), "netdev"),
			    text(peer, "address"));
	return status;
}

static struct json_object *gather(struct json_object *snapshot)
{
	const char *netdev = text(member(snapshot, "device"), "netdev");
	struct json_object *peers = member(snapshot, "peers");
	struct json_object *rdma = rdma_facts(netdev);
	struct json_object *status = new_record();
	struct json_object *list;

	share(status, snapshot, "host");
	put(status, "netdev", netdev_facts(netdev));
	if (rdma)
		put(status, "rdma", rdma);
	list = put(status, "peers", new_list());
	for (size_t i = 0; i < length(peers); i++)
		if (!is_loopback(item(peers, i)))
			append(list, peer_status(snapshot, item(peers, i)));
	list = put(status, "macs", new_list());
	for (size_t i = 0; i < length(member(snapshot, "macs")); i++)
		append(list, mac_status(item(member(snapshot, "macs"), i)));
	share(status, snapshot, "cables");
	return status;
}

static void print_host(struct json_object *status)
{
	struct json_object *netdev = member(status, "netdev"), *rdma = member(status, "rdma");

	printf("%shost %s%s\n", colour(BOLD), text(status, "host"), colour(PLAIN));
	if (rdma)
		printf("  RDMA device  %s, port 1 %s\n", text(rdma, "name"),
		       text(rdma, "port_state"));
	else
		puts("  RDMA device  none");
	printf("  netdev       %s, %s, MTU %lld\n", text(netdev, "name"),
	       number(netdev, "up") ? "up" : "down", number(netdev, "mtu"));
	printf("  addresses    %s, %s\n", member(netdev, "ipv4") ? text(netdev, "ipv4") : "no IPv4",
	       text(netdev, "address"));
	if (member(rdma, "gid_index"))
		printf("  GID index    %lld\n", number(rdma, "gid_index"));
	else if (rdma)
		puts("  GID index    none for IPv4; 0 is the link-local IPv6 address");
}

static void print_peer(struct json_object *peer)
{
	bool up = text_is(peer, "state", "up");

	printf("\n%speer %s%s\n", colour(BOLD), text(peer, "name"), colour(PLAIN));
	printf("  link         %s%s%s", colour(up ? GREEN : RED), text(peer, "state"),
	       colour(PLAIN));
	if (number(peer, "rails"))
		printf(", %s, %lld of %s up", bit_rate(number(peer, "speed_mbps") * 1e6).text,
		       number(peer, "rails_up"), counted(number(peer, "rails"), "rail").text);
	else
		printf(", no rails");
	if (up && number(peer, "round_trip_ns"))
		printf(", round trip %s", duration(number(peer, "round_trip_ns")).text);
	printf("\n  addresses    %s, %s, %s\n",
	       member(peer, "ipv4") ? text(peer, "ipv4") : "IPv4 not seen yet", text(peer, "ipv6"),
	       text(peer, "address"));
	printf("  queue pairs  %lld\n", number(peer, "qps"));
}

static void print_idle_cable(struct json_object *cable)
{
	printf("\nCable %s, to %s, carries nothing; %s.\n", text(cable, "name"),
	       text(cable, "remote_name"),
	       number(cable, "other_driver") ? "that host runs the hellas-ai driver" :
					       "`tbverbs doctor` says why");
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
	for (size_t i = 0; i < length(cables); i++)
		if (!number(item(cables, i), "rails_running") &&
		    !find(macs, "name", text(item(cables, i), "name")))
			print_idle_cable(item(cables, i));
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
