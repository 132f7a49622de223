// SPDX-License-Identifier: GPL-2.0
/* The simulator's command line. docs/simulator.md describes it. */
#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>

#include "program.h"
#include "scenario.h"

#define EXIT_USAGE 2
#define HANG_SECONDS 600 /* of CPU time, for one run */
#define PROGRESS_EVERY 100000

static const char usage[] =
	"Usage: sim [--trace | --bytes] --seed N [--count N] [--mesh] [--sabotage]\n"
	"       sim [--trace | --bytes] --scenario NAME\n"
	"       sim --list\n";

static u64 number(const char *text)
{
	char *rest;
	u64 value;

	errno = 0;
	value = strtoull(text, &rest, 10);
	if (!isdigit((unsigned char)*text) || *rest || errno) {
		fprintf(stderr, "sim: '%s' is not an unsigned integer\n", text);
		exit(EXIT_USAGE);
	}
	return value;
}

static void watch_for_hang(void)
{
	setitimer(ITIMER_VIRTUAL, &(struct itimerval){ .it_value.tv_sec = HANG_SECONDS }, NULL);
}

static void run_seeds(u64 first, u64 count, bool mesh, bool sabotage)
{
	u64 frames = 0, requests = 0, done;

	for (done = 0; done < count; done++) {
		if (done && done % PROGRESS_EVERY == 0)
			fprintf(stderr, "%llu seeds so far\n", done);
		watch_for_hang();
		run_seed(first + done, mesh, sabotage);
		frames += world.frames;
		requests += world.request_count;
	}
	printf("%llu seeds passed, with %llu requests in %llu frames\n", done, requests, frames);
}

int main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "seed", required_argument, NULL, 's' },
		{ "count", required_argument, NULL, 'c' },
		{ "scenario", required_argument, NULL, 'n' },
		{ "mesh", no_argument, NULL, 'm' },
		{ "sabotage", no_argument, NULL, 'b' },
		{ "trace", no_argument, NULL, 't' },
		{ "bytes", no_argument, NULL, 'x' },
		{ "list", no_argument, NULL, 'l' },
		{},
	};
	const char *scenario = NULL, *seed = NULL;
	bool mesh = false, sabotage = false;
	u64 count = 1;
	int option;

	while ((option = getopt_long(argc, argv, "", options, NULL)) != -1) {
		switch (option) {
		case 's':
			seed = optarg;
			break;
		case 'c':
			count = number(optarg);
			break;
		case 'n':
			scenario = optarg;
			break;
		case 'm':
			mesh = true;
			break;
		case 'b':
			sabotage = true;
			break;
		case 'x':
			trace_shows_bytes = true;
			fallthrough;
		case 't':
			trace_enabled = true;
			setlinebuf(stdout);
			break;
		case 'l':
			list_scenarios();
			return EXIT_SUCCESS;
		default:
			fputs(usage, stderr);
			return EXIT_USAGE;
		}
	}
	if (optind < argc || !scenario == !seed) {
		fputs(usage, stderr);
		return EXIT_USAGE;
	}
	report_crashes();
	watch_for_hang();
	if (seed) {
		run_seeds(number(seed), count, mesh, sabotage);
	} else if (!run_scenario(scenario)) {
		fprintf(stderr, "sim: no scenario is called '%s'; --list names them\n", scenario);
		return EXIT_USAGE;
	}
	return EXIT_SUCCESS;
}
