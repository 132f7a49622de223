/* SPDX-License-Identifier: GPL-2.0 */
/* Messages, colour and units. */
#ifndef TBVERBS_OUTPUT_H
#define TBVERBS_OUTPUT_H

#include <json.h>
#include <stdbool.h>

#define PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define UNUSED __attribute__((unused))

enum exit_status {
	EXIT_FINE,
	EXIT_PROBLEM, /* with the link or the host */
	EXIT_TROUBLE, /* the command could not do its job */
};

enum colour {
	PLAIN,
	BOLD,
	RED,
	YELLOW,
	GREEN
};

/* Short text that is returned by value, to be used as `.text` among printf's arguments. */
struct phrase {
	char text[96];
};

/* Prints the message and exits with EXIT_TROUBLE. */
_Noreturn void fail(const char *format, ...) PRINTF(1, 2);

/* The escape sequence, or nothing unless the output is a terminal that wants colour. */
const char *colour(enum colour which);

void print_json(struct json_object *object);
void print_json_line(struct json_object *object);

struct phrase bit_rate(double bits_per_second);
struct phrase duration(double ns);

/* "1 frame", "2 frames" */
struct phrase counted(long long count, const char *noun);

#endif
