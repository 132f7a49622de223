/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Makes a cable's rings and paths match what its two ends have agreed.
 *
 * A change of paths takes the Thunderbolt domain's mutex, which the core may hold while it tells
 * us of an unplug. So all but the last call drop tbv_link_mutex meanwhile, only the manager makes
 * them, and the plug may be gone when they return.
 */
#ifndef TBV_RAILS_H
#define TBV_RAILS_H

#include "plug.h"

/* Offers that many ring pairs, or as many as it gets. Returns when to call again, in ns. */
u64 tbv_rails_update(struct tbv_plug *plug, unsigned int wanted);

/* Tells the far end, disables the paths and stops the rings, which stay on offer. */
void tbv_rails_stop(struct tbv_plug *plug);

/* Frees the rings and hop IDs. The paths are disabled, or went with the cable. */
void tbv_rails_release(struct tbv_plug *plug);

#endif
