// SPDX-License-Identifier: GPL-2.0
/* This host's cluster keys, and the tags that they make. */
#include <crypto/blake2s.h>

#include "driver/compat.h"
#include "internal.h"

static_assert(TBV_KEY_SIZE == BLAKE2S_KEY_SIZE);

struct tbv_keyring tbv_keyring;

void tbv_env_tag(u8 tag[TBV_TAG_SIZE], const u8 key[TBV_KEY_SIZE], const void *bytes, size_t length)
{
	tbv_blake2s(key, TBV_KEY_SIZE, bytes, length, tag, TBV_TAG_SIZE);
}

void tbv_peers_set_keys(const u8 *const *keys, unsigned int count, bool required)
{
	guard(mutex)(&tbv_tb_mutex);
	tbv_keyring_set(&tbv_keyring, keys, count, required);
	tbv_manager_announce();
}

unsigned int tbv_peers_key_count(void)
{
	guard(mutex)(&tbv_tb_mutex);
	return tbv_keyring.count;
}

bool tbv_peers_key_required(void)
{
	return READ_ONCE(tbv_keyring.required);
}
