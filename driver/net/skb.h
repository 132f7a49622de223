/* SPDX-License-Identifier: GPL-2.0 */
/* Every datagram is an skb, with the engine's bookkeeping in its control block. */
#ifndef TBV_SKB_H
#define TBV_SKB_H

#include <linux/skbuff.h>

#include "engine/datagram.h"

static_assert(sizeof(struct tbv_datagram) <= sizeof_field(struct sk_buff, cb));

static inline struct tbv_datagram *tbv_skb_datagram(struct sk_buff *skb)
{
	return (struct tbv_datagram *)skb->cb;
}

static inline struct sk_buff *tbv_datagram_skb(struct tbv_datagram *datagram)
{
	return (void *)datagram - offsetof(struct sk_buff, cb);
}

/* An skb of this length, its bytes not yet written, that needs no more than single pages. */
struct sk_buff *tbv_skb_alloc(u32 length, gfp_t gfp);

/* Consumes the skb. False if the peer's queue refused it. */
bool tbv_skb_send(struct tbv_peer *peer, enum tbv_datagram_kind kind, struct sk_buff *skb);

/* Consumes a TBV_DATAGRAM_IP. */
void tbv_netdev_receive(struct napi_struct *napi, struct sk_buff *skb);

#endif
