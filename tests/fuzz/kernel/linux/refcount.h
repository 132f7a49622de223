/* SPDX-License-Identifier: GPL-2.0 */
/* Truly atomic, so that the benchmark pays what the module pays. */
#ifndef STANDIN_LINUX_REFCOUNT_H
#define STANDIN_LINUX_REFCOUNT_H

#include <linux/types.h>

#define refcount_t int

#define refcount_set(count, value) WRITE_ONCE(*(count), value)
#define refcount_read(count) READ_ONCE(*(count))

static inline bool refcount_inc_not_zero(refcount_t *count)
{
	int old = refcount_read(count);

	while (old && !__atomic_compare_exchange_n(count, &old, old + 1, true, __ATOMIC_RELAXED,
						   __ATOMIC_RELAXED))
		;
	return old;
}

static inline bool refcount_dec_and_test(refcount_t *count)
{
	return !__atomic_sub_fetch(count, 1, __ATOMIC_RELEASE);
}

#endif
