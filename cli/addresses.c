// SPDX-License-Identifier: GPL-2.0
#include <arpa/inet.h>
#include <errno.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "addresses.h"
#include "fields.h"
#include "host.h"
#include "host_ip.h"
#include "sysfs.h"

/* From worst to best. */
enum reach {
	NO_HOST,
	ALSO_OURS,
	OTHER_NETWORK,
	SAME_NETWORK,
};

struct phrase plain_address(const char *address)
{
	struct phrase phrase;

	snprintf(phrase.text, sizeof(phrase.text), "%.*s", (int)strcspn(address, "/%"), address);
	return phrase;
}

static bool parse_plain(union endpoint *endpoint, const char *address)
{
	return parse_endpoint(endpoint, plain_address(address).text, 0);
}

bool same_address(const char *one, const char *other)
{
	union endpoint a, b;

	return parse_plain(&a, one) && parse_plain(&b, other) && same_endpoint_address(&a, &b);
}

static bool among(struct json_object *list, const char *address)
{
	for (size_t i = 0; i < length(list); i++)
		if (same_address(json_object_get_string(item(list, i)), address))
			return true;
	return false;
}

/* In host order, or 0 for anything but IPv4. */
static uint32_t ipv4_bits(const char *text)
{
	union endpoint address;

	if (!parse_plain(&address, text) || address.any.sa_family != AF_INET)
		return 0;
	return ntohl(address.ipv4.sin_addr.s_addr);
}

/* The list grows as it is walked, so it ends with a VLAN on a bridge too. */
static struct json_object *netdev_and_uppers(const char *netdev)
{
	struct json_object *names = new_list();

	append(names, json_object_new_string(netdev));
	for (size_t i = 0; i < length(names); i++) {
		struct json_object *links = names_matching("/sys/class/net/%s/upper_*",
							   json_object_get_string(item(names, i)));

		for (size_t j = 0; j < length(links); j++) {
			const char *link = json_object_get_string(item(links, j));

			append(names, json_object_new_string(link + strlen("upper_")));
		}
		json_object_put(links);
	}
	return names;
}

static struct in_addr ipv4_of(const struct sockaddr *address)
{
	return ((const struct sockaddr_in *)address)->sin_addr;
}

struct json_object *all_addresses(void)
{
	struct json_object *all = new_list();
	struct ifaddrs *entries;

	if (getifaddrs(&entries))
		fail("cannot list the network interfaces: %s", strerror(errno));
	for (const struct ifaddrs *entry = entries; entry; entry = entry->ifa_next) {
		const char *label = entry->ifa_name;
		struct json_object *record;

		if (!entry->ifa_addr || entry->ifa_addr->sa_family != AF_INET)
			continue;
		record = append(all, new_record());
		put_format(record, "ipv4", "%s/%d", inet_ntoa(ipv4_of(entry->ifa_addr)),
			   __builtin_popcount(ipv4_of(entry->ifa_netmask).s_addr));
		/* A label may have a suffix, as in tbv0:1. */
		put_text(record, "label", label);
		put_format(record, "netdev", "%.*s", (int)strcspn(label, ":"), label);
		put_flag(record, "up", entry->ifa_flags & IFF_UP);
	}
	freeifaddrs(entries);
	return all;
}

static bool has_ipv4(struct json_object *records, const char *address)
{
	for (size_t i = 0; i < length(records); i++)
		if (same_address(text(item(records, i), "ipv4"), address))
			return true;
	return false;
}

struct json_object *own_addresses(const char *netdev)
{
	struct json_object *netdevs = netdev_and_uppers(netdev), *all = all_addresses();
	bool is_port = first_line("/sys/class/net/%s/brport/state", netdev).text[0];
	struct json_object *own = new_list();

