// SPDX-License-Identifier: GPL-2.0
#include "writes.h"

static size_t places(const struct writes *writes)
{
	return writes->size / writes->length;
}

size_t writes_offset(const struct writes *writes, u32 round, u32 message)
{
	return ((u64)round * writes->messages + message) % places(writes) * writes->length;
}

u32 writes_rounds_in_pass(const struct writes *writes)
{
	return (places(writes) + writes->messages - 1) / writes->messages;
}

void writes_post(const struct writes *writes, u32 round, struct poller *poller)
{
	for (u32 i = 0; i < writes->messages; i++)
		poller_post(poller, i % writes->qps, TBV_OP_WRITE, writes_offset(writes, round, i),
			    writes->length);
	poller_doorbell(poller);
}

void writes_check(const struct writes *writes)
{
	check(!memcmp(a.memory, b.memory, places(writes) * writes->length));
	check(!a.station.peer.counters.retransmits && !b.station.peer.counters.retransmits);
}
