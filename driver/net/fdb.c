// SPDX-License-Identifier: GPL-2.0
/*
 * A fixed table, in which a new address takes the place of the oldest in its bucket. A frame for an
 * address that has been pushed out is flooded, so a peer that fills the table costs only bandwidth.
 */
#include <linux/etherdevice.h>
#include <linux/hash.h>
#include <linux/log2.h>
#include <linux/seqlock.h>
#include <linux/timekeeping.h>

#include "fdb.h"

#define BUCKET_SIZE 8
#define BUCKETS (TBV_FDB_ENTRIES / BUCKET_SIZE)

struct fdb_entry {
	u64 key;
	time64_t expires;
	struct tbv_peer *peer;
};

static DEFINE_SEQLOCK(fdb_lock);
static struct fdb_entry buckets[BUCKETS][BUCKET_SIZE];

static u64 key_of(const u8 *mac, u16 vlan)
{
	return ether_addr_to_u64(mac) << 16 | vlan;
}

/* The key's entry, or else the one that it would replace. */
static struct fdb_entry *place_of(u64 key)
{
	struct fdb_entry *bucket = buckets[hash_64(key, ilog2(BUCKETS))];
	struct fdb_entry *oldest = bucket;

	for (struct fdb_entry *entry = bucket; entry < bucket + BUCKET_SIZE; entry++) {
		if (entry->key == key)
			return entry;
		if (entry->expires < oldest->expires)
			oldest = entry;
	}
	return oldest;
}

static struct fdb_entry read_place(u64 key)
{
	struct fdb_entry entry;
	unsigned int sequence;

	do {
		sequence = read_seqbegin(&fdb_lock);
		entry = *place_of(key);
	} while (read_seqretry(&fdb_lock, sequence));
	return entry;
}

void tbv_fdb_learn(const u8 *mac, u16 vlan, struct tbv_peer *peer)
{
	struct fdb_entry seen = {
		.key = key_of(mac, vlan),
		.expires = ktime_get_seconds() + TBV_FDB_AGEING_SECONDS,
		.peer = peer,
	};
	struct fdb_entry known = read_place(seen.key);
	unsigned long flags;

	/* So a busy address takes the lock once a second. */
	if (known.key == seen.key && known.peer == peer && known.expires == seen.expires)
		return;

	write_seqlock_irqsave(&fdb_lock, flags);
	*place_of(seen.key) = seen;
	write_sequnlock_irqrestore(&fdb_lock, flags);
}

struct tbv_peer *tbv_fdb_find(const u8 *mac, u16 vlan)
{
	u64 key = key_of(mac, vlan);
	struct fdb_entry entry = read_place(key);

	return entry.key == key && entry.expires > ktime_get_seconds() ? entry.peer : NULL;
}

void tbv_fdb_flush(const struct tbv_peer *peer)
{
	unsigned long flags;

	for (unsigned int i = 0; i < BUCKETS; i++) {
		write_seqlock_irqsave(&fdb_lock, flags);
		for (unsigned int j = 0; j < BUCKET_SIZE; j++) {
			if (buckets[i][j].peer == peer)
				buckets[i][j] = (struct fdb_entry){};
		}
		write_sequnlock_irqrestore(&fdb_lock, flags);
	}
}
