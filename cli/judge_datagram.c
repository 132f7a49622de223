// SPDX-License-Identifier: GPL-2.0
/* UD messages that were dropped. No completion says so, and their program may wait for ever. */
#include "fields.h"
#include "judge.h"

/* A replug costs the connection manager a few, which it sends again. */
#define NOTABLE_DROPS 100

struct drop {
	const char *counter;
	enum severity while_rising;
	const char *reason;
	const char *fix;
};

static const struct drop peer_drops[] = {
	{ "ud_tx_dropped", WARNING, "the link was down or had stalled",
	  "Bring the link back, and restart a program that waits for them." },
	{ "ud_rx_dropped", WARNING, "they were cut off or found no memory",
	  "Free some memory, and restart a program that waits for them." },
	{ NULL },
};

static const struct drop device_drops[] = {
	{ "ud_no_peer", WARNING, "no connected host has their destination address",
	  "Check the cable and the address, and restart the program that sends them." },
	{ "ud_no_receive", NOTE, "the program that they came for had posted no receive",
	  "That program must post more receives, or its sender must slow down." },
	{ NULL },
};

/* Drops that have ended say nothing against the link as it is now. */
static void judge_drops(struct json_object *findings, const struct drop *drop,
			struct json_object *before, struct json_object *after)
{
	for (; drop->counter; drop++) {
		long long total = number(after, drop->counter);
		bool rising = total > number(before, drop->counter);
		struct json_object *finding;

		if (total < NOTABLE_DROPS)
			continue;
		finding = add_finding(findings, rising ? drop->while_rising : NOTE, "ud-dropped",
				      "This host has dropped %lld UD messages%s%s because %s. %s",
				      total, member(after, "name") ? " on the link to " : "",
				      text(after, "name"), drop->reason,
				      rising ? "It is still dropping them." : "That has stopped.");
		set_fix(finding, "%s", drop->fix);
	}
}

void judge_datagrams(struct json_object *findings, struct json_object *before,
		     struct json_object *after)
{
	struct json_object *peers = member(after, "peers");

	for (size_t i = 0; i < length(peers); i++)
		judge_drops(findings, peer_drops, item(member(before, "peers"), i), item(peers, i));
	judge_drops(findings, device_drops, member(before, "device"), member(after, "device"));
}
