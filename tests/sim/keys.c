// SPDX-License-Identifier: GPL-2.0
/* The hosts' cluster keys. */
#include "world.h"

void host_set_keys(struct host *host, const char *keys, bool required)
{
	u8 bytes[TBV_MAX_KEYS][TBV_KEY_SIZE];
	const u8 *const each[] = { bytes[0], bytes[1] };

	check_true(world.keyed && strlen(keys) <= TBV_MAX_KEYS);
	note("host %s has the keys '%s'", host->engine.name, keys);
	for (unsigned int i = 0; keys[i]; i++)
		memset(bytes[i], keys[i], TBV_KEY_SIZE);
	tbv_keyring_set(&host->keyring, each, strlen(keys), required);
	ports_announce(host);
}
