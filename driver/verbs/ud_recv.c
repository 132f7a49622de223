// SPDX-License-Identifier: GPL-2.0
/*
 * Receives UD and GSI messages, each behind the IP header that RoCE v2 would have given it. Every
 * host gets every multicast message, and passes it to its own members of the group.
 */
#include <linux/rculist.h>
#include <linux/udp.h>
#include <net/ip.h>
#include <net/ipv6.h>
#include <rdma/ib_addr.h>
#include <rdma/ib_cache.h>
#include <rdma/ib_mad.h>
#include <rdma/ib_pack.h>

#include "driver/net/addresses.h"
#include "engine/rdma/env.h"
#include "verbs.h"

#define HEADER_SIZE sizeof(union rdma_network_hdr)
#define ROCE_OVERHEAD (sizeof(struct udphdr) + IB_BTH_BYTES + IB_DETH_BYTES + IB_ICRC_BYTES)

/* RoCE has no service level. UCX expects the packet's type there, as mlx5 reports it. */
#define PACKET_TYPE_IPV6 1
#define PACKET_TYPE_IPV4 2

static_assert(sizeof(struct ipv6hdr) == HEADER_SIZE);

union network_header {
	struct ipv6hdr v6;
	struct {
		u8 unused[HEADER_SIZE - sizeof(struct iphdr)];
		struct iphdr v4;
	};
};

/* A message that has arrived. */
struct tbv_ud_message {
	struct tbv_ud header;
	const void *payload;
	const u8 *source_mac;
	int gid_index; /* of its destination, unless that is a group */
};

/* One QP's place in one multicast group, under members_lock. */
struct tbv_membership {
	struct list_head node;
	union ib_gid group;
	struct tbv_verbs_qp *qp;
	struct rcu_head rcu;
};

/* Guards changes to the next two, and keeps the members' QPs alive. Comes before their locks. */
static DEFINE_SPINLOCK(members_lock);
static LIST_HEAD(members);
static unsigned int member_count;

static enum rdma_network_type build_header(union network_header *header, const struct tbv_ud *ud)
{
	u32 length = ROCE_OVERHEAD + ALIGN(ud->length, 4);
	struct in6_addr source, destination;

	memcpy(&source, ud->source_gid, sizeof(source));
	memcpy(&destination, ud->dest_gid, sizeof(destination));
	memset(header, 0, sizeof(*header));

	if (!ipv6_addr_v4mapped(&source)) {
		ip6_flow_hdr(&header->v6, ud->traffic_class, cpu_to_be32(ud->flow_label));
		header->v6.payload_len = cpu_to_be16(length);
		header->v6.nexthdr = IPPROTO_UDP;
		header->v6.hop_limit = ud->hop_limit;
		header->v6.saddr = source;
		header->v6.daddr = destination;
		return RDMA_NETWORK_IPV6;
	}

	header->v4.version = IPVERSION;
	header->v4.ihl = sizeof(struct iphdr) / 4;
	header->v4.tos = ud->traffic_class;
	header->v4.tot_len = cpu_to_be16(sizeof(struct iphdr) + length);
	header->v4.frag_off = cpu_to_be16(IP_DF);
	header->v4.ttl = ud->hop_limit;
	header->v4.protocol = IPPROTO_UDP;
	header->v4.saddr = source.s6_addr32[3];
	header->v4.daddr = destination.s6_addr32[3];
	ip_send_check(&header->v4);
	return RDMA_NETWORK_IPV4;
}

/*
 * The core finds the GID to answer from by its VLAN. That is read afresh, because a bridge has the
 * VLAN of any of its ports, and its GIDs stay when those change.
 */
static void add_vlan(struct ib_wc *wc, int gid_index)
{
	const struct ib_gid_attr *gid = rdma_get_gid_attr(wc->qp->device, TBV_PORT, gid_index);

	if (IS_ERR(gid))
		return;
	wc->vlan_id = tbv_gid_vlan(gid);
	if (wc->vlan_id != TBV_NO_VLAN)
		wc->wc_flags |= IB_WC_WITH_VLAN;
	rdma_put_gid_attr(gid);
}

