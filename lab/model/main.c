// SPDX-License-Identifier: GPL-2.0
/* tbmodel: USB4 host routers and the cables between them, for QEMU guests. */
#include <err.h>
#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cable.h"
#include "command.h"

#define KINDS "amd|intel|intel-2port"
#define USAGE "usage: tbmodel --dir DIR [--controller " KINDS "] --cable a-b [--cable a-b/2]..."
#define MAX_CABLES 16

struct options {
	const char *dir;
	const struct controller_kind *kind;
	const char *cables[MAX_CABLES];
	unsigned int cable_count;
};

static void parse_options(struct options *options, int argc, char **argv)
{
	static const struct option known[] = {
		{ "dir", required_argument, NULL, 'd' },
		{ "controller", required_argument, NULL, 'k' },
		{ "cable", required_argument, NULL, 'c' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	int option;

	while ((option = getopt_long(argc, argv, "h", known, NULL)) != -1) {
		switch (option) {
		case 'd':
			options->dir = optarg;
			break;
		case 'k':
			options->kind = controller_find_kind(optarg);
			if (!options->kind)
				errx(2, "the controller is one of " KINDS ", not %s", optarg);
			break;
		case 'c':
			if (options->cable_count == MAX_CABLES)
				errx(2, "at most %d cables", MAX_CABLES);
			options->cables[options->cable_count++] = optarg;
			break;
		case 'h':
			puts(USAGE);
			exit(0);
		default:
			errx(2, USAGE);
		}
	}
	if (optind < argc || !options->dir || !options->cable_count)
		errx(2, USAGE);
}

static struct cable *create_cables(const struct options *options)
{
	struct cable *cables = NULL;
	struct cable **last = &cables;

	for (unsigned int i = 0; i < options->cable_count; i++) {
		if (cable_find(cables, options->cables[i]))
			errx(2, "cable %s is named twice", options->cables[i]);
		*last = cable_create(options->cables[i], options->kind, options->dir);
		last = &(*last)->next;
	}
	return cables;
}

int main(int argc, char **argv)
{
	struct options options = { .kind = controller_find_kind("amd") };
	struct cable *cables;

	parse_options(&options, argc, argv);
	signal(SIGPIPE, SIG_IGN);
	loop_init();
	cables = create_cables(&options);
	command_listen(options.dir, cables);
	puts("ready");
	fflush(stdout);
	for (;;) {
		loop_wait();
		controller_run_all();
	}
}
