/* SPDX-License-Identifier: GPL-2.0 */
/* Advertises the service, and follows the hosts and drivers that come and go. */
#ifndef TBV_DISCOVERY_H
#define TBV_DISCOVERY_H

#include <linux/thunderbolt.h>

struct tbv_plug;

enum tbv_far_driver {
	TBV_FAR_NONE,
	TBV_FAR_OURS,
	TBV_FAR_OTHER, /* hellas-ai/thunderbolt-ibverbs has our key and ID, and another protocol */
};

int tbv_discovery_init(void);
void tbv_discovery_exit(void);

/* The core does not export its bus. */
const struct bus_type *tbv_discovery_bus(void);

/*
 * Whether the cable is still in. If so, it and its controller stay while the caller holds
 * tbv_link_mutex, because their removal waits for that.
 */
bool tbv_discovery_present(struct tb_xdomain *xd);

/* Who offers the service at the far end. The plug may be NULL. */
enum tbv_far_driver tbv_discovery_far_driver(struct tb_xdomain *xd, const struct tbv_plug *plug);

/* Ends a plug whose far host has changed to the other driver. It may drop the mutex meanwhile. */
void tbv_discovery_review(struct tbv_plug *plug);

#endif
