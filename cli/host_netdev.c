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

static void add_ipv4(struct json_object *facts, const char *netdev)
{
	struct json_object *all = all_addresses(), *first = find(all, "label", netdev);
	const char *rival = first ? overlapping_label(all, netdev, text(first, "ipv4")) : NULL;

	share(facts, first, "ipv4");
	if (rival)
		put_text(facts, "overlaps", rival);
	json_object_put(all);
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
	for (const struct ifaddrs *entry = entries; entry; entry = entry->ifa_next)
		if (!strcmp(entry->ifa_name, netdev))
			put_flag(facts, "up", entry->ifa_flags & IFF_UP);
	freeifaddrs(entries);
	add_ipv4(facts, netdev);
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

void add_link_local(struct json_object *record, const char *netdev, const char *mac)
{
	struct phrase plain = link_local_address(mac);
	char scoped[sizeof(plain) + IF_NAMESIZE];

	snprintf(scoped, sizeof(scoped), "%s%%%s", plain.text, netdev);
	if (plain.text[0])
		put_text(record, "ipv6", scoped);
}

struct json_object *arp_addresses(const char *netdev, const char *mac)
{
	struct json_object *addresses = new_list();
	FILE *table = fopen("/proc/net/arp", "re");
	char entry[64], line[256];

	if (!table)
		return addresses;
	/* The flags of a complete entry, then the columns as the kernel pads them. */
	snprintf(entry, sizeof(entry), "0x2         %s     *        %s\n", mac, netdev);
	while (fgets(line, sizeof(line), table))
		if (strstr(line, entry))
			append_format(addresses, "%.*s", (int)strcspn(line, " "), line);
	fclose(table);
	return addresses;
}
