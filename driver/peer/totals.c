// SPDX-License-Identifier: GPL-2.0
/* Sums the peers' counters. A monitor takes a sum that falls for a restart, so none may. */
#include "peer.h"
#include "totals.h"

/* Of the hosts that had each entry of the table before. Under that entry's lock. */
static struct tbv_totals earlier[1 + TBV_MAX_PEERS];

void tbv_counters_add(void *sums, const void *counters, size_t size)
{
	const u64 *values = counters;
	u64 *sum = sums;

	for (size_t i = 0; i < size / sizeof(u64); i++)
		sum[i] += READ_ONCE(values[i]);
}

static void add_peer(struct tbv_totals *totals, const struct tbv_peer *peer)
{
	tbv_counters_add(&totals->peers, &peer->counters, sizeof(totals->peers));
	for (unsigned int i = 0; i < TBV_MAX_RAILS; i++)
		tbv_counters_add(&totals->rails, &peer->stream.rails[i].counters,
				 sizeof(totals->rails));
}

void tbv_totals_retire(struct tbv_peer *peer)
{
	add_peer(&earlier[tbv_peer_index(peer)], peer);
	memset(&peer->counters, 0, sizeof(peer->counters));
	for (unsigned int i = 0; i < TBV_MAX_RAILS; i++)
		memset(&peer->stream.rails[i].counters, 0, sizeof(struct tbv_rail_counters));
}

void tbv_totals_read(struct tbv_totals *totals, bool with_loopback)
{
	struct tbv_peer *peer;

	memset(totals, 0, sizeof(*totals));
	tbv_for_each_peer(peer) {
		if (peer->stream.loopback && !with_loopback)
			continue;
		spin_lock_irq(tbv_peer_lock(peer));
		add_peer(totals, peer);
		tbv_counters_add(totals, &earlier[tbv_peer_index(peer)], sizeof(*totals));
		spin_unlock_irq(tbv_peer_lock(peer));
	}
}
