// SPDX-License-Identifier: GPL-2.0
/* tbverbs: the command line. */
#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "commands.h"
#include "key_file.h"
#include "snapshot.h"
#include "words.h"

#define JSON_OPTION "  -j, --json           print JSON\n"
#define WATCH_OPTIONS                                                \
	"  -i, --interval SECS  watch: the time between lines (1)\n" \
	"  -c, --count N        watch: stop after N intervals\n"
#define HOSTS_OPTIONS "  -m, --mpi            hosts: print an MPI hostfile\n"
#define MAP_OPTIONS "  -d, --dot            map: print a graph for Graphviz\n"

struct command {
	const char *name;
	const char *operands;
	const char *summary;
	int min_operands;
	int max_operands;
	enum exit_status (*run)(const struct options *options);
	const char *help;
	const char *own_options;
};

static enum exit_status run_counters(UNUSED const struct options *options)
{
	struct json_object *snapshot = snapshot_take();

	print_json(snapshot);
	json_object_put(snapshot);
	return EXIT_FINE;
}

static const char status_help[] =
	"Shows the RDMA device, the GID index to give to programs, and each peer's link,\n"
	"route and addresses. A peer is a host at the other end of a cable, or one that other\n"
	"hosts relay to.\n\n" ABOUT_RAILS "\n" ABOUT_CABLE_NAMES;

static const char map_help[] =
	"Shows every host and cable that this host knows of, with each cable's speed. With FILE,\n"
	"it shows those of a saved `tbverbs counters`. To draw it:\n"
	"  tbverbs map --dot | dot -Tsvg >map.svg";

static const char key_help[] =
	"Keeps out hosts that lack the cluster's key. It needs root. ACTION is one of:\n"
	"  new [HOST...]     make a key, and require it here and on each HOST\n"
	"  add HOST...       give this host's key to each HOST\n"
	"  remove [HOST...]  do without a key, here and on each HOST\n"
	"  load              give the module the key in " KEY_FILE "\n"
	"HOST is NAME or USER@NAME, as for ssh. Name every other host: new and remove then work in\n"
	"two rounds, and break no connection. They run these steps on each HOST:\n"
	"  accept            admit the key on standard input too\n"
	"  set               require the key on standard input, and no other\n"
	"  optional          keep the key, but admit hosts that have none";

static const char doctor_help[] =
	"Checks this host, its cables, each peer and the map, and gives the cause and fix of each\n"
	"problem. Run it as the user who runs the RDMA programs. With FILE, it judges a saved\n"
	"`tbverbs doctor --json` instead.";

static const char ping_help[] =
	"Measures the round trip and the bandwidth, and compares every byte that comes back.\n"
	"Nothing need be started on the peer. PEER is a name or any address that `tbverbs status`\n"
	"shows. Without it, each peer that is up is measured in turn.";

static const char hosts_help[] =
	"Prints lines for /etc/hosts, or a hostfile for Open MPI and MPICH, with this host and\n"
	"each peer that is up. A name is not used if it is no valid host name, if two hosts claim\n"
	"it, or if it already stands for another address here.";

static const char watch_help[] =
	"Prints a line for each peer and interval, until it is interrupted.\n\n" ABOUT_COLUMNS;

static const char counters_help[] =
	"Prints every counter of the module, always as JSON. `tbverbs explain` reads the result.";

static const char explain_help[] =
	"Says where every frame went and what is stuck. Each FILE is a saved `tbverbs counters`,\n"
	"or - for standard input. Give one from each of any hosts, or two from each:\n"
	"from before and after a run. The relays' show which of them dropped what.\n"
	"\n" ABOUT_FRAMES;

static const struct command commands[] = {
	{ "status", "", "the device, its addresses and each peer", 0, 0, run_status, status_help,
	  "" },
	{ "map", "[FILE]", "the hosts, the cables and their speeds", 0, 1, run_map, map_help,
	  MAP_OPTIONS },
	{ "doctor", "[FILE]", "what is wrong, and how to fix it", 0, 1, run_doctor, doctor_help,
	  "" },
	{ "ping", "[PEER]", "latency, bandwidth and a data check", 0, 1, run_ping, ping_help, "" },
	{ "hosts", "", "a hosts file or an MPI hostfile", 0, 0, run_hosts, hosts_help,
	  HOSTS_OPTIONS },
	{ "watch", "", "throughput, round trip and loss, live", 0, 0, run_watch, watch_help,
	  WATCH_OPTIONS },
	{ "counters", "", "a snapshot of every counter, as JSON", 0, 0, run_counters, counters_help,
	  "" },
	{ "explain", "FILE...", "where every frame went, from snapshots", 1, 2 * MAX_HOSTS,
	  run_explain, explain_help, "" },
	{ "key", "ACTION", "make, spread or remove the cluster key", 1, INT_MAX, run_key, key_help,
	  "" },
	{ NULL },
};

static void print_help(void)
{
	puts("Usage: tbverbs [OPTION]... [COMMAND]\n"
	     "Shows and checks RDMA over Thunderbolt. Only key needs root.\n\nCommands:");
	for (const struct command *command = commands; command->name; command++)
		printf("  %-8s %-11s %s\n", command->name, command->operands, command->summary);
	puts("\nOptions:\n" JSON_OPTION WATCH_OPTIONS HOSTS_OPTIONS MAP_OPTIONS
	     "  -h, --help           print this\n"
	     "  -V, --version        print the version\n\n"
	     "The default command is status. `tbverbs COMMAND --help` says more about each.\n"
	     "Exit status: 0 all is well, 1 a problem was found, 2 the command could not run.");
}

static void print_help_of(const struct command *command)
{
	printf("Usage: tbverbs %s [OPTION]...%s%s\n%s\n\nOptions:\n" JSON_OPTION "%s",
	       command->name, *command->operands ? " " : "", command->operands, command->help,
	       command->own_options);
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
		{ "mpi", no_argument, NULL, 'm' },
		{ "dot", no_argument, NULL, 'd' },
		{ "help", no_argument, NULL, 'h' },
		{ "version", no_argument, NULL, 'V' },
		{ NULL },
	};
	int letter;

	while ((letter = getopt_long(argc, argv, "ji:c:mdhV", known, NULL)) != -1) {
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
		case 'm':
			options->mpi = true;
			break;
		case 'd':
			options->dot = true;
			break;
		case 'h':
			options->help = true;
			break;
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
	if (options.help) {
		if (optind < argc)
			print_help_of(command_named(argv[optind]));
		else
			print_help();
		finish(EXIT_FINE);
	}

	command = command_named(optind < argc ? argv[optind++] : "status");
	options.operands = argv + optind;
	options.operand_count = argc - optind;

	if (options.operand_count < command->min_operands ||
	    options.operand_count > command->max_operands)
		fail("usage: tbverbs %s %s", command->name, command->operands);
	if ((options.interval > 0 || options.count) && command->run != run_watch)
		fail("--interval and --count belong to watch");
	if (options.mpi && command->run != run_hosts)
		fail("--mpi belongs to hosts");
	if (options.dot && (command->run != run_map || options.json))
		fail("--dot belongs to map, without --json");
	finish(command->run(&options));
}
