// SPDX-License-Identifier: GPL-2.0
#include "sequence.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static unsigned int current_seed;
static char record[MIB];
static size_t recorded;

void sequence_start(unsigned int seed)
{
	current_seed = seed;
	recorded = 0;
	srandom(seed);
}

void note(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	recorded += vsnprintf(record + recorded, sizeof(record) - recorded, format, arguments);
	va_end(arguments);
	if (recorded + 1 >= sizeof(record))
		abort();
	record[recorded++] = '\n';
}

void report_failure(const char *message)
{
	printf("%.*sFAILED seed %u: %s\n", (int)recorded, record, current_seed, message);
	exit(1);
}

unsigned int below(unsigned int limit)
{
	return random() % limit;
}

bool one_in(unsigned int times)
{
	return !below(times);
}

unsigned int most_of(unsigned int bits, unsigned int times)
{
	for (unsigned int bit = 1; bit; bit <<= 1)
		if (bits & bit && one_in(times))
			bits &= ~bit;
	return bits;
}
