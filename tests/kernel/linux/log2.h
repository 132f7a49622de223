/* SPDX-License-Identifier: GPL-2.0 */
#ifndef STANDIN_LINUX_LOG2_H
#define STANDIN_LINUX_LOG2_H

static inline unsigned long roundup_pow_of_two(unsigned long value)
{
	return 1UL << (63 - __builtin_clzll(2ULL * value - 1));
}

#endif
