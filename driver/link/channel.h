/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Moves frames between the engine and a rail's rings. Call with bottom halves off and without the
 * peer's lock. A channel with no rings has nothing to reap, refill or unmask.
 */
#ifndef TBV_CHANNEL_H
#define TBV_CHANNEL_H

#include "peers.h"

/* The rings' start_poll callbacks. */
void tbv_channel_rx_interrupted(void *channel);
void tbv_channel_tx_interrupted(void *channel);

/* These two are true if they found a frame. The flags are enum tbv_receive_flags. */
bool tbv_channel_reap_received(struct tbv_channel *channel, unsigned int flags);
bool tbv_channel_reap_sent(struct tbv_channel *channel);

void tbv_channel_refill(struct tbv_channel *channel);
void tbv_channel_post(struct tbv_channel *channel, struct tbv_batch *batch);

/* These two are true if they found frames that no interrupt may announce. */
bool tbv_channel_unmask_rx(struct tbv_channel *channel);
bool tbv_channel_unmask_tx(struct tbv_channel *channel);

/* Takes back what the stopped rings held. In process context. */
void tbv_channel_reclaim(struct tbv_channel *channel);

#endif
