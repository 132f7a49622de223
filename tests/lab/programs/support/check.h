/* SPDX-License-Identifier: GPL-2.0 */
/* Checks that end the program, and the clock. */
#ifndef CHECK_H
#define CHECK_H

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define KIB ((size_t)1024)
#define MIB (KIB * KIB)
#define GIB (KIB * MIB)
#define COUNT_OF(array) (sizeof(array) / sizeof(*(array)))

/* Each program says in its own way that it failed. The message is safe in a JSON string. */
_Noreturn void report_failure(const char *message);

_Noreturn void fail(const char *format, ...) __attribute__((format(printf, 1, 2)));
void check_true(bool holds, const char *text, const char *file, int line);
void check_equal(long long found, long long wanted, const char *text, const char *file, int line);

#define CHECK(condition) check_true(condition, #condition, __FILE__, __LINE__)
#define CHECK_EQUAL(found, wanted) check_equal(found, wanted, #found, __FILE__, __LINE__)

/* Seconds on the monotonic clock. */
double now(void);

#endif