	for (size_t i = is_port; i < length(netdevs); i++) {
		for (size_t j = 0; j < length(all); j++) {
			struct json_object *address = item(all, j);

			if (text_is(address, "netdev", json_object_get_string(item(netdevs, i))) &&
			    !has_ipv4(own, text(address, "ipv4")))
				json_object_object_del(append(own, json_object_get(address)),
						       "label");
		}
	}
	json_object_put(all);
	json_object_put(netdevs);
	return own;
}

struct json_object *own_networks(const char *netdev)
{
	struct json_object *own = own_addresses(netdev), *networks = texts_of(own, "ipv4");

	json_object_put(own);
	return networks;
}

bool in_network(const char *network, const char *address)
{
	uint64_t difference = ipv4_bits(network) ^ ipv4_bits(address);

	return ipv4_bits(address) &&
	       !(difference >> (32 - strtol(strchr(network, '/') + 1, NULL, 10)));
}

const char *facing_address(struct json_object *networks, const char *address)
{
	for (size_t i = 0; i < length(networks); i++)
		if (in_network(json_object_get_string(item(networks, i)), address))
			return json_object_get_string(item(networks, i));
	return NULL;
}

static bool is_listed(struct json_object *names, const char *name)
{
	for (size_t i = 0; i < length(names); i++)
		if (!strcmp(json_object_get_string(item(names, i)), name))
			return true;
	return false;
}

const char *overlapping_label(struct json_object *all, const char *netdev, const char *network)
{
	struct json_object *on_cable = netdev_and_uppers(netdev);
	const char *label = NULL;

	for (size_t i = 0; i < length(all); i++) {
		const char *other = text(item(all, i), "ipv4");

		if (!is_listed(on_cable, text(item(all, i), "netdev")) &&
		    (in_network(network, other) || in_network(other, network)))
			label = text(item(all, i), "label");
	}
	json_object_put(on_cable);
	return label;
}

static enum reach reach_of(struct json_object *own, const char *address)
{
	uint32_t bits = ipv4_bits(address), network = bits >> IN_CLASSA_NSHIFT;

	if (!network || network == IN_LOOPBACKNET || IN_MULTICAST(bits) || bits == INADDR_BROADCAST)
		return NO_HOST;
	if (among(own, address))
		return ALSO_OURS;
	return facing_address(own, address) ? SAME_NETWORK : OTHER_NETWORK;
}

static void put_best_ipv4(struct json_object *record, const char *netdev, struct json_object *told)
{
	struct json_object *own = own_networks(netdev);
	enum reach best = NO_HOST;

	for (size_t i = 0; i < length(told); i++) {
		const char *address = json_object_get_string(item(told, i));
		enum reach reach = reach_of(own, address);

		if (reach > best) {
			best = reach;
			put_text(record, "ipv4", plain_address(address).text);
		}
	}
	json_object_put(own);
}

static struct json_object *split(const char *addresses)
{
	struct json_object *entries = split_at_commas(addresses), *list = new_list();
	union endpoint address;

	for (size_t i = 0; i < length(entries); i++)
		if (parse_plain(&address, json_object_get_string(item(entries, i))))
			append(list, json_object_get(item(entries, i)));
	json_object_put(entries);
	return list;
}

void add_peer_addresses(struct json_object *record, const char *netdev, struct json_object *peer)
{
	struct json_object *seen;

	add_link_local(record, netdev, text(peer, "address"));
	if (member(peer, "ip_addresses")) {
		put_best_ipv4(record, netdev,
			      put(record, "ip_addresses", split(text(peer, "ip_addresses"))));
		return;
	}
	/* Only for a peer that tells none, as ARP remembers an address that it has given up. */
	seen = arp_addresses(netdev, text(peer, "address"));
	put_best_ipv4(record, netdev, seen);
	json_object_put(seen);
}

bool has_address(struct json_object *record, const char *address)
{
	return among(member(record, "ip_addresses"), address) ||
	       same_address(text(record, "ipv4"), address) ||
	       same_address(text(record, "ipv6"), address);
}
