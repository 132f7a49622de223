/* SPDX-License-Identifier: GPL-2.0 */
/* A failed check aborts, so that libFuzzer keeps the input. */
#ifndef FUZZ_CHECK_H
#define FUZZ_CHECK_H

#include <linux/types.h>

__noreturn void check_failed(const char *claim, const char *file, int line);

#define check(claim) (likely(claim) ? (void)0 : check_failed(#claim, __FILE__, __LINE__))

#endif
