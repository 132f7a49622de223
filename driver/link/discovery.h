/* SPDX-License-Identifier: GPL-2.0 */
/* Advertises the service, and follows the hosts and drivers that come and go. */
#ifndef TBV_DISCOVERY_H
#define TBV_DISCOVERY_H

#include <linux/thunderbolt.h>

int tbv_discovery_init(void);
void tbv_discovery_exit(void);

/* The core does not export its bus. */
const struct bus_type *tbv_discovery_bus(void);

/*
 * Whether the cable is still in. If so, it and its controller stay while the caller holds
 * tbv_link_mutex, because their removal waits for that.
 */
bool tbv_discovery_present(struct tb_xdomain *xd);

/* Whether the far host's properties name the service. */
bool tbv_discovery_advertised(struct tb_xdomain *xd);

#endif
