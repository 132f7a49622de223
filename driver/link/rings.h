/* SPDX-License-Identifier: GPL-2.0 */
/* The life of a ring pair. These calls sleep, and need tbv_link_mutex. */
#ifndef TBV_RINGS_H
#define TBV_RINGS_H

#include "peers.h"

/* The marks of a frame's first and last packet. Equal marks would cut frames short. */
#define TBV_FRAME_START 1
#define TBV_FRAME_END 2

struct tbv_ring_pair {
	struct tb_ring *tx;
	struct tb_ring *rx;
	struct device *dma_device;
	struct tbv_channel *channel; /* NULL while the rings are stopped */
	bool e2e;
};

/* The data ring pairs of a controller that can each have interrupts, and those in use. */
unsigned int tbv_rings_total(const struct tb_nhi *nhi);
unsigned int tbv_rings_used(struct tb_nhi *nhi);

/* The core does not say why it refused a ring. With a pair free, it lacked memory. */
int tbv_rings_refusal(struct tb_nhi *nhi);

/* One ring, in poll mode. The callback sets the masked bit, and whoever unmasks clears it first. */
void tbv_ring_start(struct tb_ring *ring, void (*interrupted)(void *), void *data);
void tbv_ring_stop(struct tb_ring *ring, unsigned long *flags, unsigned int masked);

int tbv_rings_alloc(struct tbv_ring_pair *rings, struct tb_nhi *nhi, bool e2e);
void tbv_rings_free(struct tbv_ring_pair *rings);

/* Starts the rings and posts the channel's receive buffers. */
int tbv_rings_start(struct tbv_ring_pair *rings, struct tbv_channel *channel);

/* The frames that the controller has yet to take from the transmit ring. */
unsigned int tbv_rings_unsent(struct tbv_ring_pair *rings);

/* Gives the engine back its frames. It has stopped using the rail, a grace period ago. */
void tbv_rings_stop(struct tbv_ring_pair *rings);

#endif
