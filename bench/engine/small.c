// SPDX-License-Identifier: GPL-2.0
/* Small sends for callgrind to count: on one thread and the virtual clock, so that runs agree. */
#include <stdio.h>

#include "clock.h"
#include "workloads.h"

#define SMALL 64

/* callgrind finds these two by name. */
static __attribute__((noipa)) void sending(struct poller *poller, u32 burst)
{
	for (u32 i = 0; i < burst; i++)
		poller_post(poller, 0, TBV_OP_SEND, 0, SMALL);
	poller_doorbell(poller);
}

static __attribute__((noipa)) void receiving(struct poller *poller)
{
	do
		poller_poll(poller);
	while (poller->more);
}

static void cross(struct poller *from, struct poller *to, u32 burst)
{
	sending(from, burst);
	engine_clock_step();
	receiving(to);
}

/* Each end answers a burst with a burst, so receiving includes the last one's acknowledgment. */
void run_small(u32 burst, u32 rounds)
{
	static struct poller at_a, at_b;

	ends_open(1, 1, MIB);
	poller_init(&at_a, &a, 0);
	poller_init(&at_b, &b, 0);
	for (u32 i = 0; i < rounds; i++) {
		cross(&at_a, &at_b, burst);
		cross(&at_b, &at_a, burst);
	}
	check(a.recvs_done == burst * rounds && b.recvs_done == a.recvs_done);
	printf("{\"messages\": %llu}\n", a.recvs_done + b.recvs_done);
}
