// SPDX-License-Identifier: GPL-2.0
#include "options.h"

#include <limits.h>

#include "support/check.h"
#include "support/flags.h"
#include "support/rdma.h"

struct options options = {
	.sizes = { 4096 },
	.size_count = 1,
	.sges = 1,
	.rnr_retry = RETRY_FOR_EVER,
	.port = 18515,
	.timeout = 30,
};

static const struct flag flags[] = {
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

static const struct usage usage = {
	.before = "usage: tbv-traffic [OPTION]... [SERVER]\nGive both ends the same options.\n",
	.after = "Exit status: 0 ok, 1 set-up failed, 2 error completion, 3 corrupt, 4 stalled\n",
	.flags = flags,
	.flag_count = COUNT_OF(flags),
	.take_text = parse_sizes,
};

void options_parse(int argc, char **argv)
{
	int first = parse_flags(&usage, argc, argv);

	if (argc - first > 1)
		refuse_flags(&usage);
	options.server = argv[first];
	settle();
}
