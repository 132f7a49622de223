// SPDX-License-Identifier: GPL-2.0
/* Runs the workload that the arguments name. */
#include <limits.h>
#include <stdio.h>

#include "workloads.h"

static __noreturn void refuse_arguments(void)
{
	fputs("usage: workloads bulk|contended QPS BYTES MESSAGES MIB SAMPLES\n"
	      "       workloads small BURST ROUNDS\n",
	      stderr);
	exit(EXIT_FAILURE);
}

static u32 positive(const char *text)
{
	char *rest;
	long value = strtol(text, &rest, 10);

	if (*rest || value < 1 || value > INT_MAX)
		refuse_arguments();
	return value;
}

static void run_writes(void (*run)(const struct writes *), char **arguments)
{
	struct writes writes = {
		.qps = positive(arguments[0]),
		.length = positive(arguments[1]),
		.messages = positive(arguments[2]),
		.size = (size_t)positive(arguments[3]) * MIB,
		.samples = positive(arguments[4]),
	};

	check(writes.length <= writes.size);
	run(&writes);
}

int main(int count, char **arguments)
{
	if (count == 7 && !strcmp(arguments[1], "bulk"))
		run_writes(run_bulk, arguments + 2);
	else if (count == 7 && !strcmp(arguments[1], "contended"))
		run_writes(run_contended, arguments + 2);
	else if (count == 4 && !strcmp(arguments[1], "small"))
		run_small(positive(arguments[2]), positive(arguments[3]));
	else
		refuse_arguments();
	return EXIT_SUCCESS;
}
