// SPDX-License-Identifier: GPL-2.0
#include <linux/tracepoint.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "check.h"

bool trace_enabled;

void trace_line(const char *event, const char *format, ...)
{
	va_list arguments;

	fprintf(stderr, "%s ", event);
	va_start(arguments, format);
	vfprintf(stderr, format, arguments);
	va_end(arguments);
	fputc('\n', stderr);
}

void check_failed(const char *claim, const char *file, int line)
{
	fprintf(stderr, "%s:%d: not so: %s\n", file, line, claim);
	abort();
}
