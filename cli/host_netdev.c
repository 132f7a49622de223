// SPDX-License-Identifier: GPL-2.0
/* The netdev's addresses, and its neighbours'. */
#include <arpa/inet.h>
#include <errno.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/ether.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "addresses.h"
#include "fields.h"
#include "host.h"
#include "sysfs.h"

static bool is_ipv4(const struct ifaddrs *entry)
{
	return entry->ifa_addr && entry->ifa_addr->sa_family == AF_INET;
}

static in_addr_t bits_of(const struct sockaddr *address)
{
	return ((const struct sockaddr_in *)address)->sin_addr.s_addr;
}

static bool is_among(struct json_object *netdevs, const char *label)
{
	size_t size = strcspn(label, ":");

	for (size_t i = 0; i < length(netdevs); i++) {
		const char *name = json_object_get_string(item(netdevs, i));

		if (strlen(name) == size && !strncmp(name, label, size))
			return true;
	}
	return false;
}

static void add_ipv4(struct json_object *facts, const struct ifaddrs *ours,
		     const struct ifaddrs *entries)
{
	struct json_object *on_cable = netdev_and_uppers(ours->ifa_name);
	struct in_addr address = { bits_of(ours->ifa_addr) };
	char cidr[INET_ADDRSTRLEN + sizeof("/32")];

	snprintf(cidr, sizeof(cidr), "%s/%d", inet_ntoa(address),
		 __builtin_popcount(bits_of(ours->ifa_netmask)));
	put_text(facts, "ipv4", cidr);

	for (const struct ifaddrs *other = entries; other; other = other->ifa_next)
		if (is_ipv4(other) && !is_among(on_cable, other->ifa_name) &&
		    !((bits_of(other->ifa_addr) ^ address.s_addr) & bits_of(ours->ifa_netmask) &
		      bits_of(other->ifa_netmask)))
			put_text(facts, "overlaps", other->ifa_name);
	json_object_put(on_cable);
}

struct json_object *netdev_facts(const char *netdev)
{
	struct json_object *facts = new_record();
	struct ifaddrs *entries;

	put_text(facts, "name", netdev);
	put_text(facts, "address", first_line("/sys/class/net/%s/address", netdev).text);
	put_number(facts, "mtu",
		   strtol(first_line("/sys/class/net/%s/mtu", netdev).text, NULL, 10));

	if (getifaddrs(&entries))
		fail("cannot list the network interfaces: %s", strerror(errno));
	for (const struct ifaddrs *entry = entries; entry; entry = entry->ifa_next) {
		if (strcmp(entry->ifa_name, netdev) != 0)
			continue;
		put_flag(facts, "up", entry->ifa_flags & IFF_UP);
		if (is_ipv4(entry) && !member(facts, "ipv4"))
			add_ipv4(facts, entry, entries);
	}
	freeifaddrs(entries);
	return facts;
}

struct phrase link_local_address(const char *mac)
{
	struct in6_addr address = { .s6_addr = { 0xfe, 0x80, [11] = 0xff, 0xfe } };
	struct phrase plain = { "" };
	struct ether_addr bytes;

	if (!ether_aton_r(mac, &bytes))
		return plain;

	memcpy(&address.s6_addr[8], &bytes.ether_addr_octet[0], 3);
	memcpy(&address.s6_addr[13], &bytes.ether_addr_octet[3], 3);
	address.s6_addr[8] ^= 2;
	inet_ntop(AF_INET6, &address, plain.text, sizeof(plain.text));
	return plain;
}

static void add_link_local(struct json_object *record, const char *netdev, const char *mac)
{
	struct phrase plain = link_local_address(mac);
	char scoped[sizeof(plain) + IF_NAMESIZE];

	snprintf(scoped, sizeof(scoped), "%s%%%s", plain.text, netdev);
	if (plain.text[0])
		put_text(record, "ipv6", scoped);
}

void add_neighbour_facts(struct json_object *record, const char *netdev, const char *mac)
{
	char entry[64];
	struct phrase line;

	/* The flags of a complete entry, then the columns as the kernel pads them. */
	snprintf(entry, sizeof(entry), "0x2         %s     *        %s\n", mac, netdev);
	line = line_with(entry, "/proc/net/arp");
	line.text[strcspn(line.text, " ")] = 0;
	if (line.text[0])
		put_text(record, "ipv4", line.text);
	add_link_local(record, netdev, mac);
}
