/* SPDX-License-Identifier: GPL-2.0 */
/* The IP addresses at each end of the cable, and which of a peer's this host can reach. */
#ifndef TBVERBS_ADDRESSES_H
#define TBVERBS_ADDRESSES_H

#include <json.h>
#include <stdbool.h>

#include "output.h"

/*
 * Adds "ip_addresses", a list in CIDR form, if the peer told them; "ipv4", the one that this host
 * can best reach; and "ipv6", the link-local address that follows from the peer's MAC address.
 * For a peer that told none, "ipv4" is what ARP has seen.
 */
void add_peer_addresses(struct json_object *record, const char *netdev, struct json_object *peer);

/* These leave out a prefix length and a zone. */
struct phrase plain_address(const char *address);
bool same_address(const char *one, const char *other);
bool has_address(struct json_object *record, const char *address);

/* The netdev's name, then those of the bridges, VLANs and macvlans above it. */
struct json_object *netdev_and_uppers(const char *netdev);

/* Their IPv4 addresses in CIDR form, but for the netdev's own while it is a bridge's port. */
struct json_object *own_addresses(const char *netdev);

/* The first of own_addresses() in whose network that one lies, or NULL. */
const char *facing_address(struct json_object *own, const char *address);

#endif
