/* SPDX-License-Identifier: GPL-2.0 */
/* The command line. */
#ifndef OPTIONS_H
#define OPTIONS_H

#define MAX_RANKS 3

struct options {
	char **hosts;
	const char *device;
	long ranks, rank, gid_index, tcp;
	long size, rounds, warm_up, pause_us;
	long sleep, ping_pong, spoil;
	long port, timeout;
};

extern struct options options;

void options_parse(int argc, char **argv);

#define for_each_other(other)                               \
	for (int other = 0; other < options.ranks; other++) \
		if (other != options.rank)

#endif
