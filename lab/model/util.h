/* SPDX-License-Identifier: GPL-2.0 */
/* Small helpers that every part of the model uses. */
#ifndef MODEL_UTIL_H
#define MODEL_UTIL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define BIT(n) (1U << (n))
#define ARRAY_SIZE(array) (sizeof(array) / sizeof(*(array)))
#define container_of(pointer, type, member) ((type *)bytes_before(pointer, offsetof(type, member)))

#define NS_PER_SECOND 1000000000ULL

static inline void *bytes_before(void *pointer, size_t count)
{
	return (char *)pointer - count;
}

static inline uint32_t bits(uint32_t word, unsigned int high, unsigned int low)
{
	return (word >> low) & (UINT32_MAX >> (31 - high + low));
}

#endif
