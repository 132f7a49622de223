// SPDX-License-Identifier: GPL-2.0
/*
 * The Ethernet device. A packet crosses the cable behind a little-endian struct
 * virtio_net_hdr, so TCP's 64 KiB packets go whole and with no checksum: the
 * controller's CRC covers them.
 */
#include <linux/etherdevice.h>
#include <linux/if_vlan.h>
#include <linux/virtio_net.h>

#include "addresses.h"
#include "fdb.h"
#include "net.h"

/* The connection manager derives the path MTU from this, and 4096 needs about 4200. */
#define DEFAULT_MTU 9000

#define OFFLOADS                                                                           \
	(NETIF_F_SG | NETIF_F_FRAGLIST | NETIF_F_HIGHDMA | NETIF_F_HW_CSUM | NETIF_F_TSO | \
	 NETIF_F_TSO6 | NETIF_F_TSO_ECN)

static struct net_device *netdev;
static const struct tbv_net_ops *upper;

static int push_offload_header(struct sk_buff *skb)
{
	struct virtio_net_hdr header;

	if (skb->len < ETH_HLEN || !skb_frags_readable(skb))
		return -EINVAL;
	if (virtio_net_hdr_from_skb(skb, &header, true, false, 0))
		return -EINVAL;
	if (!pskb_may_pull(skb, ETH_HLEN) || skb_cow_head(skb, sizeof(header)))
		return -ENOMEM;

	memcpy(skb_push(skb, sizeof(header)), &header, sizeof(header));
	return 0;
}

/* The queue never stops, since that would let one slow peer hold up the others. */
static netdev_tx_t tbv_start_xmit(struct sk_buff *skb, struct net_device *dev)
{
	unsigned int length = skb->len;

	if (push_offload_header(skb)) {
		dev_kfree_skb_any(skb);
		dev_core_stats_tx_dropped_inc(dev);
		return NETDEV_TX_OK;
	}

	skb_tx_timestamp(skb);
	if (tbv_forward(skb, sizeof(struct virtio_net_hdr)))
		dev_sw_netstats_tx_add(dev, 1, length);
	else
		dev_core_stats_tx_dropped_inc(dev);
	return NETDEV_TX_OK;
}

static int pull_offload_header(struct sk_buff *skb)
{
	struct virtio_net_hdr header;

	if (!pskb_may_pull(skb, sizeof(header) + ETH_HLEN))
		return -EINVAL;
	memcpy(&header, skb->data, sizeof(header));
	skb_pull(skb, sizeof(header));

	/* Take only what this driver sends: the helper knows more kinds. */
	switch (header.gso_type & ~VIRTIO_NET_HDR_GSO_ECN) {
	case VIRTIO_NET_HDR_GSO_NONE:
	case VIRTIO_NET_HDR_GSO_TCPV4:
	case VIRTIO_NET_HDR_GSO_TCPV6:
		break;
	default:
		return -EINVAL;
	}
	if (header.flags & ~VIRTIO_NET_HDR_F_NEEDS_CSUM)
		return -EINVAL;

	return virtio_net_hdr_to_skb(skb, &header, true);
}

static void receive_ip(struct tbv_peer *peer, struct napi_struct *napi, struct sk_buff *skb)
{
	if (!netif_running(netdev)) {
		dev_core_stats_rx_dropped_inc(netdev);
		kfree_skb(skb);
		return;
	}

	skb->dev = netdev;
	if (pull_offload_header(skb)) {
		DEV_STATS_INC(netdev, rx_frame_errors);
		DEV_STATS_INC(netdev, rx_errors);
		kfree_skb(skb);
		return;
	}

	tbv_forward_learn(peer, skb);
	dev_sw_netstats_rx_add(netdev, skb->len);
	skb->protocol = eth_type_trans(skb, netdev);
	napi_gro_receive(napi, skb);
}

static void receive_datagrams(struct tbv_peer *peer, struct napi_struct *napi,
			      struct list_head *datagrams)
{
	struct tbv_datagram *datagram, *next;

