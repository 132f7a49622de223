/* SPDX-License-Identifier: GPL-2.0 */
#ifndef STANDIN_LINUX_MATH64_H
#define STANDIN_LINUX_MATH64_H

#include <linux/types.h>

#define DIV_ROUND_UP(value, unit) (((value)-1 + (unit)) / (unit))

static inline u64 div_u64(u64 dividend, u32 divisor)
{
	return dividend / divisor;
}

#endif
