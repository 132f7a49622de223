// SPDX-License-Identifier: GPL-2.0
/* Stands in for keyed BLAKE2s. Each bit of the key and the bytes changes the tag; it is no MAC. */
#include <string.h>

#include "engine/stream/auth.h"

#define FNV_PRIME 0x100000001b3

static u64 mix(u64 hash, const u8 *bytes, size_t length)
{
	for (size_t i = 0; i < length; i++)
		hash = (hash ^ bytes[i]) * FNV_PRIME;
	return hash;
}

void tbv_env_tag(u8 tag[TBV_TAG_SIZE], const u8 key[TBV_KEY_SIZE], const void *bytes, size_t length)
{
	u64 hash = mix(mix(1, key, TBV_KEY_SIZE), bytes, length);
	u64 words[] = { hash, hash * FNV_PRIME >> 32 };

	memcpy(tag, words, TBV_TAG_SIZE);
}
