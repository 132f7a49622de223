// SPDX-License-Identifier: GPL-2.0
#include "flags.h"

#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "check.h"

#define MAX_FLAGS 32

long parse_number(const char *text)
{
	static const char units[] = "KMG";
	char *end;
	long value = strtol(text, &end, 10);
	const char *unit = *end ? strchr(units, *end) : NULL;

	if (end == text || value < 0 || value > INT_MAX || end[unit ? 1 : 0])
		fail("%s is not a number", text);
	return unit ? value << 10 * (unit - units + 1) : value;
}

int parse_flags(const struct usage *usage, int argc, char **argv)
{
	const struct flag *flags = usage->flags;
	struct option known[MAX_FLAGS + 1] = {};
	int found, index;

	CHECK(usage->flag_count <= MAX_FLAGS);
	for (size_t i = 0; i < usage->flag_count; i++)
		known[i] = (struct option){ flags[i].name, !!flags[i].argument, NULL, 0 };
	while ((found = getopt_long(argc, argv, "", known, &index)) != -1) {
		if (found)
			refuse_flags(usage);
		if (flags[index].value)
			*flags[index].value = flags[index].argument ? parse_number(optarg) : 1;
		else
			usage->take_text(optarg);
	}
	return optind;
}

void refuse_flags(const struct usage *usage)
{
	fputs(usage->before, stderr);
	for (size_t i = 0; i < usage->flag_count; i++)
		fprintf(stderr, "  --%-11s %-4s  %s\n", usage->flags[i].name,
			usage->flags[i].argument ?: "", usage->flags[i].help);
	fputs(usage->after, stderr);
	exit(1);
}
