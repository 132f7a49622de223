// SPDX-License-Identifier: GPL-2.0
/* Address handles. A program's send names one by its number. */
#include <linux/etherdevice.h>
#include <linux/xarray.h>
#include <rdma/ib_addr.h>

#include "driver/net/net.h"
#include "abi.h"
#include "ah.h"
#include "caps.h"
#include "ops.h"

struct tbv_ah {
	struct ib_ah ib;
	struct tbv_address address;
	u32 number; /* 0 for the kernel's */
};

static DEFINE_XARRAY_FLAGS(user_ahs, XA_FLAGS_ALLOC1 | XA_FLAGS_LOCK_IRQ | XA_FLAGS_ACCOUNT);
static u32 next_number;

static struct tbv_ah *to_ah(struct ib_ah *ibah)
{
	return container_of(ibah, struct tbv_ah, ib);
}

void tbv_address_init(struct tbv_address *address, const struct rdma_ah_attr *attr)
{
	const struct ib_global_route *route = rdma_ah_read_grh(attr);

	address->source = route->sgid_attr->gid;
	address->destination = route->dgid;
	address->flow_label = route->flow_label;
	address->traffic_class = route->traffic_class;
	address->hop_limit = route->hop_limit;

	if (rdma_is_multicast_addr((struct in6_addr *)&address->destination))
		eth_broadcast_addr(address->mac);
	else if (!memcmp(&address->source, &address->destination, sizeof(union ib_gid)))
		memcpy(address->mac, tbv_net_device()->dev_addr, ETH_ALEN);
	else
		memcpy(address->mac, attr->roce.dmac, ETH_ALEN);
}

bool tbv_ah_read(struct ib_ah *ibah, const struct ib_pd *pd, struct tbv_address *address)
{
	if (!ibah || ibah->pd != pd)
		return false;
	*address = to_ah(ibah)->address;
	return true;
}

bool tbv_ah_find(u32 number, const struct ib_pd *pd, struct tbv_address *address)
{
	unsigned long flags;
	bool found;

	xa_lock_irqsave(&user_ahs, flags);
	found = tbv_ah_read(xa_load(&user_ahs, number), pd, address);
	xa_unlock_irqrestore(&user_ahs, flags);
	return found;
}

/* The kernel's have no limit, so that no program can starve the connection manager of them. */
static int tbv_create_ah(struct ib_ah *ibah, struct rdma_ah_init_attr *attr, struct ib_udata *udata)
{
	tbv_address_init(&to_ah(ibah)->address, attr->ah_attr);
	return 0;
}

static int tbv_create_user_ah(struct ib_ah *ibah, struct rdma_ah_init_attr *attr,
			      struct ib_udata *udata)
{
	struct tbv_ah *ah = to_ah(ibah);
	int err;

	tbv_address_init(&ah->address, attr->ah_attr);
	/* ib_umad makes a program's handles for a QP of the kernel. */
	if (!udata)
		return 0;

	err = xa_alloc_cyclic_irq(&user_ahs, &ah->number, ibah, XA_LIMIT(1, TBV_MAX_AHS),
				  &next_number, GFP_KERNEL);
	if (err < 0)
		return -ENOMEM;
	err = tbv_abi_answer_ah(udata, ah->number);
	if (err)
		xa_erase_irq(&user_ahs, ah->number);
	return err;
}

static int tbv_query_ah(struct ib_ah *ibah, struct rdma_ah_attr *attr)
{
	struct tbv_address *address = &to_ah(ibah)->address;

	*attr = (struct rdma_ah_attr){ .type = ibah->type, .port_num = TBV_PORT };
	memcpy(attr->roce.dmac, address->mac, ETH_ALEN);
	rdma_ah_set_grh(attr, &address->destination, address->flow_label, ibah->sgid_attr->index,
			address->hop_limit, address->traffic_class);
	return 0;
}

static int tbv_destroy_ah(struct ib_ah *ibah, u32 flags)
{
	if (to_ah(ibah)->number)
		xa_erase_irq(&user_ahs, to_ah(ibah)->number);
	return 0;
}

const struct ib_device_ops tbv_ah_ops = {
	.create_ah = tbv_create_ah,
	.create_user_ah = tbv_create_user_ah,
	.destroy_ah = tbv_destroy_ah,
	.query_ah = tbv_query_ah,
	INIT_RDMA_OBJ_SIZE(ib_ah, tbv_ah, ib),
};
