// SPDX-License-Identifier: GPL-2.0
/*
 * Address handles. A program's send names one by its number. Before rdma-core 38 it holds a copy of
 * the handle's route instead, which is not trusted: it serves only to find the handle.
 */
#include <linux/etherdevice.h>
#include <linux/rbtree.h>
#include <linux/xarray.h>
#include <rdma/ib_addr.h>

#include "driver/net/addresses.h"
#include "verbs.h"

static DEFINE_XARRAY_FLAGS(user_ahs, XA_FLAGS_ALLOC1 | XA_FLAGS_LOCK_IRQ | XA_FLAGS_ACCOUNT);
static u32 next_number;
static struct rb_root ahs_by_key; /* under the lock of user_ahs */

static struct tbv_ah *to_ah(struct ib_ah *ibah)
{
	return container_of(ibah, struct tbv_ah, ib);
}

const u8 *tbv_host_mac(const u8 *next_hop)
{
	struct tbv_peer *peer = tbv_peer_find(next_hop) ?: tbv_addresses_owner(next_hop);

	return peer ? peer->stream.mac : next_hop;
}

void tbv_address_init(struct tbv_address *address, const struct rdma_ah_attr *attr)
{
	const struct ib_global_route *route = rdma_ah_read_grh(attr);

	address->source = route->sgid_attr->gid;
	address->source_index = route->sgid_attr->index;
	address->destination = route->dgid;
	address->flow_label = route->flow_label;
	address->traffic_class = route->traffic_class;
	address->hop_limit = route->hop_limit;

	if (rdma_is_multicast_addr((struct in6_addr *)&address->destination))
		eth_broadcast_addr(address->next_hop);
	else if (!memcmp(&address->source, &address->destination, sizeof(union ib_gid)))
		memcpy(address->next_hop, tbv_net_device()->dev_addr, ETH_ALEN);
	else
		memcpy(address->next_hop, attr->roce.dmac, ETH_ALEN);
	memcpy(address->mac, tbv_host_mac(address->next_hop), ETH_ALEN);
}

static struct tbv_ah_key key_of(const struct ib_pd *pd, const struct ib_global_route *route)
{
	return (struct tbv_ah_key){
		.pd = pd,
		.destination = route->dgid,
		.flow_label = route->flow_label,
		.source_index = route->sgid_index,
		.traffic_class = route->traffic_class,
	};
}

static int compare_key(const void *key, const struct rb_node *node)
{
	return memcmp(key, &rb_entry(node, struct tbv_ah, node)->key, sizeof(struct tbv_ah_key));
}

static bool key_less(struct rb_node *node, const struct rb_node *other)
{
	return compare_key(&rb_entry(node, struct tbv_ah, node)->key, other) < 0;
}

static struct ib_ah *find_by_route(const struct ib_pd *pd, const struct ib_global_route *route)
{
	struct tbv_ah_key key = key_of(pd, route);
	struct rb_node *node = rb_find(&key, &ahs_by_key, compare_key);

	return node ? &rb_entry(node, struct tbv_ah, node)->ib : NULL;
}

static bool read_address(struct ib_ah *ibah, const struct ib_pd *pd, struct tbv_address *address)
{
	if (!ibah || ibah->pd != pd)
		return false;
	*address = to_ah(ibah)->address;
	return true;
}

bool tbv_ah_find(const struct tbv_verbs_qp *qp, const struct tbv_request *request,
		 struct tbv_address *address)
{
	const struct ib_pd *pd = qp->ib.pd;
	unsigned long flags;
	struct ib_ah *ibah;
	bool found;

	if (!qp->user)
		return read_address(request->ud.ah, pd, address);

	xa_lock_irqsave(&user_ahs, flags);
	if (request->ud.ah_number)
		ibah = xa_load(&user_ahs, request->ud.ah_number);
	else
		ibah = find_by_route(pd, &request->ud.route);
	found = read_address(ibah, pd, address);
	xa_unlock_irqrestore(&user_ahs, flags);
	return found;
}

/* The kernel's have no limit, so that no program can starve the connection manager of them. */
int tbv_create_ah(struct ib_ah *ibah, struct rdma_ah_init_attr *attr, struct ib_udata *udata)
{
	bool may_sleep = attr->flags & RDMA_CREATE_AH_SLEEPABLE;
	struct tbv_ah *ah = to_ah(ibah);

	RB_CLEAR_NODE(&ah->node);
	tbv_address_init(&ah->address, attr->ah_attr);
	return tbv_address_reachable(&ah->address, ibah->sgid_attr, may_sleep) ? 0 : -EHOSTUNREACH;
}

static void add_by_route(struct tbv_ah *ah, const struct ib_global_route *route)
{
	ah->key = key_of(ah->ib.pd, route);
	xa_lock_irq(&user_ahs);
	rb_add(&ah->node, &ahs_by_key, key_less);
	xa_unlock_irq(&user_ahs);
}

int tbv_create_user_ah(struct ib_ah *ibah, struct rdma_ah_init_attr *attr, struct ib_udata *udata)
{
	struct tbv_ah *ah = to_ah(ibah);
	int err;

	err = tbv_create_ah(ibah, attr, udata);
	/* ib_umad makes a program's handles for a QP of the kernel. */
	if (err || !udata)
		return err;

	err = xa_alloc_cyclic_irq(&user_ahs, &ah->number, ibah, XA_LIMIT(1, TBV_MAX_AHS),
				  &next_number, GFP_KERNEL);
	if (err < 0)
		return -ENOMEM;
	if (!udata->outlen) {
		add_by_route(ah, rdma_ah_read_grh(attr->ah_attr));
		return 0;
	}
	err = tbv_abi_answer_ah(udata, ah->number);
	if (err)
		xa_erase_irq(&user_ahs, ah->number);
	return err;
}

int tbv_query_ah(struct ib_ah *ibah, struct rdma_ah_attr *attr)
{
	struct tbv_address *address = &to_ah(ibah)->address;

	*attr = (struct rdma_ah_attr){ .type = ibah->type, .port_num = TBV_PORT };
	memcpy(attr->roce.dmac, address->next_hop, ETH_ALEN);
	rdma_ah_set_grh(attr, &address->destination, address->flow_label, ibah->sgid_attr->index,
			address->hop_limit, address->traffic_class);
	return 0;
}

int tbv_destroy_ah(struct ib_ah *ibah, u32 flags)
{
	struct tbv_ah *ah = to_ah(ibah);

	if (!ah->number)
		return 0;
	xa_lock_irq(&user_ahs);
	__xa_erase(&user_ahs, ah->number);
	if (!RB_EMPTY_NODE(&ah->node))
		rb_erase(&ah->node, &ahs_by_key);
	xa_unlock_irq(&user_ahs);
	return 0;
}
