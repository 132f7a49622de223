// SPDX-License-Identifier: GPL-2.0
/*
 * Which peers an Ethernet frame goes to. The cables act as one learning switch, so that a peer's
 * netdev can be a port of a bridge. No frame is passed from one peer to another.
 */
#include <linux/etherdevice.h>
#include <linux/if_vlan.h>

#include "fdb.h"
#include "net.h"

/* The netdev has no VLAN offload, so a tag is always among the frame's bytes. */
static u16 vlan_of(const struct sk_buff *skb, unsigned int offset)
{
	const struct vlan_ethhdr *header;
	struct vlan_ethhdr copy;

	header = skb_header_pointer(skb, offset, sizeof(copy), &copy);
	if (!header || !eth_type_vlan(header->h_vlan_proto))
		return TBV_NO_VLAN;
	return ntohs(header->h_vlan_TCI) & VLAN_VID_MASK;
}

void tbv_forward_learn(struct tbv_peer *peer, const struct sk_buff *skb)
{
	const u8 *source = skb_eth_hdr(skb)->h_source;

	if (!peer->stream.loopback && !ether_addr_equal_unaligned(source, peer->stream.mac))
		tbv_fdb_learn(source, vlan_of(skb, 0), peer);
}

static bool flood(struct sk_buff *skb)
{
	struct tbv_peer *peer;
	bool queued = false;

	tbv_for_each_peer(peer) {
		struct sk_buff *clone;

		if (!tbv_peer_is_reachable(peer))
			continue;

		/* A clone is charged to no socket, so a slow peer holds up no other. */
		clone = skb_clone(skb, GFP_ATOMIC | __GFP_NOWARN);
		if (!clone)
			tbv_skb_count_unsent(peer, TBV_DATAGRAM_IP);
		else if (tbv_skb_send(peer, TBV_DATAGRAM_IP, clone))
			queued = true;
	}
	dev_consume_skb_any(skb);
	return queued;
}

static bool is_a_peers_own(const u8 *mac)
{
	struct tbv_peer *peer;

	tbv_for_each_peer(peer) {
		if (ether_addr_equal_unaligned(peer->stream.mac, mac))
			return true;
	}
	return false;
}

bool tbv_forward(struct sk_buff *skb, unsigned int offset)
{
	const u8 *destination = skb->data + offset;
	struct tbv_peer *peer;

	if (is_multicast_ether_addr(destination))
		return flood(skb);

	peer = tbv_peer_find(destination);
	if (peer)
		return tbv_skb_send(peer, TBV_DATAGRAM_IP, skb);

	peer = tbv_fdb_find(destination, vlan_of(skb, offset));
	if (peer && tbv_peer_is_reachable(peer))
		return tbv_skb_send(peer, TBV_DATAGRAM_IP, skb);

	/* The other peers have no use for the traffic of one that is away. */
	if (is_a_peers_own(destination)) {
		dev_kfree_skb_any(skb);
		return false;
	}
	return flood(skb);
}
