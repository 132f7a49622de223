// SPDX-License-Identifier: GPL-2.0
/* The trace, and what a failure prints. */
#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "world.h"

bool trace_enabled;
bool trace_shows_bytes;
const char *actor = "-";

static char replay[512];
static size_t replay_length;

void trace_line(const char *event, const char *format, ...)
{
	va_list arguments;

	printf("%14.3f us  %s  %-15s ", (double)(now - SECOND) / US, actor, event);
	va_start(arguments, format);
	vprintf(format, arguments);
	va_end(arguments);
	putchar('\n');
}

void trace_bytes(const char *event, const struct peer *peer, const void *bytes, u32 length)
{
	static char hex[2 * TBV_FRAME_SIZE + 1];

	if (!trace_shows_bytes)
		return;
	for (u32 i = 0; i < length; i++)
		sprintf(hex + 2 * i, "%02x", ((const u8 *)bytes)[i]);
	trace_line(event, "from=%s to=%s %s", peer->host->engine.name, peer->far->host->engine.name,
		   hex);
}

void report_label(const char *label)
{
	snprintf(replay, sizeof(replay), "%s failed. Replay it with: %s --trace %s\n", label,
		 program_invocation_name, label);
	replay_length = strlen(replay);
}

void fail(const char *format, ...)
{
	va_list arguments;

	fflush(stdout);
	fprintf(stderr, "at %.3f us on %s: ", (double)(now - SECOND) / US, actor);
	va_start(arguments, format);
	vfprintf(stderr, format, arguments);
	va_end(arguments);
	fprintf(stderr, "\n%s", replay);
	_exit(EXIT_FAILURE);
}

void check_same(u64 left, u64 right, const char *claim)
{
	check(left == right, "not so: %s (%llu and %llu)", claim, left, right);
}

static void crashed(int number)
{
	_exit(write(STDERR_FILENO, replay, replay_length) < 0 ? EXIT_FAILURE : 128 + number);
}

const char *__asan_default_options(void);
const char *__ubsan_default_options(void);

const char *__asan_default_options(void)
{
	return "abort_on_error=1:detect_leaks=0";
}

const char *__ubsan_default_options(void)
{
	return "abort_on_error=1:print_stacktrace=1";
}

void report_crashes(void)
{
	signal(SIGABRT, crashed);
	signal(SIGVTALRM, crashed);
#ifndef SANITIZED
	signal(SIGSEGV, crashed);
#endif
}
