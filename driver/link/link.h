/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the verbs and the netdev ask of the link.
 *
 * Lock order: a QP's send lock, then one peer's lock, then the locks of receive
 * queues, keys and completion queues. All of them turn interrupts off, because
 * kernel users post with interrupts off. A peer stays allocated until unload.
 */
#ifndef TBV_LINK_H
#define TBV_LINK_H

#include <linux/skbuff.h>
#include <linux/spinlock.h>

#include "engine/peer.h"

int tbv_link_init(void);

/* Waits briefly for framed data to be acknowledged, then stops every cable. */
void tbv_link_stop(void);

/* Frees the peers, once nothing can name one. */
void tbv_link_exit(void);

spinlock_t *tbv_link_lock(struct tbv_peer *peer);

/* Sends what the peer has ready and re-arms its timer. Any context, no peer's lock held. */
void tbv_link_kick(struct tbv_peer *peer);

/* The peer that is up at this address, this host included, or NULL. Any context. */
struct tbv_peer *tbv_link_find_peer(const u8 *mac);

/* Walks every peer, whatever its state, loopback included. Start with NULL. Any context. */
struct tbv_peer *tbv_link_next_peer(struct tbv_peer *previous);

#define tbv_for_each_peer(peer) \
	for (peer = tbv_link_next_peer(NULL); peer; peer = tbv_link_next_peer(peer))

/* The netdev's address has changed. May sleep; the RTNL may be held. */
void tbv_link_set_address(const u8 *mac);

/* The total speed of the cables to the fastest peer, or 0 while no peer is reachable. */
u32 tbv_link_speed_mbps(void);

#endif
