// SPDX-License-Identifier: GPL-2.0
/*
 * The memory of frame buffers, and its DMA mappings. An IOMMU caches few translations, so both come
 * in large pieces where they can, and in smaller ones down to a page where they cannot.
 */
#include <linux/dma-mapping.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "tb.h"

#define BUFFERS_PER_PAGE (PAGE_SIZE / TBV_BUFFER_SIZE)
#define PIECE_SIZE SZ_2M

/* Up to *size bytes, which it lowers to what it could get. Each page can be freed on its own. */
static u8 *alloc_piece(size_t *size)
{
	for (; *size > PAGE_SIZE; *size = PAGE_ALIGN(*size / 2)) {
		u8 *piece = alloc_pages_exact(*size, GFP_KERNEL | __GFP_ZERO | __GFP_NORETRY |
							     __GFP_NOWARN);

		if (piece)
			return piece;
	}
	return (u8 *)get_zeroed_page(GFP_KERNEL);
}

/* An IOMMU shows the controller whole pages, so each is zeroed and serves only one pool. */
static int alloc_pool(struct tbv_buffers *buffers, enum tbv_direction direction, unsigned int count)
{
	struct tbv_buffer *pool = kvcalloc(count, sizeof(*pool), GFP_KERNEL);
	unsigned int *filled = &buffers->count[direction];
	size_t size = PIECE_SIZE;

	if (!pool)
		return -ENOMEM;
	buffers->pool[direction] = pool;
	while (*filled < count) {
		u8 *piece;

		size = min_t(size_t, size, PAGE_ALIGN((count - *filled) * TBV_BUFFER_SIZE));
		piece = alloc_piece(&size);
		if (!piece)
			return -ENOMEM;
		for (size_t at = 0; at < size && *filled < count; at += TBV_BUFFER_SIZE)
			pool[(*filled)++].data = piece + at;
	}
	return 0;
}

int tbv_buffers_alloc(struct tbv_buffers *buffers, unsigned int tx_count, unsigned int rx_count)
{
	int err = alloc_pool(buffers, TBV_TX, tx_count) ?: alloc_pool(buffers, TBV_RX, rx_count);

	if (err)
		tbv_buffers_free(buffers);
	return err;
}

void tbv_buffers_free(struct tbv_buffers *buffers)
{
	for (unsigned int direction = 0; direction < TBV_DIRECTIONS; direction++) {
		for (unsigned int i = 0; i < buffers->count[direction]; i += BUFFERS_PER_PAGE)
			free_page((unsigned long)buffers->pool[direction][i].data);
		kvfree(buffers->pool[direction]);
	}
	*buffers = (struct tbv_buffers){};
}

void tbv_buffers_unmap(struct tbv_buffers *buffers, struct device *device)
{
	struct tbv_buffer *buffer;

	for (unsigned int direction = 0; direction < TBV_DIRECTIONS; direction++) {
		tbv_for_each_buffer(buffer, buffers, direction) {
			if (!buffer->mapped)
				continue;
			dma_unmap_single_attrs(device, buffer->ring.buffer_phy,
					       buffer->mapped * TBV_BUFFER_SIZE,
					       tbv_dma_direction(direction),
					       DMA_ATTR_SKIP_CPU_SYNC);
			buffer->mapped = 0;
		}
	}
}

/* How many buffers, from the first and up to that many, lie side by side in memory. */
static unsigned int adjacent(const struct tbv_buffer *first, unsigned int most)
{
	unsigned int count = 1;

	while (count < most && first[count].data == first->data + count * TBV_BUFFER_SIZE)
		count++;
	return count;
}

/* The client may hold frames in these buffers, and a sync could overwrite them. */
static bool map_piece(struct tbv_buffer *first, unsigned int count, struct device *device,
		      enum tbv_direction direction)
{
	unsigned long attrs = DMA_ATTR_SKIP_CPU_SYNC | (count > 1 ? DMA_ATTR_NO_WARN : 0);
	dma_addr_t address = dma_map_single_attrs(device, first->data, count * TBV_BUFFER_SIZE,
						  tbv_dma_direction(direction), attrs);

	if (dma_mapping_error(device, address))
		return false;
	first->mapped = count;
	for (unsigned int i = 0; i < count; i++)
		first[i].ring.buffer_phy = address + i * TBV_BUFFER_SIZE;
	return true;
}

static int map_pool(struct tbv_buffers *buffers, enum tbv_direction direction,
		    struct device *device)
{
	/* Bounce buffers set a limit, and when they are nearly used up they refuse less. */
	unsigned int most =
		min_t(size_t, PIECE_SIZE, dma_max_mapping_size(device)) / TBV_BUFFER_SIZE;

	for (unsigned int done = 0; done < buffers->count[direction];) {
		struct tbv_buffer *first = &buffers->pool[direction][done];
		unsigned int count = adjacent(first, min(most, buffers->count[direction] - done));

		if (map_piece(first, count, device, direction))
			done += count;
		else if (count > 1)
			most = count / 2;
		else
			return -ENOMEM;
	}
	return 0;
}

int tbv_buffers_map(struct tbv_buffers *buffers, struct device *device)
{
	int err = map_pool(buffers, TBV_TX, device) ?: map_pool(buffers, TBV_RX, device);

	if (err)
		tbv_buffers_unmap(buffers, device);
	return err;
}
