// SPDX-License-Identifier: GPL-2.0
/* Datagrams as socket buffers: their memory, and their way to and from the peers. */
#include "engine/rdma/env.h"
#include "addresses.h"
#include "net.h"

/* Enough of a large packet for its headers, so that the stack need not pull them. */
#define HEAD_BYTES 192

static_assert(TBV_UD_MTU <= PAGE_SIZE);

/* If the datagram is too long for one page, its head gets only long_head bytes. */
static struct sk_buff *alloc_in_pages(u32 length, u32 long_head, gfp_t gfp)
{
	u32 head = length <= SKB_MAX_ORDER(NET_SKB_PAD, 0) ? length : long_head;
	struct sk_buff *skb;
	int err;

	skb = alloc_skb_with_frags(NET_SKB_PAD + head, length - head, 0, &err, gfp);
	if (!skb)
		return NULL;

	skb_reserve(skb, NET_SKB_PAD);
	skb_put(skb, head);
	skb->data_len = length - head;
	skb->len = length;
	return skb;
}

struct sk_buff *tbv_skb_alloc(u32 length, gfp_t gfp)
{
	return alloc_in_pages(length, HEAD_BYTES, gfp);
}

struct sk_buff *tbv_skb_alloc_ud(u32 length, gfp_t gfp)
{
	if (length > sizeof(struct tbv_wire_ud) + TBV_UD_MTU)
		return NULL;
	return alloc_in_pages(length, sizeof(struct tbv_wire_ud), gfp);
}

void *tbv_skb_ud_payload(const struct sk_buff *skb)
{
	if (skb_is_nonlinear(skb))
		return skb_frag_address(&skb_shinfo(skb)->frags[0]);
	return skb->data + sizeof(struct tbv_wire_ud);
}

struct tbv_datagram *tbv_env_datagram_alloc(struct tbv_peer *peer, enum tbv_datagram_kind kind,
					    u32 length)
{
	const gfp_t gfp = GFP_ATOMIC | __GFP_NOWARN;
	struct sk_buff *skb;

	skb = kind == TBV_DATAGRAM_UD ? tbv_skb_alloc_ud(length, gfp) : tbv_skb_alloc(length, gfp);
	if (!skb && kind == TBV_DATAGRAM_ECHO_REPLY)
		tbv_addresses_retry(peer);
	return skb ? tbv_skb_datagram(skb) : NULL;
}

void tbv_env_datagram_free(struct tbv_datagram *datagram)
{
	struct sk_buff *skb = tbv_datagram_skb(datagram);

	if (datagram->awaited) {
		datagram->awaited = false;
		queue_work(system_bh_wq, tbv_skb_cb(skb)->departure);
	}
	/* Never at once: on PREEMPT_RT that would run a destructor under the peer's lock. */
	dev_consume_skb_irq(skb);
}

void tbv_env_datagram_read(struct tbv_datagram *datagram, u32 offset, void *to, u32 length)
{
	/* The frame must not leave with what it held before. */
	if (WARN_ON_ONCE(skb_copy_bits(tbv_datagram_skb(datagram), offset, to, length)))
		memset(to, 0, length);
}

void tbv_env_datagram_write(struct tbv_datagram *datagram, u32 offset, const void *from, u32 length)
{
	WARN_ON_ONCE(skb_store_bits(tbv_datagram_skb(datagram), offset, from, length));
}

bool tbv_skb_queue(struct tbv_peer *peer, struct sk_buff *skb)
{
	unsigned long flags;
	bool queued;

	spin_lock_irqsave(tbv_peer_lock(peer), flags);
	queued = tbv_datagram_send(peer, tbv_skb_datagram(skb));
	spin_unlock_irqrestore(tbv_peer_lock(peer), flags);
	return queued;
}

bool tbv_skb_send(struct tbv_peer *peer, enum tbv_datagram_kind kind, struct sk_buff *skb)
{
	*tbv_skb_datagram(skb) = (struct tbv_datagram){ .kind = kind, .length = skb->len };
	if (!tbv_skb_queue(peer, skb))
		return false;
	tbv_peer_doorbell(peer);
	return true;
}

bool tbv_peer_is_reachable(const struct tbv_peer *peer)
{
	return !peer->stream.loopback && READ_ONCE(peer->stream.state) == TBV_STREAM_UP;
}

void tbv_skb_count_unsent(struct tbv_peer *peer, enum tbv_datagram_kind kind)
{
	unsigned long flags;

	spin_lock_irqsave(tbv_peer_lock(peer), flags);
	tbv_datagram_count_drop(peer, kind, false);
	spin_unlock_irqrestore(tbv_peer_lock(peer), flags);
}
