/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Each host's IP addresses: those of its netdev, and of the bridges, VLANs and macvlans above it.
 * A MAC address names only the next hop, so each host lists its own to its peers.
 *
 * Unless it says otherwise, a call runs in any context with no peer's lock held.
 */
#ifndef TBV_ADDRESSES_H
#define TBV_ADDRESSES_H

#include <linux/in6.h>

#include "net.h"

/* An empty place in a list is all zeros. */
struct tbv_host_address {
	struct in6_addr ip; /* IPv4 is mapped */
	u8 mac[ETH_ALEN];
	u16 vlan;
	u8 prefix_length;
	bool on_netdev; /* and not on a device above it */
};

/* What a host says of an address. */
enum tbv_claim {
	TBV_CLAIM_UNKNOWN, /* it has sent no list, and an older module never does */
	TBV_CLAIM_LISTED,
	TBV_CLAIM_GIVEN_UP, /* it was listed */
	TBV_CLAIM_NOT_LISTED,
};

/* Changes a place in this host's list, and tells the peers. */
void tbv_addresses_set(unsigned int index, const struct tbv_host_address *address);

/* A bridge's port keeps its addresses, but IP no longer reaches them. */
void tbv_addresses_set_bridged(bool bridged);

/* Sends our list, unless this stream has carried it already. */
void tbv_addresses_announce(struct tbv_peer *peer);

/* Trades lists again a little later, as one may have been dropped. The peer's lock may be held. */
void tbv_addresses_retry(struct tbv_peer *peer);

/* Consumes a TBV_DATAGRAM_ECHO_REPLY, if it is a list. */
bool tbv_addresses_receive(struct tbv_peer *peer, struct sk_buff *skb);

/* May sleep. */
void tbv_addresses_exit(void);

/* Here and below, the loopback peer stands for this host. */
enum tbv_claim tbv_addresses_claim(struct tbv_peer *peer, const struct in6_addr *ip);

/* Those that IP can reach. False if the peer has sent no list. */
bool tbv_addresses_copy(struct tbv_peer *peer, struct tbv_host_address list[TBV_MAX_ADDRESSES]);

/* The VLAN of that place in the peer's list, if it holds the address. Otherwise TBV_NO_VLAN. */
u16 tbv_addresses_vlan_at(struct tbv_peer *peer, unsigned int index, const struct in6_addr *ip);

/* The host that has listed this MAC address, or NULL. One that is up comes before one that was. */
struct tbv_peer *tbv_addresses_owner(const u8 *mac);

/*
 * The address's index in this host's list, or -ENOENT. The VLAN only chooses among places that hold
 * the same address, as all do a link-local one.
 */
int tbv_addresses_find(const struct in6_addr *ip, u16 vlan);

#endif
