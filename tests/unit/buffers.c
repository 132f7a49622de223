// SPDX-License-Identifier: GPL-2.0
/* driver/tb/buffers.c, on an allocator and a DMA API that refuse on demand. Define PAGE_SIZE. */
#include "tb_stand_ins.h"

/* About a rail's pools. The second ends within a 16 KiB page. */
#define TX_COUNT 1152
#define RX_COUNT 1249

#define SZ_2M (2UL << 20)
#define PAGE_ALIGN(size) ALIGN((size_t)(size), PAGE_SIZE)
#define GFP_KERNEL 0
#define __GFP_ZERO 1
#define __GFP_NORETRY 2
#define __GFP_NOWARN 4
#define DMA_ATTR_SKIP_CPU_SYNC 1
#define DMA_ATTR_NO_WARN 2
#define dma_mapping_error(device, address) ((void)(device), !(address))
#define dma_max_mapping_size(...) (machine.stated_mapping ?: ~0UL)

#define UNIT 4096
#define UNITS 16384
#define BUS_BASE (1ULL << 40)

/* A limit of 0 is none. */
static struct machine {
	size_t largest_piece;
	size_t largest_mapping;
	size_t stated_mapping;
	unsigned int fails_from; /* counts allocations and mappings, from 1 */
	bool no_gaps; /* between one allocation and the next */
} machine;

/* Nothing reads or writes the memory. The other arrays say what each 4 KiB of it is. */
static u8 memory[UNITS * UNIT] __aligned(PAGE_SIZE);
static bool allocated[UNITS];
static u8 mapped_for[UNITS];
static size_t mapping_size[UNITS];
static size_t used;
static unsigned int calls, arrays, mappings;

static bool refused(size_t size, size_t limit)
{
	calls++;
	return (machine.fails_from && calls >= machine.fails_from) || (limit && size > limit);
}

static void *kvcalloc(size_t count, size_t size, int flags)
{
	if (refused(0, 0))
		return NULL;
	arrays++;
	return calloc(count, size);
}

static void kvfree(void *array)
{
	arrays -= !!array;
	free(array);
}

static void *alloc_pages_exact(size_t size, int flags)
{
	u8 *piece = memory + used;

	assert(flags & __GFP_ZERO && (size == PAGE_SIZE || flags & __GFP_NOWARN));
	if (refused(size, machine.largest_piece))
		return NULL;
	memset(allocated + used / UNIT, true, PAGE_ALIGN(size) / UNIT);
	used += PAGE_ALIGN(size) + (machine.no_gaps ? 0 : PAGE_SIZE);
	assert(used < sizeof(memory));
	return piece;
}

#define get_zeroed_page(flags) ((unsigned long)alloc_pages_exact(PAGE_SIZE, (flags) | __GFP_ZERO))

static void free_page(unsigned long address)
{
	size_t unit = ((u8 *)address - memory) / UNIT;

	assert(!(address % PAGE_SIZE) && allocated[unit] && !mapped_for[unit]);
	memset(allocated + unit, false, PAGE_SIZE / UNIT);
}

static dma_addr_t dma_map_single_attrs(struct device *device, u8 *data, size_t size, int direction,
				       unsigned long attrs)
{
	size_t first = (data - memory) / UNIT;

	assert(size <= dma_max_mapping_size(device) && attrs & DMA_ATTR_SKIP_CPU_SYNC);
	if (refused(size, machine.largest_mapping))
		return 0;
	for (size_t unit = first; unit < first + size / UNIT; unit++) {
		assert(allocated[unit] && !mapped_for[unit]);
		mapped_for[unit] = direction;
	}
	mapping_size[first] = size;
	mappings++;
	return BUS_BASE + (data - memory);
}

static void dma_unmap_single_attrs(struct device *device, dma_addr_t address, size_t size,
				   int direction, unsigned long attrs)
{
	size_t first = (address - BUS_BASE) / UNIT;

	assert(mapping_size[first] == size && mapped_for[first] == direction);
	assert(attrs & DMA_ATTR_SKIP_CPU_SYNC);
	memset(mapped_for + first, 0, size / UNIT);
	mappings--;
}

#include "driver/tb/buffers.c"

static void each_buffer_has_its_own_mapped_memory(struct tbv_buffers *buffers)
{
	struct tbv_buffer *buffer;
	bool taken[UNITS] = {};

	assert(buffers->count[TBV_TX] == TX_COUNT && buffers->count[TBV_RX] == RX_COUNT);
	for (int direction = 0; direction < TBV_DIRECTIONS; direction++) {
		tbv_for_each_buffer(buffer, buffers, direction) {
			size_t at = buffer->data - memory;

			assert(buffer->ring.buffer_phy == BUS_BASE + at && !taken[at / UNIT]);
			assert(mapped_for[at / UNIT] == tbv_dma_direction(direction));
			taken[at / UNIT] = true;
		}
	}
}

/* A rail's whole life, which must leak nothing. Returns its mappings, or 0 if it failed. */
static unsigned int live(struct machine kind)
{
	struct tbv_buffers buffers = {};
	unsigned int most = 0;

	machine = kind;
	calls = 0;
	used = 0;
	if (!tbv_buffers_alloc(&buffers, TX_COUNT, RX_COUNT)) {
		if (!tbv_buffers_map(&buffers, NULL)) {
			each_buffer_has_its_own_mapped_memory(&buffers);
			most = mappings;
			tbv_buffers_unmap(&buffers, NULL);
		}
		assert(!mappings);
		tbv_buffers_free(&buffers);
	}
	assert(!arrays && !memchr(allocated, true, UNITS));
	return most;
}

static unsigned int pieces_of(size_t size)
{
	return (ALIGN(TX_COUNT * UNIT, size) + ALIGN(RX_COUNT * UNIT, size)) / size;
}

static void any_call_may_fail(struct machine kind)
{
	unsigned int total;

	assert(live(kind));
	total = calls;
	for (kind.fails_from = 1; kind.fails_from <= total; kind.fails_from++)
		assert(!live(kind));
}

int main(void)
{
	assert(live((struct machine){}) == pieces_of(SZ_2M));
	for (size_t size = SZ_2M; size >= PAGE_SIZE; size /= 2)
		assert(live((struct machine){ .largest_piece = size }) == pieces_of(size));
	for (size_t size = SZ_2M; size >= UNIT; size /= 2) {
		assert(live((struct machine){ .largest_mapping = size }) == pieces_of(size));
		assert(live((struct machine){ .stated_mapping = size }) == pieces_of(size));
	}
	assert(!live((struct machine){ .largest_mapping = UNIT - 1 }));

	any_call_may_fail((struct machine){});
	any_call_may_fail((struct machine){ .largest_piece = 100000, .largest_mapping = 40000 });
	any_call_may_fail((struct machine){ .largest_piece = PAGE_SIZE, .no_gaps = true });
	return 0;
}
