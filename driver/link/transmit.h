/* SPDX-License-Identifier: GPL-2.0 */
/* Sending. Call with bottom halves off. */
#ifndef TBV_TRANSMIT_H
#define TBV_TRANSMIT_H

#include "peers.h"

/* Sends a bounded number of frames, dropping the lock meanwhile. True if more may be ready. */
bool tbv_transmit(struct tbv_link *link, struct tbv_batch *batch, u64 *now)
	__must_hold(&link->lock);

/* These two are true if they made room in a ring. Call without the peer's lock. */
bool tbv_transmit_reap(struct tbv_link *link);
bool tbv_transmit_wait_for_room(struct tbv_link *link);

#endif
