// SPDX-License-Identifier: GPL-2.0
#include "result.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "support/check.h"

struct result result;

void result_start(void)
{
	result.started = now();
	result.last_progress = result.started;
	fputs("connected\n", stderr);
}

void result_progress(void)
{
	double time = now();

	if (time - result.last_progress > result.longest_gap)
		result.longest_gap = time - result.last_progress;
	result.last_progress = time;
}

void result_finish(enum outcome outcome, const char *detail)
{
	static const char *const names[] = { "ok", "failed", "error", "corrupt", "stalled" };
	double time = result.started ? now() : 0;

	printf("{\"result\": \"%s\", \"status\": \"%s\", \"event\": \"%s\", \"detail\": \"%s\", ",
	       names[outcome], result.status ?: "", result.event ?: "", detail);
	printf("\"sent\": %" PRIu64 ", \"received\": %" PRIu64 ", ", result.sent, result.received);
	printf("\"bytes_sent\": %" PRIu64 ", \"bytes_received\": %" PRIu64 ", ", result.bytes_sent,
	       result.bytes_received);
	printf("\"seconds\": %.6f, \"silent_for\": %.6f, \"longest_gap\": %.6f}\n",
	       time - result.started, time - result.last_progress, result.longest_gap);
	exit(outcome);
}

void report_failure(const char *message)
{
	result_finish(OUTCOME_FAILED, message);
}
