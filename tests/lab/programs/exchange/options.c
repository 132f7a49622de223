// SPDX-License-Identifier: GPL-2.0
#include "options.h"

#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "support/check.h"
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

static const struct flag {
	const char *name;
	const char *argument;
	long *value;
	const char *help;
} flags[] = {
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

static _Noreturn void refuse_options(void)
{
	fputs("usage: tbv-exchange --rank N [OPTION]... HOST HOST [HOST]\n"
	      "Start the ranks in any order, with the same hosts, sizes and counts.\n",
	      stderr);
	for (const struct flag *flag = flags; flag < flags + COUNT_OF(flags); flag++)
		fprintf(stderr, "  --%-9s %-4s  %s\n", flag->name, flag->argument ?: "",
			flag->help);
	exit(1);
}

static long parse_number(const char *text)
{
	char *end;
	long value = strtol(text, &end, 10);

	if (end == text || *end || value < 0 || value > INT_MAX)
		fail("%s is not a number", text);
	return value;
}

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
	struct option known[COUNT_OF(flags) + 1] = {};
	int found, index;

	for (size_t i = 0; i < COUNT_OF(flags); i++)
		known[i] = (struct option){ flags[i].name, !!flags[i].argument, NULL, 0 };
	while ((found = getopt_long(argc, argv, "", known, &index)) != -1) {
		if (found)
			refuse_options();
		if (flags[index].value)
			*flags[index].value = flags[index].argument ? parse_number(optarg) : 1;
		else
			options.device = optarg;
	}
	options.hosts = argv + optind;
	options.ranks = argc - optind;
	if (options.ranks < 2 || options.ranks > MAX_RANKS)
		refuse_options();
	settle();
}
