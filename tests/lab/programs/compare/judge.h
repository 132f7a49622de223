/* SPDX-License-Identifier: GPL-2.0 */
/* Compares what the two devices have shown, and their memory. */
#ifndef JUDGE_H
#define JUDGE_H

#include "observe.h"

/* Describes the first difference that is not accepted. NULL if there is none. */
const char *first_difference(const struct observation seen[SIDES]);

#endif
