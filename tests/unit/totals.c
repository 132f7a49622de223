// SPDX-License-Identifier: GPL-2.0
/* driver/peer/totals.c, when a peer's entry goes to a new host. That takes 33 hosts in a lab. */
#include <assert.h>
#include <linux/compiler.h>
#include <string.h>

#include "engine/rdma/peer.h"

/* These stand in for driver/peer/peer.h. */
#define TBV_PEER_H
#define TBV_MAX_PEERS 2
#define tbv_for_each_peer(peer) for (peer = table; peer <= table + TBV_MAX_PEERS; peer++)
#define tbv_peer_lock(peer) (peer)

static struct tbv_peer table[1 + TBV_MAX_PEERS];

static size_t tbv_peer_index(const struct tbv_peer *peer)
{
	return peer - table;
}

#include "driver/peer/totals.c"

static void send_frames(unsigned int index, unsigned int rail, u64 frames)
{
	table[index].counters.tx_frames += frames;
	table[index].stream.rails[rail].counters.tx_frames += frames;
}

static void expect(u64 frames, u64 binds)
{
	struct tbv_totals totals;

	tbv_totals_read(&totals, false);
	assert(totals.peers.tx_frames == frames);
	assert(totals.rails.tx_frames == frames);
	assert(totals.peers.binds == binds);
}

int main(void)
{
	table[0].stream.loopback = true;
	send_frames(0, 0, 1000);
	expect(0, 0);

	table[1].counters.binds = 3;
	send_frames(1, 0, 5);
	send_frames(1, TBV_MAX_RAILS - 1, 5);
	send_frames(2, 0, 100);
	expect(110, 3);

	tbv_totals_retire(&table[1]);
	assert(!table[1].counters.tx_frames && !table[1].stream.rails[0].counters.tx_frames);
	table[1].counters.binds = 1;
	send_frames(1, 0, 20);
	expect(130, 4);

	tbv_totals_retire(&table[1]);
	send_frames(2, 1, 7);
	expect(137, 4);
	return 0;
}
