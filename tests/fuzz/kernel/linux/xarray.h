/* SPDX-License-Identifier: GPL-2.0 */
/* A small table that gives out its lowest free index, so that every input meets the same keys. */
#ifndef STANDIN_LINUX_XARRAY_H
#define STANDIN_LINUX_XARRAY_H

#include <errno.h>
#include <linux/array_size.h>
#include <linux/types.h>

struct xarray {
	void *entries[16];
};

#define DEFINE_XARRAY_FLAGS(name, ...) struct xarray name
#define XA_LIMIT(least, ...) (least)

static inline void *xa_load(struct xarray *table, unsigned long index)
{
	return index < ARRAY_SIZE(table->entries) ? table->entries[index] : NULL;
}

static inline int xa_alloc_cyclic(struct xarray *table, u32 *index, void *entry, u32 least,
				  u32 *next, int gfp)
{
	for (*index = least; *index < ARRAY_SIZE(table->entries); ++*index) {
		if (!table->entries[*index]) {
			table->entries[*index] = entry;
			return 0;
		}
	}
	return -EBUSY;
}

static inline void xa_erase(struct xarray *table, unsigned long index)
{
	table->entries[index] = NULL;
}

#endif
