// SPDX-License-Identifier: GPL-2.0
#include "options.h"

#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "support/check.h"
#include "support/rdma.h"

struct options options = {
	.sizes = { 4096 },
	.size_count = 1,
	.sges = 1,
	.rnr_retry = RETRY_FOR_EVER,
	.port = 18515,
	.timeout = 30,
};

static const struct flag {
	const char *name;
	const char *argument;
	long *value;
	const char *help;
} flags[] = {
	{ "sizes", "N,N", NULL, "message sizes, taken in turn; K, M and G work (4096)" },
	{ "count", "N", &options.count, "messages to send (one of each size)" },
	{ "seconds", "N", &options.seconds, "send for this long; SIGTERM ends a client early" },
	{ "uc", NULL, &options.uc, "use UC, not RC" },
	{ "stream", NULL, &options.stream, "send one way, with no answer to each message" },
	{ "depth", "N", &options.depth, "messages in flight in a stream (4)" },
	{ "sges", "N", &options.sges, "pieces in each scatter list (1)" },
	{ "inline", NULL, &options.use_inline, "send inline whatever fits" },
	{ "imm", NULL, &options.immediate, "send immediate data" },
	{ "events", NULL, &options.events, "sleep on a completion channel, and do not spin" },
	{ "unsignalled", NULL, &options.unsignalled, "ask for no send completions; one slot" },
	{ "pace", "US", &options.pace_us, "the client rests this long before each message" },
	{ "late", "MS", &options.late_ms, "the server posts its first receive this late" },
	{ "no-recv", NULL, &options.no_receive, "the server never posts a receive" },
	{ "rnr-retry", "N", &options.rnr_retry, "RC's rnr_retry (7: for ever)" },
	{ "spoil", "N", &options.spoil, "damage the Nth message, to prove the comparison" },
	{ "port", "N", &options.port, "the TCP port for set-up (18515)" },
	{ "timeout", "S", &options.timeout, "give up after this long with no progress (30)" },
};

static _Noreturn void refuse_options(void)
{
	fputs("usage: tbv-traffic [OPTION]... [SERVER]\nGive both ends the same options.\n",
	      stderr);
	for (const struct flag *flag = flags; flag < flags + COUNT_OF(flags); flag++)
		fprintf(stderr, "  --%-11s %-3s  %s\n", flag->name, flag->argument ?: "",
			flag->help);
	fputs("Exit status: 0 ok, 1 set-up failed, 2 error completion, 3 corrupt, 4 stalled\n",
	      stderr);
	exit(1);
}

static long parse_number(const char *text)
{
	static const char units[] = "KMG";
	char *end;
	long value = strtol(text, &end, 10);
	const char *unit = *end ? strchr(units, *end) : NULL;

	if (end == text || value < 0 || value > INT_MAX || end[unit ? 1 : 0])
		fail("%s is not a number", text);
	return unit ? value << 10 * (unit - units + 1) : value;
}

static void parse_sizes(char *text)
{
	for (options.size_count = 0; text; options.size_count++) {
		if (options.size_count == MAX_SIZES)
			fail("there are more than %d sizes", MAX_SIZES);
		options.sizes[options.size_count] = parse_number(strsep(&text, ","));
	}
}

static void settle(void)
{
	if (options.sges < 1 || options.sges > MAX_SGES)
		fail("--sges runs from 1 to %d", MAX_SGES);
	if (options.stream && options.unsignalled)
		fail("--unsignalled needs answers to know when a buffer is free");
	if (!options.count)
		options.count = options.seconds ? LONG_MAX : (long)options.size_count;
	options.depth = options.stream ? options.depth ?: 4 : 1;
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
			parse_sizes(optarg);
	}
	if (argc - optind > 1)
		refuse_options();
	options.server = argv[optind];
	settle();
}
