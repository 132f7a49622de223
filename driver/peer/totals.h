/* SPDX-License-Identifier: GPL-2.0 */
/* The counters of all that has crossed the cables since the module loaded. */
#ifndef TBV_TOTALS_H
#define TBV_TOTALS_H

#include "engine/counters.h"

struct tbv_peer;

/* Sums over the peers and their rails. All of it is u64s. */
struct tbv_totals {
	struct tbv_peer_counters peers;
	struct tbv_rail_counters rails;
};

/* No total ever falls. With interrupts on. */
void tbv_totals_read(struct tbv_totals *totals, bool with_loopback);

/* Zeroes the counters of a peer whose entry goes to another host. Under its lock. */
void tbv_totals_retire(struct tbv_peer *peer);

/* Both are structs of counters, of this size in bytes. */
void tbv_counters_add(void *sums, const void *counters, size_t size);

#endif
