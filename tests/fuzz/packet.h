/* SPDX-License-Identifier: GPL-2.0 */
/* The mesh's packets on the heap, where ASan guards their ends. bench/engine uses it too. */
#ifndef FUZZ_PACKET_H
#define FUZZ_PACKET_H

#include "engine/rdma/env.h"

struct packet_tally {
	u32 live;
	bool no_memory; /* allocations fail */
};

extern struct packet_tally packets;

#endif
