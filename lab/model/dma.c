// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <sys/mman.h>

#include "dma.h"

int dma_map(struct dma *dma, uint64_t address, uint64_t size, int fd, uint64_t offset)
{
	void *memory;

	if (dma->count == DMA_MAX_REGIONS)
		return -ENOSPC;
	memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, (off_t)offset);
	if (memory == MAP_FAILED)
		return -errno;
	dma->regions[dma->count++] = (struct dma_region){ address, size, memory };
	return 0;
}

void dma_unmap(struct dma *dma, uint64_t address, uint64_t size)
{
	for (unsigned int i = dma->count; i-- > 0;) {
		struct dma_region *region = &dma->regions[i];

		if (region->address < address || region->address - address >= size)
			continue;
		munmap(region->memory, region->size);
		*region = dma->regions[--dma->count];
	}
}

void *dma_at(const struct dma *dma, uint64_t address, size_t length)
{
	for (unsigned int i = 0; i < dma->count; i++) {
		const struct dma_region *region = &dma->regions[i];
		uint64_t offset = address - region->address;

		if (offset < region->size && length <= region->size - offset)
			return region->memory + offset;
	}
	return NULL;
}
