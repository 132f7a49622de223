/* SPDX-License-Identifier: GPL-2.0 */
/* The Makefile puts this before region.c, so that memory.c sees each of its copies and stores. */
#ifndef FUZZ_GUARD_H
#define FUZZ_GUARD_H

#include <asm/barrier.h>
#include <linux/string.h>

void *guarded_copy(void *to, const void *from, size_t length);
void guarded_store(void *to, u64 value, size_t size);
void guarded_barrier(void);

#ifdef GUARDED
#undef smp_store_release
#undef smp_wmb
#define memcpy guarded_copy
/* The barrier becomes a note of the store, whose value has the type of its place. */
#define smp_store_release(place, value) guarded_store(place, value, sizeof(value))
#define smp_wmb guarded_barrier
#endif

#endif
