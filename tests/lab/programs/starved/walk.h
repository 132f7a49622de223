/* SPDX-License-Identifier: GPL-2.0 */
/* Runs a scenario again and again, and fails a later allocation of the kernel each time. */
#ifndef WALK_H
#define WALK_H

#include "support/check.h"

/* In a lasting shortage, every allocation fails from the chosen one on, until a verb gives up. */
enum shortage {
	BRIEF,
	LASTING
};

/* Prints how many allocations failed, and each verb that reported it. */
void walk(const char *name, void (*scenario)(void), enum shortage shortage);

/* A scenario calls both once. The second says whether an allocation failed. */
void shortage_begin(void);
bool shortage_end(void);

/* Checks the error of a verb that failed, and ends the shortage so that the verb can be retried. */
void check_refusal(const char *verb, int error);

/* For verbs that return an object, and those that return an error. */
#define MAKE(object, verb, ...)                         \
	do {                                            \
		errno = 0;                              \
		while (!((object) = verb(__VA_ARGS__))) \
			check_refusal(#verb, errno);    \
	} while (0)
#define CALL(verb, ...)                              \
	do {                                         \
		int error;                           \
		while ((error = verb(__VA_ARGS__)))  \
			check_refusal(#verb, error); \
	} while (0)

#endif
