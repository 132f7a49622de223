/* SPDX-License-Identifier: GPL-2.0 */
/* One seed's sequence of calls: its random choices, and the record that a failure prints. */
#ifndef SEQUENCE_H
#define SEQUENCE_H

#include "support/check.h"

void sequence_start(unsigned int seed);
void note(const char *format, ...) __attribute__((format(printf, 1, 2)));

unsigned int below(unsigned int limit);
bool one_in(unsigned int times);
/* Each of these bits, but for one time in so many. */
unsigned int most_of(unsigned int bits, unsigned int times);

#define ONE_OF(...)                                    \
	({                                             \
		const int choices[] = { __VA_ARGS__ }; \
		choices[below(COUNT_OF(choices))];     \
	})

#endif