static void complete_message(struct tbv_verbs_qp *qp, const struct tbv_recv *recv,
			     const struct tbv_ud_message *message, enum rdma_network_type network)
{
	const struct tbv_ud *ud = &message->header;
	struct ib_wc wc = {
		.wr_id = recv->id,
		.opcode = IB_WC_RECV,
		.byte_len = HEADER_SIZE + ud->length,
		.qp = &qp->ib,
		.src_qp = ud->source_qpn,
		.wc_flags = IB_WC_GRH | IB_WC_WITH_SMAC | IB_WC_WITH_NETWORK_HDR_TYPE,
		.port_num = TBV_PORT,
		.network_hdr_type = network,
	};

	/* Not for the kernel's QPs: the CM would use it as its reply's service level. */
	if (qp->user)
		wc.sl = network == RDMA_NETWORK_IPV4 ? PACKET_TYPE_IPV4 : PACKET_TYPE_IPV6;
	else if (message->gid_index >= 0)
		add_vlan(&wc, message->gid_index);
	memcpy(wc.smac, message->source_mac, ETH_ALEN);
	if (ud->flags & TBV_UD_IMMEDIATE) {
		wc.wc_flags |= IB_WC_WITH_IMM;
		wc.ex.imm_data = cpu_to_be32(ud->immediate);
	}
	tbv_cq_post(qp->ib.recv_cq, &wc, ud->flags & TBV_UD_SOLICITED);
}

static enum tbv_status place(struct tbv_verbs_qp *qp, const struct tbv_recv *recv,
			     const struct tbv_ud_message *message)
{
	u32 length = message->header.length;
	union network_header header;
	enum rdma_network_type network;

	if (recv->status != TBV_SUCCESS)
		return recv->status;
	if (recv->length < HEADER_SIZE + length)
		return TBV_LOC_LEN_ERR;

	network = build_header(&header, &message->header);
	if (!tbv_qp_scatter(&qp->engine, recv, 0, &header, HEADER_SIZE) ||
	    !tbv_qp_scatter(&qp->engine, recv, HEADER_SIZE, message->payload, length))
		return TBV_LOC_PROT_ERR;
	complete_message(qp, recv, message, network);
	return TBV_SUCCESS;
}

/* Counts the message if it gets no receive. */
static bool claim(struct tbv_verbs_qp *qp, const struct tbv_ud *ud, struct tbv_recv *recv)
{
	if (!qp->datagram || !tbv_qp_live(&qp->engine))
		tbv_device_count(ud_no_qp);
	else if (ud->qkey != qp->attr.qkey)
		tbv_device_count(ud_bad_qkey);
	/* The MAD layer never replaces a receive that has failed. */
	else if (qp->ib.qp_type == IB_QPT_GSI && ud->length != IB_MGMT_MAD_SIZE)
		tbv_device_count(ud_malformed);
	else if (!tbv_env_claim_recv(&qp->engine, recv))
		tbv_device_count(ud_no_receive);
	else
		return true;
	return false;
}

static void receive(struct tbv_verbs_qp *qp, const struct tbv_ud_message *message)
{
	enum tbv_status status;
	struct tbv_recv recv;

	if (!claim(qp, &message->header, &recv))
		return;
	status = place(qp, &recv, message);
	if (status == TBV_SUCCESS)
		return;

	tbv_env_complete_recv(&qp->engine, &recv, NULL, status);
	/* Anyone can send a message that is too long, so that must not cost the QP. */
	if (status != TBV_LOC_LEN_ERR)
		tbv_verbs_qp_abort(qp);
}

/* Gives the message to this QP, or counts why not. */
static void deliver(struct tbv_verbs_qp *qp, const struct tbv_ud_message *message)
{
	unsigned long flags;

	spin_lock_irqsave(&qp->lock, flags);
	receive(qp, message);
	spin_unlock_irqrestore(&qp->lock, flags);
}

static bool in_group(const struct tbv_membership *member, const void *group)
{
	return !memcmp(&member->group, group, sizeof(member->group));
}

bool tbv_multicast_has_members(const u8 *group)
{
	struct tbv_membership *member;

	guard(rcu)();
	list_for_each_entry_rcu(member, &members, node)
		if (in_group(member, group))
			return true;
	return false;
}

