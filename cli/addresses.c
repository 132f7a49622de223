// SPDX-License-Identifier: GPL-2.0
#include <arpa/inet.h>
#include <errno.h>
#include <ifaddrs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "addresses.h"
#include "fields.h"
#include "host.h"
#include "sysfs.h"

struct address {
	int family; /* 0: the text was no address */
	unsigned char bytes[sizeof(struct in6_addr)];
};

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

static struct address parse(const char *text)
{
	struct address address = { strchr(text, ':') ? AF_INET6 : AF_INET, { 0 } };

	if (inet_pton(address.family, plain_address(text).text, address.bytes) != 1)
		address.family = 0;
	return address;
}

bool same_address(const char *one, const char *other)
{
	struct address a = parse(one), b = parse(other);

	return a.family && a.family == b.family && !memcmp(a.bytes, b.bytes, sizeof(a.bytes));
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
	struct in_addr address;

	return inet_pton(AF_INET, plain_address(text).text, &address) == 1 ? ntohl(address.s_addr) :
									     0;
}

/* The list grows as it is walked, so it ends with a VLAN on a bridge too. */
struct json_object *netdev_and_uppers(const char *netdev)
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

static void append_ipv4(struct json_object *list, const struct ifaddrs *entry, const char *netdev)
{
	/* An address may have a label, as in tbv0:1. */
	size_t name_length = strcspn(entry->ifa_name, ":");
	char cidr[INET_ADDRSTRLEN + sizeof("/32")];

	if (!entry->ifa_addr || entry->ifa_addr->sa_family != AF_INET ||
	    name_length != strlen(netdev) || strncmp(entry->ifa_name, netdev, name_length) != 0)
		return;

	snprintf(cidr, sizeof(cidr), "%s/%d", inet_ntoa(ipv4_of(entry->ifa_addr)),
		 __builtin_popcount(ipv4_of(entry->ifa_netmask).s_addr));
	if (!among(list, cidr))
		append(list, json_object_new_string(cidr));
}

struct json_object *own_addresses(const char *netdev)
{
	struct json_object *netdevs = netdev_and_uppers(netdev), *own = new_list();
	bool is_port = first_line("/sys/class/net/%s/brport/state", netdev).text[0];
	struct ifaddrs *entries;

	if (getifaddrs(&entries))
		fail("cannot list the network interfaces: %s", strerror(errno));
	for (size_t i = is_port; i < length(netdevs); i++)
		for (const struct ifaddrs *entry = entries; entry; entry = entry->ifa_next)
			append_ipv4(own, entry, json_object_get_string(item(netdevs, i)));
	freeifaddrs(entries);
	json_object_put(netdevs);
	return own;
}

const char *facing_address(struct json_object *own, const char *address)
{
	for (size_t i = 0; ipv4_bits(address) && i < length(own); i++) {
		const char *ours = json_object_get_string(item(own, i));
		uint64_t difference = ipv4_bits(ours) ^ ipv4_bits(address);

		if (!(difference >> (32 - strtol(strchr(ours, '/') + 1, NULL, 10))))
			return ours;
	}
	return NULL;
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
	struct json_object *own = own_addresses(netdev);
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
	struct json_object *list = new_list();

	while (*addresses) {
		int size = (int)strcspn(addresses, ",");
		struct phrase entry;

		snprintf(entry.text, sizeof(entry.text), "%.*s", size, addresses);
		if (parse(entry.text).family)
			append(list, json_object_new_string(entry.text));
		addresses += size + (addresses[size] == ',');
	}
	return list;
}

void add_peer_addresses(struct json_object *record, const char *netdev, struct json_object *peer)
{
	add_neighbour_facts(record, netdev, text(peer, "address"));
	if (!member(peer, "ip_addresses"))
		return;

	/* ARP remembers an address that the peer has given up. */
	json_object_object_del(record, "ipv4");
	put_best_ipv4(record, netdev,
		      put(record, "ip_addresses", split(text(peer, "ip_addresses"))));
}

bool has_address(struct json_object *record, const char *address)
{
	return among(member(record, "ip_addresses"), address) ||
	       same_address(text(record, "ipv4"), address) ||
	       same_address(text(record, "ipv6"), address);
}
