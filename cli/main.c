// SPDX-License-Identifier: GPL-2.0
/* tbverbs: the command line. */
#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "commands.h"
#include "snapshot.h"

struct command {
	const char *name;
	const char *operands;
	const char *summary;
	int min_operands;
	int max_operands;
	enum exit_status (*run)(const struct options *options);
};

static enum exit_status run_counters(UNUSED const struct options *options)
{
	struct json_object *snapshot = snapshot_take();

	print_json(snapshot);
	json_object_put(snapshot);
	return EXIT_FINE;
}

static const struct command commands[] = {
	{ "status", "", "the device, its addresses and each peer", 0, 0, run_status },
	{ "doctor", "[FILE]", "what is wrong, and how to fix it", 0, 1, run_doctor },
	{ "ping", "[PEER]", "latency, bandwidth and a data check", 0, 1, run_ping },
	{ "watch", "", "throughput, round trip and loss, live", 0, 0, run_watch },
	{ "counters", "", "a snapshot of every counter, as JSON", 0, 0, run_counters },
	{ "explain", "FILE...", "where every frame went, from snapshots", 1, 4, run_explain },
	{ NULL },
};

static void print_help(void)
{
	puts("Usage: tbverbs [OPTION]... [COMMAND]\n"
	     "Shows and checks RDMA over Thunderbolt. No command needs root.\n\nCommands:");
	for (const struct command *command = commands; command->name; command++)
		printf("  %-8s %-11s %s\n", command->name, command->operands, command->summary);
	puts("\nOptions:\n"
	     "  -j, --json           print JSON\n"
	     "  -i, --interval SECS  watch: the time between lines (1)\n"
	     "  -c, --count N        watch: stop after N intervals\n"
	     "  -h, --help           print this\n"
	     "  -V, --version        print the version\n\n"
	     "The default command is status. explain takes snapshots from both ends of a link, from\n"
	     "one end before and after, or all four. doctor FILE reads a saved `doctor --json`.\n"
	     "Exit status: 0 all is well, 1 a problem was found, 2 the command could not run.");
}

static double parse_interval(const char *word)
{
	char *end;
	double seconds = strtod(word, &end);

	if (*end || !(seconds >= 0.01 && seconds <= 86400))
		fail("--interval takes 0.01 to 86400 seconds, not '%s'", word);
	return seconds;
}

static long parse_count(const char *word)
{
	char *end;
	long count = strtol(word, &end, 10);

	if (*end || count < 1)
		fail("--count takes a whole number from 1, not '%s'", word);
	return count;
}

static _Noreturn void finish(enum exit_status status)
{
	if (fflush(stdout) || ferror(stdout))
		fail("cannot write the output: %s", strerror(errno));
	exit(status);
}

static void parse_options(struct options *options, int argc, char **argv)
{
	static const struct option known[] = {
		{ "json", no_argument, NULL, 'j' },
		{ "interval", required_argument, NULL, 'i' },
		{ "count", required_argument, NULL, 'c' },
		{ "help", no_argument, NULL, 'h' },
		{ "version", no_argument, NULL, 'V' },
		{ NULL },
	};
	int letter;

	while ((letter = getopt_long(argc, argv, "ji:c:hV", known, NULL)) != -1) {
		switch (letter) {
		case 'j':
			options->json = true;
			break;
		case 'i':
			options->interval = parse_interval(optarg);
			break;
		case 'c':
			options->count = parse_count(optarg);
			break;
		case 'h':
			print_help();
			finish(EXIT_FINE);
		case 'V':
			puts("tbverbs " VERSION);
			finish(EXIT_FINE);
		default:
			fail("`tbverbs --help` lists the options");
		}
	}
}

static const struct command *command_named(const char *name)
{
	for (const struct command *command = commands; command->name; command++)
		if (!strcmp(command->name, name))
			return command;
	fail("there is no command '%s'; `tbverbs --help` lists them", name);
}

int main(int argc, char **argv)
{
	struct options options = { 0 };
	const struct command *command;

	parse_options(&options, argc, argv);
	command = command_named(optind < argc ? argv[optind++] : "status");
	options.operands = argv + optind;
	options.operand_count = argc - optind;

	if (options.operand_count < command->min_operands ||
	    options.operand_count > command->max_operands)
		fail("usage: tbverbs %s %s", command->name, command->operands);
	if ((options.interval > 0 || options.count) && command->run != run_watch)
		fail("--interval and --count belong to watch");
	finish(command->run(&options));
}
