// SPDX-License-Identifier: GPL-2.0
/* A HELLO that proves no key, or proves it a second time, starts no rail. */
#include <linux/time64.h>

#include "cases.h"

static struct sealed stranger_hello(u8 keys)
{
	struct tbv_wire_hello hello = forge_hello(&spare->handshake, STRANGER);

	return seal_hello(spare, &hello, keys);
}

static void check_kept_out(enum tbv_cable_problem problem)
{
	check(spare->auth.refused && spare->auth.problem == problem);
	check(!spare->handshake.stream && !spare->handshake.rails[0]);
	check_ring_works();
}

static void test_spoiled_hellos(void)
{
	const u32 covered = offsetof(struct tbv_wire_keyed_hello, tags) + TBV_TAG_SIZE;
	struct sealed good;

	begin_keyed("a HELLO with any one byte changed, or cut anywhere", KEY_A);
	good = stranger_hello(KEY_A);
	for (u32 at = 0; at < covered; at++) {
		struct tbv_wire_keyed_hello changed = good.message;

		((u8 *)&changed)[at] ^= BIT(at % 8);
		check(!send_hello(spare, &good, &changed, good.length));
	}
	for (u32 length = 0; length < good.length; length++)
		check(!send_hello(spare, &good, &good.message, length));
	check_kept_out(TBV_CABLE_NO_KEY_THERE);
	check(send_hello(spare, &good, &good.message, good.length) && peer_with(STRANGER));
}

static void test_replays(void)
{
	struct sealed good;

	begin_keyed("a HELLO again, and again after a replug", KEY_A);
	good = stranger_hello(KEY_A);
	check(send_hello(spare, &good, &good.message, good.length));
	check(!send_hello(spare, &good, &good.message, good.length));
	port_close(spare);
	port_open(spare);
	for (unsigned int i = 0; i < 8; i++)
		check(!send_hello(spare, &good, &good.message, good.length));
	check_kept_out(TBV_CABLE_REPLAYED);

	begin_keyed("a HELLO that was held back until after a sleep", KEY_A);
	connect_neighbour(spare, STRANGER, KEY_A);
	good = stranger_hello(KEY_A);
	port_sleep(spare);
	check(!send_hello(spare, &good, &good.message, good.length));
	check_kept_out(TBV_CABLE_FINE);
}

static void begin_contested(const char *name)
{
	struct sealed forged;

	begin_keyed(name, KEY_A);
	connect_neighbour(spare, STRANGER, KEY_A);
	forged = stranger_hello(KEY_B);
	check(!send_hello(spare, &forged, &forged.message, forged.length));
	check(tbv_handshake_carries(&spare->handshake));
}

static void test_contested_proofs(void)
{
	begin_contested("a HELLO with another key, on a cable that then proves its own again");
	connect_neighbour(spare, STRANGER, KEY_A);
	now += NSEC_PER_SEC;
	node_run();
	check(tbv_handshake_carries(&spare->handshake) && spare->member->peer.counters.binds == 1);

	begin_contested("the same on a cable that does not");
	now += NSEC_PER_SEC;
	node_run();
	check_kept_out(TBV_CABLE_WRONG_KEY);
}

void test_keys(void)
{
	begin_keyed("a host with no key", KEY_A);
	connect_neighbour(spare, STRANGER, 0);
	check_kept_out(TBV_CABLE_NO_KEY_THERE);

	begin_keyed("a host with two other keys", KEY_A);
	connect_neighbour(spare, STRANGER, KEY_B | KEY_C);
	check_kept_out(TBV_CABLE_WRONG_KEY);

	begin_keyed("a host with a key that is then withdrawn", KEY_A | KEY_B);
	connect_neighbour(spare, STRANGER, KEY_B);
	check(tbv_handshake_carries(&spare->handshake));
	ports_set_keys(KEY_A, true);
	node_run();
	check(!spare->handshake.rails[0]);
	connect_neighbour(spare, STRANGER, KEY_B);
	check_kept_out(TBV_CABLE_WRONG_KEY);

	test_spoiled_hellos();
	test_replays();
	test_contested_proofs();
}
