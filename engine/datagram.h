/* SPDX-License-Identifier: GPL-2.0 */
/* IP, UD and echo: messages that belong to no connection and never wait for a peer. */
#ifndef TBV_DATAGRAM_H
#define TBV_DATAGRAM_H

#include "source.h"
#include "wire.h"

#define TBV_DATAGRAM_QUEUE_BYTES (4 * 1024 * 1024) /* for each peer and kind */
#define TBV_DATAGRAM_COST 512 /* charged to the queue beside the payload */

struct tbv_peer;

/* The environment embeds this beside the bytes. It fits an skb's control block. */
struct tbv_datagram {
	struct list_head node;
	u32 length;
	u16 copies; /* unfinished copies into or out of it */
	u8 kind;
	bool released; /* free it when those copies end */
};

struct tbv_datagram_channel {
	struct tbv_source source;
	struct list_head queue;
	u32 queued; /* bytes and costs */
	u32 framed; /* bytes of the first in the queue */
	struct tbv_datagram *arriving;
	u32 arrived; /* bytes of it */
};

/* Takes a datagram whose kind and length are set. False: dropped, counted and freed. */
bool tbv_datagram_send(struct tbv_peer *peer, struct tbv_datagram *datagram);

#endif