static void deliver_multicast(const struct tbv_ud_message *message)
{
	struct tbv_membership *member;
	bool wanted = false;

	spin_lock_bh(&members_lock);
	list_for_each_entry(member, &members, node) {
		if (!in_group(member, message->header.dest_gid))
			continue;
		deliver(member->qp, message);
		wanted = true;
	}
	spin_unlock_bh(&members_lock);

	if (!wanted)
		tbv_device_count(ud_no_qp);
}

static void deliver_unicast(const struct tbv_ud_message *message)
{
	struct tbv_verbs_qp *qp = tbv_qp_table_get(message->header.dest_qpn);

	if (!qp) {
		tbv_device_count(ud_no_qp);
		return;
	}
	deliver(qp, message);
	tbv_qp_table_put(qp);
}

/* False if the message is not for this host. */
static bool admit(struct tbv_peer *peer, struct tbv_ud_message *message)
{
	const struct tbv_ud *ud = &message->header;
	struct in6_addr source, destination;
	u16 vlan;

	memcpy(&source, ud->source_gid, sizeof(source));
	memcpy(&destination, ud->dest_gid, sizeof(destination));
	vlan = tbv_addresses_vlan_at(peer, ud->source_place - 1, &source);
	message->gid_index = tbv_addresses_find(&destination, vlan);
	if (message->gid_index >= 0 || rdma_is_multicast_addr(&destination))
		return true;
	/* A connection outlives its address, and its program must still hear of its end. */
	return ud->dest_qpn == TBV_GSI_QPN &&
	       tbv_addresses_claim(tbv_peer_next(NULL), &destination) == TBV_CLAIM_GIVEN_UP;
}

void tbv_verbs_receive_ud(struct tbv_peer *peer, struct sk_buff *skb)
{
	struct tbv_ud_message message = {
		.payload = tbv_skb_ud_payload(skb),
		.source_mac = peer->stream.mac,
	};

	if (!tbv_ud_parse(&message.header, skb->data, skb->len))
		tbv_device_count(ud_malformed);
	else if (!admit(peer, &message))
		tbv_device_count(ud_wrong_host);
	else if (message.header.dest_qpn == IB_MULTICAST_QPN)
		deliver_multicast(&message);
	else
		deliver_unicast(&message);
	consume_skb(skb);
}

static int join(struct tbv_membership *joiner)
{
	struct tbv_membership *member;

	lockdep_assert_held(&members_lock);
	list_for_each_entry(member, &members, node)
		if (member->qp == joiner->qp && in_group(member, &joiner->group))
			return -EEXIST;
	if (member_count == TBV_MAX_MEMBERSHIPS)
		return -ENOMEM;

	list_add_tail_rcu(&joiner->node, &members);
	member_count++;
	return 0;
}

/* With no group, leaves them all. False if the QP was in none. */
static bool leave(struct tbv_verbs_qp *qp, const union ib_gid *group)
{
	struct tbv_membership *member, *next;
	bool left = false;

	spin_lock_bh(&members_lock);
	list_for_each_entry_safe(member, next, &members, node) {
		if (member->qp != qp || (group && !in_group(member, group)))
			continue;
		list_del_rcu(&member->node);
		kfree_rcu(member, rcu);
		member_count--;
		left = true;
	}
	spin_unlock_bh(&members_lock);
	return left;
}

void tbv_multicast_leave_all(struct tbv_verbs_qp *qp)
{
	leave(qp, NULL);
}

int tbv_attach_mcast(struct ib_qp *ibqp, union ib_gid *group, u16 lid)
{
	struct tbv_membership *member = kzalloc(sizeof(*member), GFP_KERNEL_ACCOUNT);
	int err;

	if (!member)
		return -ENOMEM;

	member->group = *group;
	member->qp = to_verbs_qp(ibqp);
	spin_lock_bh(&members_lock);
	err = join(member);
	spin_unlock_bh(&members_lock);
	if (err)
		kfree(member);
	return err == -EEXIST ? 0 : err;
}

int tbv_detach_mcast(struct ib_qp *ibqp, union ib_gid *group, u16 lid)
{
	return leave(to_verbs_qp(ibqp), group) ? 0 : -EINVAL;
}
