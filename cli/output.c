// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "output.h"

void fail(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vwarnx(format, arguments);
	va_end(arguments);
	exit(EXIT_TROUBLE);
}

const char *colour(enum colour which)
{
	static const char *const sequences[] = {
		[PLAIN] = "\033[0m",	 [BOLD] = "\033[1m",   [RED] = "\033[1;31m",
		[YELLOW] = "\033[1;33m", [GREEN] = "\033[32m",
	};
	const char *refusal = getenv("NO_COLOR");
	const char *terminal = getenv("TERM");

	if (!isatty(STDOUT_FILENO) || (refusal && *refusal) ||
	    (terminal && !strcmp(terminal, "dumb")))
		return "";
	return sequences[which];
}

static void print_with(struct json_object *object, int flags)
{
	const char *text =
		json_object_to_json_string_ext(object, flags | JSON_C_TO_STRING_NOSLASHESCAPE);

	if (!text)
		fail("out of memory");
	puts(text);
}

void print_json(struct json_object *object)
{
	print_with(object, JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED);
}

void print_json_line(struct json_object *object)
{
	print_with(object, JSON_C_TO_STRING_PLAIN);
}

static struct phrase scaled(double value, const char *const *units)
{
	struct phrase phrase;

	for (; value >= 999.5 && units[1]; units++)
		value /= 1000;
	snprintf(phrase.text, sizeof(phrase.text), value < 999.5 ? "%.3g %s" : "%.0f %s", value,
		 *units);
	return phrase;
}

struct phrase bit_rate(double bits_per_second)
{
	static const char *const units[] = { "bit/s", "kbit/s", "Mbit/s", "Gbit/s", NULL };

	return scaled(bits_per_second, units);
}

struct phrase duration(double ns)
{
	static const char *const units[] = { "ns", "us", "ms", "s", NULL };

	return scaled(ns, units);
}

struct phrase counted(long long count, const char *noun)
{
	struct phrase phrase;

	snprintf(phrase.text, sizeof(phrase.text), "%lld %s%s", count, noun, count == 1 ? "" : "s");
	return phrase;
}
