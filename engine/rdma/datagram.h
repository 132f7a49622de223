/* SPDX-License-Identifier: GPL-2.0 */
/*
 * IP, UD and echo: messages that belong to no connection. The peer's lock covers them.
 *
 * A full queue drops a datagram, unless its sender awaits it. Such a sender paces itself by
 * tbv_datagram_room(), for as long as the peer takes frames. So a dead peer holds up nobody.
 */
#ifndef TBV_RDMA_DATAGRAM_H
#define TBV_RDMA_DATAGRAM_H

#include "qp.h"

#define TBV_DATAGRAM_QUEUE_BYTES (4 * 1024 * 1024) /* for each peer and kind */
#define TBV_DATAGRAM_COST 512 /* charged to the queue beside the payload */
#define TBV_DATAGRAM_PACED_BYTES (512 * 1024) /* shared among the senders that await theirs */
#define TBV_URGENT_DATAGRAMS (2 * TBV_MAX_QPS) /* queued beside all that */

/* The environment embeds this beside the bytes. It fits an skb's control block. */
struct tbv_datagram {
	struct list_head node;
	u32 length;
	u16 copies; /* unfinished copies into or out of it */
	u8 kind;
	u8 released : 1; /* free it when those copies end */
	u8 awaited : 1; /* its sender holds it too, and waits for it to be freed */
	u8 urgent : 1; /* it goes before the others of its kind */
};

/* One kind of datagram to and from one peer. */
struct tbv_datagram_queue {
	struct tbv_flow flow;
	struct list_head normal;
	u32 queued; /* bytes and costs */
	struct list_head urgent;
	u32 urgent_count;
	struct tbv_datagram *leaving; /* the first of either list, once part of it is in a frame */
	u32 framed; /* bytes of it */
	u32 acked; /* the stream's sender.acked at the last check for a stall */
	u64 acked_since;
	struct tbv_datagram *arriving;
	u32 arrived; /* bytes of it */
};

/* The caller has set kind, length, awaited and urgent. False: dropped, counted and freed. */
bool tbv_datagram_send(struct tbv_peer *peer, struct tbv_datagram *datagram);

/* Whether the peer has stopped taking frames, so that nobody should wait for this kind to leave. */
bool tbv_datagrams_stalled(struct tbv_peer *peer, enum tbv_datagram_kind kind, u64 now);

/*
 * A sender may add an awaited datagram if those that it has queued cost no more than this. Busy
 * senders thus get equal shares, and one with nothing queued always gets its turn.
 */
u32 tbv_datagram_room(struct tbv_peer *peer, enum tbv_datagram_kind kind, u64 now);

/* The sender stops waiting. The datagram still leaves, unless the queue is over its limit. */
void tbv_datagram_abandon(struct tbv_peer *peer, struct tbv_datagram *datagram);

/* Drops some of what ended streams left queued, as each tick does. True if there is more. */
bool tbv_datagrams_discard(struct tbv_peer *peer);

void tbv_datagram_count_drop(struct tbv_peer *peer, u8 kind, bool received);

/* A UD message's header, checked and in host byte order. The two calls on it need no lock. */
struct tbv_ud {
	u8 source_gid[16];
	u8 dest_gid[16];
	u32 source_qpn;
	u32 dest_qpn; /* all ones for multicast */
	u32 qkey;
	u32 immediate;
	u32 flow_label;
	u32 length; /* of the payload after the header; set by parsing */
	u8 traffic_class;
	u8 hop_limit;
	u8 flags; /* enum tbv_ud_flags */
	u8 source_place; /* any value */
};

void tbv_ud_encode(struct tbv_wire_ud *wire, const struct tbv_ud *ud);

/* Takes the whole datagram. False if it is no UD message. */
bool tbv_ud_parse(struct tbv_ud *ud, const void *bytes, size_t length);

#endif
