// SPDX-License-Identifier: GPL-2.0
/* Chooses which of a peer's addresses to try, and takes each through a program's steps. */
#include <string.h>

#include "addresses.h"
#include "fields.h"
#include "host.h"
#include "probe.h"

/* Programs listen on high ports. This is next to perftest's, whose server a call would end. */
#define UNUSED_PORT 18514

/* A path that is dead takes seconds, and a peer may list 64 addresses. */
#define MAX_TRIED 4

bool call_succeeds(struct json_object *record, const char *call, int error)
{
	if (error) {
		put_text(record, "failed_call", call);
		put_text(record, "error", strerror(error));
	}
	return !error;
}

static void try_rdma(struct json_object *path, struct json_object *rdma,
		     union endpoint *destination)
{
	const char *device = text(rdma, "name");
	union endpoint source;
	int gid_index;

	if (!device_opens(rdma) || !parse_endpoint(&source, text(path, "source"), 0))
		return;
	gid_index = find_gid(device, text(path, "netdev"), &source);
	if (gid_index < 0)
		return;

	put_number(path, "gid_index", gid_index);
	if (member(rdma, "cm_error") || probe_rdma_cm(path, destination))
		put_flag(path, "rtr", probe_queue_pair(path, device, gid_index, destination));
}

/* The peer chose this address, so nothing is sent to it by any other way than the cable. */
static bool leads_to_cable(struct json_object *host, struct json_object *path)
{
	return member(path, "source") && !member(path, "gateway") &&
	       find(member(host, "addresses"), "netdev", text(path, "netdev"));
}

/* The address of this host's in whose network that one lies. */
static void add_facing(struct json_object *path, struct json_object *addresses)
{
	struct json_object *own = texts_of(addresses, "ipv4");
	const char *facing = facing_address(own, text(path, "address"));

	if (facing)
		put_text(path, "facing", facing);
	json_object_put(own);
}

/* A peer whose network is the smaller may have no route back. */
static void add_way_back(struct json_object *path)
{
	const char *address = text(path, "address");

	if (strchr(address, '/'))
		put_flag(path, "outside_its_network", !in_network(address, text(path, "source")));
}

static size_t count_tried(struct json_object *paths)
{
	size_t count = 0;

	for (size_t i = 0; i < length(paths); i++)
		count += !!member(item(paths, i), "tcp");
	return count;
}

static void add_path(struct json_object *paths, struct json_object *host, const char *address)
{
	union endpoint destination;
	struct json_object *path;

	if (!parse_endpoint(&destination, address, UNUSED_PORT))
		return;

	path = append(paths, new_record());
	put_text(path, "address", address);
	add_facing(path, member(host, "addresses"));
	add_route_facts(path, &destination);
	put_flag(path, "on_cable", leads_to_cable(host, path));
	if (!number(path, "on_cable") || count_tried(paths) == MAX_TRIED)
		return;

	add_way_back(path);
	probe_tcp(path, &destination);
	put_flag(path, "neighbour", neighbour_answered(text(path, "netdev"), &destination));
	if (number(path, "neighbour"))
		try_rdma(path, member(host, "rdma"), &destination);
}

struct json_object *probe_peer(struct json_object *host, struct json_object *peer)
{
	struct json_object *reach = new_record(), *told, *paths;

	add_peer_addresses(reach, text(member(host, "netdev"), "name"), peer);
	told = member(reach, "ip_addresses");
	paths = put(reach, "paths", new_list());
	for (size_t i = 0; i < length(told); i++) {
		const char *address = json_object_get_string(item(told, i));

		if (!strchr(address, ':'))
			add_path(paths, host, address);
	}
	/* ARP may know no address of such a peer, or an old one. Its link-local one is certain. */
	if (!told) {
		add_path(paths, host, text(reach, "ipv4"));
		add_path(paths, host, text(reach, "ipv6"));
	}
	return reach;
}
