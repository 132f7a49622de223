/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A case is one function that runs in two fresh processes at once: the requester and the responder.
 * Its name is its file's name, a dot and its own, such as access.wrong_key/rc.
 */
#ifndef CASE_H
#define CASE_H

#include "expect.h"
#include "side.h"
#include "support/check.h"
#include "support/pattern.h"

enum case_flags {
	RC = 1 << IBV_QPT_RC, /* it runs once for each type of QP that it names */
	UC = 1 << IBV_QPT_UC,
	UD = 1 << IBV_QPT_UD,
	SOLO = 1 << 8, /* the responder has no part */
	BARE = 1 << 9, /* it opens the device itself */
};

void case_add(const char *file, const char *name, void (*run)(void), int flags);

#define CASE(function, flags) CASE_NAMED(function, #function, flags)
#define CASE_NAMED(function, name, flags)                             \
	static void case_##function(void);                            \
	__attribute__((constructor)) static void add_##function(void) \
	{                                                             \
		case_add(__FILE__, name, case_##function, flags);     \
	}                                                             \
	static void case_##function(void)

#endif
