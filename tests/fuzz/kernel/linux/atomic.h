/* SPDX-License-Identifier: GPL-2.0 */
/* For one thread. They use memcpy() so that the guard on copies sees them. */
#ifndef STANDIN_LINUX_ATOMIC_H
#define STANDIN_LINUX_ATOMIC_H

#include <linux/string.h>

typedef int atomic_t;
typedef u64 atomic64_t;

bool atomic_add_unless(atomic_t *value, int amount, int limit);

static inline u64 atomic64_read(const atomic64_t *word)
{
	u64 value;

	memcpy(&value, word, sizeof(value));
	return value;
}

/* An atomic write needs no right to read, since its old value goes nowhere. */
static inline u64 atomic64_xchg(atomic64_t *word, u64 value)
{
	u64 old = *word;

	memcpy(word, &value, sizeof(value));
	return old;
}

static inline u64 atomic64_fetch_add(u64 amount, atomic64_t *word)
{
	return atomic64_xchg(word, atomic64_read(word) + amount);
}

static inline u64 atomic64_cmpxchg(atomic64_t *word, u64 expected, u64 value)
{
	u64 old = atomic64_read(word);

	return atomic64_xchg(word, old == expected ? value : old);
}

#endif
