/* SPDX-License-Identifier: GPL-2.0 */
/* A guest's memory, as a controller may reach it: all of it, or what an IOMMU has mapped. */
#ifndef MODEL_DMA_H
#define MODEL_DMA_H

#include "util.h"

#define DMA_READ BIT(0)
#define DMA_WRITE BIT(1)

struct dma_file;

struct dma_mapping {
	uint64_t first;
	uint64_t last;
	unsigned int rights;
	uint8_t *memory;
};

struct dma {
	void *mappings; /* a tsearch() tree; no two overlap */
	struct dma_file *files;
	uint64_t mapping_count;
	uint64_t faults;
	uint64_t fault_address; /* of the last one */
};

/* Replaces whatever was mapped there. Returns 0 or a negative errno. */
int dma_map(struct dma *dma, uint64_t address, uint64_t size, unsigned int rights, int fd,
	    uint64_t offset);
void dma_unmap(struct dma *dma, uint64_t address, uint64_t size);
/* Unmaps everything, and lets go of the guest's memory. */
void dma_clear(struct dma *dma);

/* Each of these counts a fault when it fails. A range may span mappings. */
bool dma_check(struct dma *dma, uint64_t address, size_t length, unsigned int rights);
bool dma_read(struct dma *dma, uint64_t address, void *data, size_t length);
bool dma_write(struct dma *dma, uint64_t address, const void *data, size_t length);

/* NULL unless one mapping lets the whole range be read and written. It counts no fault. */
void *dma_at(const struct dma *dma, uint64_t address, size_t length);
void dma_count_fault(struct dma *dma, uint64_t address);

#endif