	/* The first ARP request can come before peer_up(), and its answer must follow the list. */
	tbv_addresses_announce(peer);
	list_for_each_entry_safe(datagram, next, datagrams, node) {
		struct sk_buff *skb = tbv_datagram_skb(datagram);
		enum tbv_datagram_kind kind = datagram->kind;

		memset(datagram, 0, sizeof(*datagram));
		switch (kind) {
		case TBV_DATAGRAM_IP:
			receive_ip(peer, napi, skb);
			break;
		case TBV_DATAGRAM_UD:
			upper->receive_ud(peer, skb);
			break;
		case TBV_DATAGRAM_ECHO_REPLY:
			if (!tbv_addresses_receive(peer, skb))
				tbv_echo_receive(peer, skb);
			break;
		default:
			kfree_skb(skb);
		}
	}
}

static void peer_up(struct tbv_peer *peer)
{
	tbv_fdb_flush(peer);
	tbv_addresses_announce(peer);
}

static void speed_changed(u32 mbps)
{
	if (mbps)
		netif_carrier_on(netdev);
	else
		netif_carrier_off(netdev);
	upper->port_changed();
}

const struct tbv_peer_ops tbv_net_peer_ops = {
	.receive = receive_datagrams,
	.peer_up = peer_up,
	.speed_changed = speed_changed,
};

static int tbv_set_mac_address(struct net_device *dev, void *address)
{
	int err = eth_mac_addr(dev, address);

	if (!err)
		tbv_peers_set_address(dev->dev_addr);
	return err;
}

static int tbv_open(struct net_device *dev)
{
	tbv_peers_set_port_down(false);
	return 0;
}

static int tbv_stop(struct net_device *dev)
{
	tbv_peers_set_port_down(true);
	return 0;
}

static const struct net_device_ops tbv_netdev_ops = {
	.ndo_open = tbv_open,
	.ndo_stop = tbv_stop,
	.ndo_start_xmit = tbv_start_xmit,
	.ndo_set_mac_address = tbv_set_mac_address,
	.ndo_validate_addr = eth_validate_addr,
};

static int netdev_changed(struct notifier_block *notifier, unsigned long event, void *info)
{
	const struct netdev_notifier_changeupper_info *change = info;

	if (event == NETDEV_CHANGEUPPER && netdev_notifier_info_to_dev(info) == netdev &&
	    change->master)
		tbv_addresses_set_bridged(change->linking && netif_is_any_bridge_port(netdev));
	return NOTIFY_DONE;
}

static struct notifier_block netdev_notifier = { .notifier_call = netdev_changed };

/* udev's rule matches this, and network managers leave a type that they do not know alone. */
static const struct device_type tbv_device_type = { .name = "tbv" };

static void setup(struct net_device *dev)
{
	ether_setup(dev);
	SET_NETDEV_DEVTYPE(dev, &tbv_device_type);
	dev->netdev_ops = &tbv_netdev_ops;
	dev->ethtool_ops = &tbv_ethtool_ops;
	dev->pcpu_stat_type = NETDEV_PCPU_STAT_TSTATS;

	dev->mtu = DEFAULT_MTU;
	dev->max_mtu = ETH_MAX_MTU;
	dev->needed_headroom = sizeof(struct virtio_net_hdr);
	dev->features = OFFLOADS;
	dev->hw_features = OFFLOADS;
	dev->vlan_features = OFFLOADS;

	/* Each peer has a queue and a lock of its own, and the queue uses the control block. */
	dev->lltx = true;
	dev->priv_flags |= IFF_NO_QUEUE | IFF_LIVE_ADDR_CHANGE;
	dev->priv_flags &= ~IFF_TX_SKB_SHARING;
}

int tbv_net_init(const struct tbv_net_ops *ops)
{
	int err;

	upper = ops;
	netdev = alloc_netdev(0, "tbv%d", NET_NAME_PREDICTABLE, setup);
	if (!netdev)
		return -ENOMEM;

	eth_hw_addr_random(netdev);
	netif_carrier_off(netdev);
	err = register_netdev(netdev);
	if (err)
		goto free;
	err = register_netdevice_notifier(&netdev_notifier);
	if (err)
		goto unregister;
	return 0;

unregister:
	unregister_netdev(netdev);
free:
	free_netdev(netdev);
	return err;
}

void tbv_net_exit(void)
{
	unregister_netdevice_notifier(&netdev_notifier);
	tbv_addresses_exit();
	unregister_netdev(netdev);
	free_netdev(netdev);
}

struct net_device *tbv_net_device(void)
{
	return netdev;
}
