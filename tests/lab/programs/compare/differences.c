// SPDX-License-Identifier: GPL-2.0
#include "differences.h"

#include <stdio.h>

#include "support/check.h"

#define DIFFERENCE_NAME(symbol, name) name,

static const char *const names[] = { DIFFERENCES(DIFFERENCE_NAME) };
static bool forbidden[DIFFERENCE_COUNT], met[DIFFERENCE_COUNT];

bool accepted(enum difference difference)
{
	met[difference] = true;
	return !forbidden[difference];
}

void forbid_difference(const char *name)
{
	for (int i = 0; i < DIFFERENCE_COUNT; i++) {
		if (!strcmp(names[i], name)) {
			forbidden[i] = true;
			return;
		}
	}
	fail("no difference is called %s", name);
}

void print_differences(void)
{
	for (int i = 0; i < DIFFERENCE_COUNT; i++)
		printf("difference %s %s\n", names[i], met[i] ? "met" : "unmet");
}
