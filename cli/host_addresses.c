// SPDX-License-Identifier: GPL-2.0
/* The addresses that this host's programs can use on the cable, and their GIDs. */
#include <errno.h>
#include <ifaddrs.h>
#include <string.h>
#include <unistd.h>

#include "addresses.h"
#include "fields.h"
#include "host.h"
#include "host_ip.h"
#include "sysfs.h"

#define IPV6_SETTINGS "/proc/sys/net/ipv6"

static bool host_has(const union endpoint *address)
{
	struct ifaddrs *entries;
	bool found = false;

	if (getifaddrs(&entries))
		fail("cannot list the network interfaces: %s", strerror(errno));
	for (const struct ifaddrs *entry = entries; entry; entry = entry->ifa_next)
		found |= entry->ifa_addr &&
			 same_endpoint_address(address, (const union endpoint *)entry->ifa_addr);
	freeifaddrs(entries);
	return found;
}

static void add_gid_index(struct json_object *record, const char *device)
{
	union endpoint address;
	int gid_index;

	if (!parse_endpoint(&address, text(record, "ipv4"), 0))
		return;
	gid_index = find_gid(device, text(record, "netdev"), &address);
	if (gid_index >= 0)
		put_number(record, "gid_index", gid_index);
}

/* GID 0 follows from the MAC address, whether or not the host has that address. */
static void add_ipv6(struct json_object *netdev)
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
		 parse_endpoint(&address, link_local.text, 0) && host_has(&address));
}

void add_address_facts(struct json_object *host)
{
	struct json_object *netdev = member(host, "netdev"), *own;
	const char *name = text(netdev, "name");
	struct phrase bridge =
		line_with("INTERFACE=", "/sys/class/net/%s/brport/bridge/uevent", name);

	if (bridge.text[0])
		put_text(netdev, "bridge", bridge.text + strlen("INTERFACE="));
	put_flag(netdev, "carrier", first_line("/sys/class/net/%s/carrier", name).text[0] == '1');

	add_ipv6(netdev);
	own = put(host, "addresses", own_addresses(name));
	for (size_t i = 0; i < length(own); i++)
		add_gid_index(item(own, i), text(member(host, "rdma"), "name"));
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
