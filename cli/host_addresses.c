// SPDX-License-Identifier: GPL-2.0
/* The addresses that this host's programs can use on the cable, and their GIDs. */
#include <errno.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "addresses.h"
#include "fields.h"
#include "host.h"
#include "host_ip.h"
#include "sysfs.h"

#define IPV6_SETTINGS "/proc/sys/net/ipv6"

/* The first netdev but the excepted one that has the address, or NULL. */
static const struct ifaddrs *holder_of(const struct ifaddrs *entries, const union endpoint *address,
				       const char *except)
{
	struct in6_addr wanted = gid_of(address);

	for (const struct ifaddrs *entry = entries; entry; entry = entry->ifa_next) {
		struct in6_addr held;

		if (!entry->ifa_addr || entry->ifa_addr->sa_family != address->any.sa_family)
			continue;
		held = gid_of((const union endpoint *)entry->ifa_addr);
		if (IN6_ARE_ADDR_EQUAL(&held, &wanted) && strcmp(entry->ifa_name, except) != 0)
			return entry;
	}
	return NULL;
}

static void add_address(struct json_object *host, const struct ifaddrs *entries, const char *cidr)
{
	struct json_object *netdev = member(host, "netdev"), *record;
	const char *port = member(netdev, "bridge") ? text(netdev, "name") : "";
	const struct ifaddrs *holder;
	union endpoint address;
	char name[IF_NAMESIZE];
	int gid_index;

	holder = parse_endpoint(&address, cidr, 0) ? holder_of(entries, &address, port) : NULL;
	if (!holder)
		return;

	/* An address may have a label, as in tbv0:1. */
	snprintf(name, sizeof(name), "%.*s", (int)strcspn(holder->ifa_name, ":"), holder->ifa_name);
	record = append(member(host, "addresses"), new_record());
	put_text(record, "ipv4", cidr);
	put_text(record, "netdev", name);
	put_flag(record, "up", holder->ifa_flags & IFF_UP);
	gid_index = find_gid(text(member(host, "rdma"), "name"), name, &address);
	if (gid_index >= 0)
		put_number(record, "gid_index", gid_index);
}

/* GID 0 follows from the MAC address, whether or not the host has that address. */
static void add_ipv6(struct json_object *netdev, const struct ifaddrs *entries)
{
	struct json_object *ipv6 = put(netdev, "ipv6", new_record());
	const char *name = text(netdev, "name");
	struct phrase link_local = link_local_address(text(netdev, "address"));
	union endpoint address;

	put_flag(ipv6, "in_kernel", !access(IPV6_SETTINGS, F_OK));
	put_flag(ipv6, "enabled",
		 first_line(IPV6_SETTINGS "/conf/%s/disable_ipv6", name).text[0] == '0');
	put_text(ipv6, "gid_0", link_local.text);
	put_flag(ipv6, "has_gid_0",
		 parse_endpoint(&address, link_local.text, 0) && holder_of(entries, &address, ""));
}

void add_address_facts(struct json_object *host)
{
	struct json_object *netdev = member(host, "netdev"), *own;
	const char *name = text(netdev, "name");
	struct phrase bridge =
		line_with("INTERFACE=", "/sys/class/net/%s/brport/bridge/uevent", name);
	struct ifaddrs *entries;

	if (bridge.text[0])
		put_text(netdev, "bridge", bridge.text + strlen("INTERFACE="));
	put_flag(netdev, "carrier", first_line("/sys/class/net/%s/carrier", name).text[0] == '1');

	if (getifaddrs(&entries))
		fail("cannot list the network interfaces: %s", strerror(errno));
	add_ipv6(netdev, entries);
	put(host, "addresses", new_list());
	own = own_addresses(name);
	for (size_t i = 0; i < length(own); i++)
		add_address(host, entries, json_object_get_string(item(own, i)));
	json_object_put(own);
	freeifaddrs(entries);
}

struct json_object *usable_address(struct json_object *host)
{
	struct json_object *addresses = member(host, "addresses"), *best = NULL;

	for (size_t i = 0; i < length(addresses) && !member(best, "gid_index"); i++) {
		struct json_object *address = item(addresses, i);

		if (number(address, "up") && (!best || member(address, "gid_index")))
			best = address;
	}
	return best;
}
