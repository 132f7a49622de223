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

/* For IPv4 only. The network is an address in CIDR form. */
bool in_network(const char *network, const char *address);

/* The first of a list of such networks in which that address lies, or NULL. */
const char *facing_address(struct json_object *networks, const char *address);

/* Every IPv4 address of this host: "ipv4" in CIDR form, its "label", its "netdev", and "up". */
struct json_object *all_addresses(void);

/*
 * Those on the netdev and on the bridges, VLANs and macvlans above it, without their labels. The
 * netdev's own are left out while it is a bridge's port.
 */
struct json_object *own_addresses(const char *netdev);
/* Only their "ipv4", as a list of texts. */
struct json_object *own_networks(const char *netdev);

/* The label of an address elsewhere whose network overlaps that one on the netdev, or NULL. */
const char *overlapping_label(struct json_object *all, const char *netdev, const char *network);

#endif
