// SPDX-License-Identifier: GPL-2.0
/* driver/net/fdb.c, in virtual time. */
#include <assert.h>
#include <linux/types.h>
#include <string.h>

#define time64_t s64
#define ktime_get_seconds() now
#define ilog2(value) __builtin_ctz(value)
#define hash_64(value, bits) (0x9e3779b97f4a7c15ULL * (value) >> (64 - (bits)))

static time64_t now;

static u64 ether_addr_to_u64(const u8 *mac)
{
	u64 number = 0;

	memcpy(&number, mac, 6);
	return number;
}

#include "driver/net/fdb.c"

static struct tbv_peer {
	int unused;
} b, c;

static void learn(u64 mac, u16 vlan, struct tbv_peer *peer)
{
	tbv_fdb_learn((u8 *)&mac, vlan, peer);
}

static struct tbv_peer *find(u64 mac, u16 vlan)
{
	return tbv_fdb_find((u8 *)&mac, vlan);
}

static void an_address_follows_its_last_frame_in_each_vlan(void)
{
	assert(!find(0, 0) && !find(2, 7));
	learn(2, 7, &b);
	learn(2, 8, &b);
	learn(2, 8, &c);
	assert(find(2, 7) == &b && find(2, 8) == &c && !find(2, 9));
	tbv_fdb_flush(&b);
	assert(!find(2, 7) && find(2, 8) == &c);
}

static void only_an_address_that_keeps_sending_stays(void)
{
	learn(4, 0, &b);
	learn(6, 0, &b);
	now += TBV_FDB_AGEING_SECONDS - 1;
	learn(6, 0, &b);
	assert(find(4, 0) == &b);
	now++;
	assert(!find(4, 0) && find(6, 0) == &b);
}

static void a_flood_of_addresses_is_bounded_and_spares_a_busy_one(void)
{
	const u64 first = 1000, end = first + 20 * TBV_FDB_ENTRIES;
	unsigned int kept = 0;

	for (u64 mac = first; mac < end; mac++) {
		if (mac % 500 == 0) {
			now++;
			learn(8, 0, &b);
		}
		learn(mac, 0, &c);
		assert(find(mac, 0) == &c && find(8, 0) == &b);
	}
	for (u64 mac = first; mac < end; mac++)
		kept += !!find(mac, 0);
	assert(kept > TBV_FDB_ENTRIES / 2 && kept < TBV_FDB_ENTRIES);
}

int main(void)
{
	an_address_follows_its_last_frame_in_each_vlan();
	only_an_address_that_keeps_sending_stays();
	a_flood_of_addresses_is_bounded_and_spares_a_busy_one();
	return 0;
}
