/* SPDX-License-Identifier: GPL-2.0 */
/* Batches of frames into and out of the core's rings. Private to driver/tb. */
#ifndef TBV_DESCRIPTORS_H
#define TBV_DESCRIPTORS_H

#include <linux/thunderbolt.h>

/*
 * Compares the frames that the core's calls have put in a ring with what the calls below assume.
 * -EAGAIN: too few to tell. -EOPNOTSUPP: they differ, and those calls must not be used.
 */
int tbv_descriptors_check(struct tb_ring *ring);

/*
 * Moves all but the last of the frames into the ring, or none if it cannot take the whole list now.
 * Post the rest with the core's call, whose doorbell announces them all.
 */
void tbv_descriptors_write(struct tb_ring *ring, struct list_head *frames);

/* Whether there seems to be a frame to reap. It takes no lock. */
bool tbv_descriptors_done(const struct tb_ring *ring);

/* As that many calls of tb_ring_poll(). It adds the frames to the list. */
void tbv_descriptors_reap(struct tb_ring *ring, struct list_head *frames, unsigned int most);

#endif
