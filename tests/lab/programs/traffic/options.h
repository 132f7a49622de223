/* SPDX-License-Identifier: GPL-2.0 */
#ifndef OPTIONS_H
#define OPTIONS_H

#include <stdbool.h>
#include <stddef.h>

#define MAX_SIZES 64
#define MAX_SGES 32

/* options.c explains each. */
struct options {
	const char *server; /* NULL on the server */
	size_t sizes[MAX_SIZES];
	size_t size_count;
	long count, seconds, depth, sges, pace_us, late_ms, rnr_retry, port, timeout, spoil;
	long uc, stream, use_inline, immediate, events, unsignalled, no_receive;
};

extern struct options options;

void options_parse(int argc, char **argv);

#endif
