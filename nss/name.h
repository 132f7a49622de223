/* SPDX-License-Identifier: GPL-2.0 */
/* Which host name a peer may go by. Its name comes from the cable, so it can be anything. */
#ifndef TBV_NSS_NAME_H
#define TBV_NSS_NAME_H

#include <stdbool.h>
#include <string.h>

#define HOST_LABEL_SIZE 64

/* Not tolower(), which follows the program's locale. */
static inline bool first_label(const char *name, char label[HOST_LABEL_SIZE])
{
	size_t length = strcspn(name, ".");

	if (length >= HOST_LABEL_SIZE)
		return false;
	for (size_t i = 0; i < length; i++)
		label[i] = name[i] >= 'A' && name[i] <= 'Z' ? name[i] - 'A' + 'a' : name[i];
	label[length] = '\0';
	return true;
}

static inline bool made_of(const char *text, const char *characters)
{
	return !text[strspn(text, characters)];
}

/* inet_aton() takes a lone number for an address. */
static inline bool reads_as_address(const char *label)
{
	return made_of(label, "0123456789") ||
	       (!strncmp(label, "0x", 2) && made_of(label + 2, "0123456789abcdef"));
}

/* Programs look these up unasked, and trust the answer. */
static inline bool reserved_label(const char *label)
{
	static const char *const names[] = {
		"localhost", "localhost4", "localhost6", "broadcasthost", "wpad", "isatap",
	};

	for (size_t i = 0; i < sizeof(names) / sizeof(*names); i++) {
		if (!strcmp(label, names[i]))
			return true;
	}
	return !strncmp(label, "ip6-", 4);
}

/*
 * Gives the part of `claimed` before its first dot, in lower case, or false if no peer may go by
 * that. `own` is this host's name. The caller must also refuse a label that two peers have.
 */
static inline bool peer_label(const char *claimed, const char *own, char label[HOST_LABEL_SIZE])
{
	char own_label[HOST_LABEL_SIZE];

	if (!first_label(claimed, label) || !label[0])
		return false;
	if (!made_of(label, "abcdefghijklmnopqrstuvwxyz0123456789-") || label[0] == '-' ||
	    label[strlen(label) - 1] == '-')
		return false;
	if (reads_as_address(label) || reserved_label(label))
		return false;
	return !first_label(own, own_label) || strcmp(label, own_label) != 0;
}

#endif
