/* SPDX-License-Identifier: GPL-2.0 */
/* A guest's memory, as a controller may reach it. */
#ifndef MODEL_DMA_H
#define MODEL_DMA_H

#include "util.h"

#define DMA_MAX_REGIONS 32

struct dma_region {
	uint64_t address;
	uint64_t size;
	uint8_t *memory;
};

struct dma {
	struct dma_region regions[DMA_MAX_REGIONS];
	unsigned int count;
};

/* Returns 0 or a negative errno. */
int dma_map(struct dma *dma, uint64_t address, uint64_t size, int fd, uint64_t offset);
void dma_unmap(struct dma *dma, uint64_t address, uint64_t size);
/* NULL unless the whole range is guest memory. */
void *dma_at(const struct dma *dma, uint64_t address, size_t length);

#endif
