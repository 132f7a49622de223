// SPDX-License-Identifier: GPL-2.0
#include "check.h"

#include <stdarg.h>
#include <stdio.h>
#include <time.h>

void fail(const char *format, ...)
{
	char message[400];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	for (char *c = message; *c; c++)
		if (*c == '"' || *c == '\\' || *c < ' ')
			*c = '\'';
	report_failure(message);
}

void check_true(bool holds, const char *text, const char *file, int line)
{
	if (!holds)
		fail("%s:%d: %s is false (last error: %m)", file, line, text);
}

void check_equal(long long found, long long wanted, const char *text, const char *file, int line)
{
	if (found != wanted)
		fail("%s:%d: %s is %lld, not %lld", file, line, text, found, wanted);
}

double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}
