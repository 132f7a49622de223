/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The netdev, and datagrams of every kind. Each is an skb, with the engine's state in its control
 * block.
 */
#ifndef TBV_NET_H
#define TBV_NET_H

#include <linux/netdevice.h>

#include "driver/peer/peer.h"

/* This layer's calls to the one above. */
struct tbv_net_ops {
	/* Consumes a TBV_DATAGRAM_UD. In a NAPI poll, with no lock held. */
	void (*receive_ud)(struct tbv_peer *peer, struct sk_buff *skb);
	/* The carrier or the speed has changed. May sleep. */
	void (*port_changed)(void);
};

extern const struct tbv_peer_ops tbv_net_peer_ops;

/* ethtool.c */
extern const struct ethtool_ops tbv_ethtool_ops;

/* netdev.c */
int tbv_net_init(const struct tbv_net_ops *ops);
void tbv_net_exit(void);
struct net_device *tbv_net_device(void);

/*
 * forward.c. Consumes a TBV_DATAGRAM_IP, whose Ethernet header is in its head at that offset. False
 * if it reached no queue. Any context, no peer's lock held.
 */
bool tbv_forward(struct sk_buff *skb, unsigned int offset);

/* Notes the source of a frame from the peer. Its Ethernet header is at skb->data. */
void tbv_forward_learn(struct tbv_peer *peer, const struct sk_buff *skb);

/* While the datagram is queued, its peer's lock covers this. */
struct tbv_skb_cb {
	struct tbv_datagram datagram;

	/* These are for an awaited datagram. */
	struct work_struct *departure; /* a bottom half, which runs once it has left */
	struct tbv_peer *peer;
	u32 request; /* its sender's */
};

static_assert(sizeof(struct tbv_skb_cb) <= sizeof_field(struct sk_buff, cb));

static inline struct tbv_skb_cb *tbv_skb_cb(struct sk_buff *skb)
{
	return (struct tbv_skb_cb *)skb->cb;
}

static inline struct tbv_datagram *tbv_skb_datagram(struct sk_buff *skb)
{
	return &tbv_skb_cb(skb)->datagram;
}

static inline struct sk_buff *tbv_datagram_skb(struct tbv_datagram *datagram)
{
	return (void *)datagram - offsetof(struct sk_buff, cb);
}

/* skb.c. An skb of this length, its bytes not yet written, that needs no more than single pages. */
struct sk_buff *tbv_skb_alloc(u32 length, gfp_t gfp);

/* The same for a UD message. Its header is at skb->data, and its payload is in one piece. */
struct sk_buff *tbv_skb_alloc_ud(u32 length, gfp_t gfp);
void *tbv_skb_ud_payload(const struct sk_buff *skb);

/* Whether it is another host, and up. */
bool tbv_peer_is_reachable(const struct tbv_peer *peer);

/* As tbv_skb_send(), for an skb whose control block is filled in. The caller rings the doorbell. */
bool tbv_skb_queue(struct tbv_peer *peer, struct sk_buff *skb);

/* Consumes the skb. False if the peer's queue refused it. */
bool tbv_skb_send(struct tbv_peer *peer, enum tbv_datagram_kind kind, struct sk_buff *skb);

/* For a datagram that reached no queue. No peer's lock held. */
void tbv_skb_count_unsent(struct tbv_peer *peer, enum tbv_datagram_kind kind);

/* echo.c measures and checks a peer from one end, with echoes that its module answers. */
struct tbv_echo_request {
	u32 size; /* bytes in each echo, at least TBV_ECHO_MIN_SIZE */
	u32 count;
	u32 depth; /* echoes that may be unanswered */
};

struct tbv_echo_result {
	u64 sent;
	u64 received;
	u64 corrupt; /* of those received */
	u64 elapsed_ns; /* until the last answer */
	u64 min_ns;
	u64 max_ns;
	u64 total_ns;
};

/* Sleeps for at most two seconds, and may send fewer than asked. -EBUSY: another run is on. */
int tbv_echo_run(struct tbv_peer *peer, const struct tbv_echo_request *request,
		 struct tbv_echo_result *result);

/* Consumes a TBV_DATAGRAM_ECHO_REPLY. In softirq context. */
void tbv_echo_receive(struct tbv_peer *peer, struct sk_buff *skb);

#endif
