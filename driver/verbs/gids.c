// SPDX-License-Identifier: GPL-2.0
/*
 * The GID table is this host's list of addresses. The RDMA core fills it from the netdev and from
 * every device above that, in any namespace.
 */
#include <linux/inetdevice.h>
#include <net/addrconf.h>
#include <rdma/ib_addr.h>
#include <rdma/ib_cache.h>

#include "driver/net/addresses.h"
#include "verbs.h"

#define LINK_LOCAL_PREFIX_LENGTH 64

static_assert(TBV_GIDS == TBV_MAX_ADDRESSES);

static u8 ipv4_prefix_length(const struct net_device *netdev, __be32 ip)
{
	const struct in_device *ipv4 = __in_dev_get_rcu(netdev);
	const struct in_ifaddr *address;

	if (ipv4) {
		in_dev_for_each_ifa_rcu(address, ipv4) {
			if (address->ifa_address == ip)
				return address->ifa_prefixlen;
		}
	}
	return 32;
}

static u8 ipv6_prefix_length(const struct net_device *netdev, const struct in6_addr *ip)
{
	const struct inet6_dev *ipv6 = __in6_dev_get(netdev);
	const struct inet6_ifaddr *address;

	if (ipv6) {
		list_for_each_entry_rcu(address, &ipv6->addr_list, if_list) {
			if (ipv6_addr_equal(&address->addr, ip))
				return address->prefix_len;
		}
	}
	/* The core makes a link-local GID before the netdev has that address. */
	return rdma_link_local_addr((struct in6_addr *)ip) ? LINK_LOCAL_PREFIX_LENGTH : 128;
}

static u8 prefix_length(const struct ib_gid_attr *attr, const struct in6_addr *ip)
{
	const struct net_device *netdev;

	guard(rcu)();
	netdev = rcu_dereference(attr->ndev);
	if (ipv6_addr_v4mapped(ip))
		return ipv4_prefix_length(netdev, ip->s6_addr32[3]);
	return ipv6_prefix_length(netdev, ip);
}

u16 tbv_gid_vlan(const struct ib_gid_attr *gid)
{
	struct ib_gid_attr steady = {};
	struct net_device *netdev;
	u16 vlan;

	/* The core reads a GID's netdev twice, and the GID's removal clears it. */
	guard(rcu)();
	netdev = rdma_read_gid_attr_ndev_rcu(gid);
	if (IS_ERR(netdev))
		return TBV_NO_VLAN;
	RCU_INIT_POINTER(steady.ndev, netdev);
	return rdma_read_gid_l2_fields(&steady, &vlan, NULL) ? TBV_NO_VLAN : vlan;
}

int tbv_add_gid(const struct ib_gid_attr *attr, void **context)
{
	struct tbv_host_address address = {};
	int err;

	err = rdma_read_gid_l2_fields(attr, &address.vlan, address.mac);
	if (err)
		return err;
	memcpy(&address.ip, &attr->gid, sizeof(address.ip));
	address.on_netdev = rcu_access_pointer(attr->ndev) == tbv_net_device();
	address.prefix_length = prefix_length(attr, &address.ip);
	tbv_addresses_set(attr->index, &address);
	return 0;
}

int tbv_del_gid(const struct ib_gid_attr *attr, void **context)
{
	tbv_addresses_set(attr->index, &(struct tbv_host_address){});
	return 0;
}
