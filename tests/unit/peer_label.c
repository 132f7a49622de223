// SPDX-License-Identifier: GPL-2.0
/* Which of the names that a peer may claim it can go by. */
#include <stdio.h>

#include "nss/name.h"

#define TEN "abcdefghij"
#define LONGEST TEN TEN TEN TEN TEN TEN "klm"

static const struct {
	const char *claimed;
	const char *label;
} cases[] = {
	{ "b", "b" },
	{ "Node-2.example.org", "node-2" },
	{ "3090box", "3090box" },
	{ "0xygen", "0xygen" },
	{ "mine2", "mine2" },
	{ LONGEST, LONGEST },
	{ LONGEST "n" },
	{ "" },
	{ ".b" },
	{ "MINE" },
	{ "mine.elsewhere.org" },
	{ "LocalHost" },
	{ "localhost.localdomain" },
	{ "ip6-loopback" },
	{ "wpad" },
	{ "_gateway" },
	{ "(loopback)" },
	{ "-oProxyCommand" },
	{ "b-" },
	{ "b#c" },
	{ "b c" },
	{ "b?" },
	{ "10.0.0.1" },
	{ "2130706433" },
	{ "0X7f000001" },
};

int main(void)
{
	int failures = 0;

	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		char label[HOST_LABEL_SIZE];
		bool usable = peer_label(cases[i].claimed, "Mine.example.org", label);

		if (usable != !!cases[i].label || (usable && strcmp(label, cases[i].label))) {
			fprintf(stderr, "'%s' was misjudged\n", cases[i].claimed);
			failures++;
		}
	}
	return !!failures;
}
