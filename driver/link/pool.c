// SPDX-License-Identifier: GPL-2.0
#include <linux/dma-mapping.h>
#include <linux/gfp.h>
#include <linux/slab.h>

#include "pool.h"

#define FRAMES_PER_PAGE (PAGE_SIZE / TBV_FRAME_SIZE)

/* An IOMMU shows the controller whole pages, so each is zeroed and serves only one pool. */
int tbv_pool_alloc(struct tbv_pool *pool, unsigned int count, enum dma_data_direction direction)
{
	u8 *data = NULL;

	pool->buffers = kvcalloc(count, sizeof(*pool->buffers), GFP_KERNEL);
	if (!pool->buffers)
		return -ENOMEM;
	pool->direction = direction;
	for (pool->count = 0; pool->count < count; pool->count++) {
		if (pool->count % FRAMES_PER_PAGE)
			data += TBV_FRAME_SIZE;
		else
			data = (u8 *)get_zeroed_page(GFP_KERNEL);
		if (!data) {
			tbv_pool_free(pool);
			return -ENOMEM;
		}
		pool->buffers[pool->count].frame.data = data;
	}
	return 0;
}

void tbv_pool_free(struct tbv_pool *pool)
{
	for (unsigned int i = 0; i < pool->count; i += FRAMES_PER_PAGE)
		free_page((unsigned long)pool->buffers[i].frame.data);
	kvfree(pool->buffers);
}

void tbv_pool_give(struct tbv_pool *pool, struct tbv_rail *rail)
{
	for (unsigned int i = 0; i < pool->count; i++)
		tbv_rail_add_frame(rail, &pool->buffers[i].frame,
				   pool->direction == DMA_FROM_DEVICE);
}

static void unmap_first(struct tbv_pool *pool, struct device *device, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++)
		dma_unmap_single_attrs(device, pool->buffers[i].ring.buffer_phy, TBV_FRAME_SIZE,
				       pool->direction, DMA_ATTR_SKIP_CPU_SYNC);
}

int tbv_pool_map(struct tbv_pool *pool, struct device *device)
{
	for (unsigned int i = 0; i < pool->count; i++) {
		struct tbv_buffer *buffer = &pool->buffers[i];
		dma_addr_t address;

		address = dma_map_single_attrs(device, buffer->frame.data, TBV_FRAME_SIZE,
					       pool->direction, DMA_ATTR_SKIP_CPU_SYNC);
		if (dma_mapping_error(device, address)) {
			unmap_first(pool, device, i);
			return -ENOMEM;
		}
		buffer->ring.buffer_phy = address;
	}
	return 0;
}

void tbv_pool_unmap(struct tbv_pool *pool, struct device *device)
{
	unmap_first(pool, device, pool->count);
}
