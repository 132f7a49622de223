// SPDX-License-Identifier: GPL-2.0
/* A run's memory. Reusing one mapping keeps page faults out of a seed's cost. */
#include <linux/align.h>
#include <sanitizer/asan_interface.h>
#include <sys/mman.h>

#include "engine/wire.h"
#include "run.h"

#define ARENA_SIZE (1UL << 34)
#define GUARD 64
#define MAX_SPARE_PAGES 65536

static u8 *arena;
static size_t used;
static u8 *spare_pages[MAX_SPARE_PAGES];
static unsigned int spare_count;

void arena_reset(void)
{
	if (!arena)
		arena = mmap(NULL, ARENA_SIZE, PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	check(arena != MAP_FAILED, "cannot map the arena: %m");
	used = 0;
	spare_count = 0;
}

void *arena_raw(size_t size)
{
	size_t whole = ALIGN(size, GUARD) + GUARD;
	u8 *memory = arena + used;

	used += whole;
	check(used <= ARENA_SIZE, "the run's memory grows without bound");
	ASAN_POISON_MEMORY_REGION(memory + size, whole - size);
	ASAN_UNPOISON_MEMORY_REGION(memory, size);
	return memory;
}

void *arena_zeroed(size_t size)
{
	return memset(arena_raw(size), 0, size);
}

void arena_retire(void *memory, size_t size)
{
	ASAN_POISON_MEMORY_REGION(memory, size);
}

/* Only the bytes that were copied in may be read. */
u8 *page_take(const void *bytes, u32 length)
{
	u8 *page = spare_count ? spare_pages[--spare_count] : arena_raw(TBV_FRAME_SIZE);

	arena_retire(page, TBV_FRAME_SIZE);
	ASAN_UNPOISON_MEMORY_REGION(page, length);
	return memcpy(page, bytes, length);
}

void page_give(u8 *page)
{
	arena_retire(page, TBV_FRAME_SIZE);
	if (spare_count < MAX_SPARE_PAGES)
		spare_pages[spare_count++] = page;
}
