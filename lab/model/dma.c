// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <errno.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "dma.h"

/* Each mapping comes with a descriptor, but a guest has few files. Each is mapped once, whole. */
struct dma_file {
	struct dma_file *next;
	dev_t device;
	ino_t inode;
	uint64_t size;
	uint8_t *memory;
};

static void *allocate(size_t size)
{
	void *memory = malloc(size);

	if (!memory)
		err(1, "cannot hold a DMA mapping");
	return memory;
}

/* NULL, with errno set, on failure. */
static const struct dma_file *open_file(struct dma *dma, int fd)
{
	struct dma_file *file;
	struct stat status;
	void *memory;

	if (fstat(fd, &status))
		return NULL;
	for (file = dma->files; file; file = file->next)
		if (file->device == status.st_dev && file->inode == status.st_ino)
			return file;
	memory = mmap(NULL, status.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (memory == MAP_FAILED)
		return NULL;
	file = allocate(sizeof(*file));
	*file = (struct dma_file){ dma->files, status.st_dev, status.st_ino, status.st_size,
				   memory };
	dma->files = file;
	return file;
}

/* Ranges that overlap are equal, so a search finds a mapping by any part of it. */
static int compare(const void *left, const void *right)
{
	const struct dma_mapping *a = left, *b = right;

	return (a->first > b->last) - (a->last < b->first);
}

static struct dma_mapping *find(const struct dma *dma, uint64_t first, uint64_t last)
{
	const struct dma_mapping key = { .first = first, .last = last };
	struct dma_mapping **node = tfind(&key, &dma->mappings, compare);

	return node ? *node : NULL;
}

/* Adds the part of @whole from @first to @last. */
static void insert(struct dma *dma, const struct dma_mapping *whole, uint64_t first, uint64_t last)
{
	struct dma_mapping *part = allocate(sizeof(*part));

	*part = (struct dma_mapping){ first, last, whole->rights,
				      whole->memory + (first - whole->first) };
	if (!tsearch(part, &dma->mappings, compare))
		errx(1, "cannot hold a DMA mapping");
	dma->mapping_count++;
}

int dma_map(struct dma *dma, uint64_t address, uint64_t size, unsigned int rights, int fd,
	    uint64_t offset)
{
	const struct dma_file *file = open_file(dma, fd);
	struct dma_mapping mapping = { address, address + size - 1, rights, NULL };

	if (!file)
		return -errno;
	if (!size || mapping.last < address || offset > file->size || size > file->size - offset)
		return -EINVAL;
	mapping.memory = file->memory + offset;
	dma_unmap(dma, address, size);
	insert(dma, &mapping, mapping.first, mapping.last);
	return 0;
}

void dma_unmap(struct dma *dma, uint64_t address, uint64_t size)
{
	uint64_t last = size - 1 > UINT64_MAX - address ? UINT64_MAX : address + size - 1;
	struct dma_mapping *mapping;

	while (size && (mapping = find(dma, address, last))) {
		tdelete(mapping, &dma->mappings, compare);
		dma->mapping_count--;
		if (mapping->first < address)
			insert(dma, mapping, mapping->first, address - 1);
		if (mapping->last > last)
			insert(dma, mapping, last + 1, mapping->last);
		free(mapping);
	}
}

void dma_clear(struct dma *dma)
{
	tdestroy(dma->mappings, free);
	dma->mappings = NULL;
	dma->mapping_count = 0;
	while (dma->files) {
		struct dma_file *file = dma->files;

		dma->files = file->next;
		munmap(file->memory, file->size);
		free(file);
	}
}

/* The memory at @address, or NULL. Cuts @length, which is not 0, to what the mapping holds. */
static uint8_t *translate(const struct dma *dma, uint64_t address, size_t *length,
			  unsigned int rights)
{
	const struct dma_mapping *mapping = find(dma, address, address);

	if (!mapping || (rights & ~mapping->rights))
		return NULL;
	if (*length - 1 > mapping->last - address)
		*length = mapping->last - address + 1;
	return mapping->memory + (address - mapping->first);
}

void dma_count_fault(struct dma *dma, uint64_t address)
{
	dma->faults++;
	dma->fault_address = address;
}

/* Visits a range piece by piece, copying it to @into or from @from if either is given. */
static bool walk(struct dma *dma, uint64_t address, size_t length, unsigned int rights,
		 uint8_t *into, const uint8_t *from)
{
	for (size_t done = 0, piece; done < length; done += piece) {
		uint8_t *memory;

		piece = length - done;
		memory = translate(dma, address + done, &piece, rights);
		if (!memory) {
			dma_count_fault(dma, address + done);
			return false;
		}
		if (into)
			memcpy(into + done, memory, piece);
		if (from)
			memcpy(memory, from + done, piece);
	}
	return true;
}

bool dma_check(struct dma *dma, uint64_t address, size_t length, unsigned int rights)
{
	return walk(dma, address, length, rights, NULL, NULL);
}

bool dma_read(struct dma *dma, uint64_t address, void *data, size_t length)
{
	return walk(dma, address, length, DMA_READ, data, NULL);
}

bool dma_write(struct dma *dma, uint64_t address, const void *data, size_t length)
{
	return walk(dma, address, length, DMA_WRITE, NULL, data);
}

void *dma_at(const struct dma *dma, uint64_t address, size_t length)
{
	size_t piece = length;
	void *memory = translate(dma, address, &piece, DMA_READ | DMA_WRITE);

	return piece == length ? memory : NULL;
}
