/* SPDX-License-Identifier: GPL-2.0 */
/* A program's long options, from a table. */
#ifndef FLAGS_H
#define FLAGS_H

#include <stddef.h>

struct flag {
	const char *name;
	const char *argument; /* NULL for a switch, which sets the value to 1 */
	long *value; /* NULL if the argument is text */
	const char *help;
};

struct usage {
	const char *before; /* the list of flags */
	const char *after;
	const struct flag *flags;
	size_t flag_count;
	void (*take_text)(char *argument);
};

/* K, M and G multiply by powers of 1024. */
long parse_number(const char *text);

/* Returns the index of the first word that is no option. */
int parse_flags(const struct usage *usage, int argc, char **argv);

_Noreturn void refuse_flags(const struct usage *usage);

#endif
