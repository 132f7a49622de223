/* SPDX-License-Identifier: GPL-2.0 */
/* The cluster key as text, and the two files that keep it. No message holds any of that text. */
#ifndef TBVERBS_KEY_FILE_H
#define TBVERBS_KEY_FILE_H

#include <stdbool.h>

#include "tbv_netlink.h"

#define KEY_FILE "/etc/thunderbolt-ibverbs.key"
#define MAX_KEYS 2

struct key {
	unsigned char bytes[TBV_GENL_KEY_SIZE];
};

/* While the cluster changes its key, the old one comes first. */
struct keys {
	struct key key[MAX_KEYS];
	int count;
	bool required;
};

struct keys_text {
	char text[MAX_KEYS * (2 * TBV_GENL_KEY_SIZE + 1) + sizeof("optional\n")];
};

struct keys_text keys_as_text(const struct keys *keys);

/* These exit on a fault and name it. Without a key file, there are no keys. */
struct keys keys_from_file(void);
struct keys keys_from_input(void);

/* Replaces the key file in one step, or with no keys removes it. Exits on a fault. */
void save_keys(const struct keys *keys);

/* Has the module admit nobody between its load and the key's. False, with a warning, on a fault. */
bool require_key_at_boot(bool required);

#endif
