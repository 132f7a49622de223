// SPDX-License-Identifier: GPL-2.0
#include "options.h"

#include "support/check.h"
#include "support/flags.h"
#include "support/rdma.h"

#define UNSET (-1)
#define USUAL_PAUSE_US 300

struct options options = {
	.device = "tbv0",
	.rank = UNSET,
	.gid_index = GID_INDEX,
	.size = 20000,
	.rounds = 1000,
	.warm_up = 20,
	.pause_us = UNSET,
	.port = 18515,
	.timeout = 30,
};

static const struct flag flags[] = {
	{ "rank", "N", &options.rank, "this host's place among the hosts, from 0" },
	{ "device", "NAME", NULL, "the RDMA device (tbv0)" },
	{ "gid-index", "N", &options.gid_index, "its GID (1)" },
	{ "tcp", NULL, &options.tcp, "use TCP, not RC" },
	{ "size", "N", &options.size, "bytes for each other rank in a round (20000)" },
	{ "rounds", "N", &options.rounds, "rounds to time (1000)" },
	{ "warm-up", "N", &options.warm_up, "rounds before those (20)" },
	{ "pause", "US", &options.pause_us, "between rounds (300, or 0 in a ping-pong)" },
	{ "sleep", NULL, &options.sleep, "sleep in pauses and for messages, and do not spin" },
	{ "ping-pong", NULL, &options.ping_pong, "rank 1 sends only when it has rank 0's message" },
	{ "spoil", "N", &options.spoil, "damage the Nth message, to prove the comparison" },
	{ "port", "N", &options.port,
	  "the TCP port on which all but the last rank listen (18515)" },
	{ "timeout", "S", &options.timeout, "give up if set-up or a round takes this long (30)" },
};

static void take_device(char *name)
{
	options.device = name;
}

static const struct usage usage = {
	.before = "usage: tbv-exchange --rank N [OPTION]... HOST HOST [HOST]\n"
		  "Start the ranks in any order, with the same hosts, sizes and counts.\n",
	.after = "",
	.flags = flags,
	.flag_count = COUNT_OF(flags),
	.take_text = take_device,
};

static void settle(void)
{
	if (options.rank == UNSET || options.rank >= options.ranks)
		fail("--rank runs from 0 to %ld", options.ranks - 1);
	if (options.ping_pong && options.ranks != 2)
		fail("a ping-pong has two ranks");
	if (!options.size || !options.rounds)
		fail("--size and --rounds are at least 1");
	if (options.pause_us == UNSET)
		options.pause_us = options.ping_pong ? 0 : USUAL_PAUSE_US;
}

void options_parse(int argc, char **argv)
{
	int first = parse_flags(&usage, argc, argv);

	options.hosts = argv + first;
	options.ranks = argc - first;
	if (options.ranks < 2 || options.ranks > MAX_RANKS)
		refuse_flags(&usage);
	settle();
}
