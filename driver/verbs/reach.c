// SPDX-License-Identifier: GPL-2.0
/*
 * Whether RDMA can reach a destination. Nothing forwards it, so the address must be a peer's own.
 * The peer's list of addresses says so. For a peer that sends none, the routes decide.
 */
#include <linux/etherdevice.h>
#include <linux/iopoll.h>
#include <net/arp.h>
#include <net/ip6_route.h>
#include <net/ndisc.h>
#include <net/route.h>
#include <rdma/ib_cache.h>

#include "driver/net/addresses.h"
#include "driver/net/fdb.h"
#include "verbs.h"

#define ANSWER_POLL_US USEC_PER_MSEC
#define ANSWER_PATIENCE_US (500 * USEC_PER_MSEC)

static const struct in6_addr *as_ip(const union ib_gid *gid)
{
	return (const struct in6_addr *)gid;
}

static bool ipv4_uses_gateway(const struct tbv_address *address, struct net_device *netdev)
{
	struct flowi4 flow = {
		.flowi4_oif = netdev->ifindex,
		.saddr = as_ip(&address->source)->s6_addr32[3],
		.daddr = as_ip(&address->destination)->s6_addr32[3],
	};
	struct rtable *route = ip_route_output_key(dev_net(netdev), &flow);
	bool gateway;

	if (IS_ERR(route))
		return false;
	gateway = route->rt_uses_gateway;
	ip_rt_put(route);
	return gateway;
}

static bool ipv6_uses_gateway(const struct tbv_address *address, struct net_device *netdev)
{
	struct flowi6 flow = {
		.flowi6_oif = netdev->ifindex,
		.saddr = *as_ip(&address->source),
		.daddr = *as_ip(&address->destination),
	};
	struct dst_entry *route = ip6_route_output(dev_net(netdev), NULL, &flow);
	bool gateway = !route->error && dst_rt6_info(route)->rt6i_flags & RTF_GATEWAY;

	dst_release(route);
	return gateway;
}

/* Asks for the destination itself on the netdev. True once the next hop has answered for it. */
static bool next_hop_answers(const struct tbv_address *address, struct net_device *netdev)
{
	const struct in6_addr *ip = as_ip(&address->destination);
	struct neighbour *neighbour;
	u8 mac[MAX_ADDR_LEN];

	guard(rcu)();
	if (ipv6_addr_v4mapped(ip))
		neighbour = ip_neigh_gw4(netdev, ip->s6_addr32[3]);
	else
		neighbour = ip_neigh_gw6(netdev, ip);
	if (IS_ERR(neighbour) || neigh_event_send(neighbour, NULL))
		return false;
	neigh_ha_snapshot(mac, neighbour, netdev);
	return ether_addr_equal_unaligned(mac, address->mac);
}

static bool reachable_by_route(const struct tbv_address *address, const struct ib_gid_attr *source)
{
	struct net_device *netdev;
	bool gateway, answered;

	scoped_guard(rcu) {
		netdev = rdma_read_gid_attr_ndev_rcu(source);
		if (IS_ERR(netdev))
			return false;
		dev_hold(netdev);
	}

	if (ipv6_addr_v4mapped(as_ip(&address->destination)))
		gateway = ipv4_uses_gateway(address, netdev);
	else
		gateway = IS_ENABLED(CONFIG_IPV6) && ipv6_uses_gateway(address, netdev);
	/* A route may lead through a neighbour to another of its own addresses. */
	answered = !gateway;
	if (gateway)
		read_poll_timeout(next_hop_answers, answered, answered, ANSWER_POLL_US,
				  ANSWER_PATIENCE_US, false, address, netdev);
	dev_put(netdev);
	return answered;
}

bool tbv_address_reachable(const struct tbv_address *address, const struct ib_gid_attr *source,
			   bool may_sleep)
{
	struct tbv_peer *peer = tbv_peer_find(address->mac);
	enum tbv_claim claim;

	/*
	 * A group has no one peer, and a handle may be made for a peer that is away. But an address
	 * that has been learnt is behind a peer, as a guest on its bridge is.
	 */
	if (!peer)
		return is_multicast_ether_addr(address->mac) ||
		       !tbv_fdb_find(address->mac, tbv_gid_vlan(source));

	claim = tbv_addresses_claim(peer, as_ip(&address->destination));
	if (claim == TBV_CLAIM_UNKNOWN)
		return !may_sleep || reachable_by_route(address, source);
	/*
	 * Only the connection manager cannot sleep. It may still reach a GID that the peer has
	 * given up: unless it can send its disconnect request, it never reports the end.
	 */
	return claim == TBV_CLAIM_LISTED || (claim == TBV_CLAIM_GIVEN_UP && !may_sleep);
}
