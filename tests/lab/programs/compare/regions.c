// SPDX-License-Identifier: GPL-2.0
/* Memory regions, and the buffers that requests name in them. */
#include "calls.h"

#define ALL_RIGHTS \
	(IBV_ACCESS_LOCAL_WRITE | REMOTE_ACCESS | IBV_ACCESS_MW_BIND | IBV_ACCESS_FLUSH_GLOBAL)

static void create_region(struct region *region, int pd, struct span span, int access)
{
	note("reg_mr mr%td: pd%d, %u+%u, access %#x", region - world.regions, pd, span.offset,
	     span.length, access);
	region->span = span;
	CREATE(region->mr, ibv_reg_mr_iova2(world.pds[pd][side], world.memory[side] + span.offset,
					    span.length, IOVA + span.offset, access));
}

static struct span between_margins(void)
{
	uint32_t start = one_in(4) ? MARGIN : 1 + below(MARGIN);

	return (struct span){ start, MEMORY_SIZE - 1 - below(MARGIN) - start };
}

void create_first_region(void)
{
	create_region(world.regions, 0, between_margins(), ALL_RIGHTS);
	CHECK(world.regions->mr[OURS]);
}

static void destroy_region(struct region *region)
{
	uint32_t keys[SIDES];
	int errors[SIDES];

	note("dereg_mr mr%td", region - world.regions);
	FOR_SIDES {
		keys[side] = region->mr[side]->lkey;
		errors[side] = ibv_dereg_mr(region->mr[side]);
	}
	if (errors[OURS] == EBUSY && errors[SOFT_ROCE] == EINVAL && accepted(BUSY_REGION))
		return;
	if (same_result(errors, "ibv_dereg_mr"))
		return;
	memcpy(world.dead_key, keys, sizeof(keys));
	*region = (struct region){};
}

void try_region(void)
{
	struct region *region = &world.regions[1 + below(REGIONS - 1)];
	struct span span = between_margins();
	int access = most_of(ALL_RIGHTS | IBV_ACCESS_RELAXED_ORDERING, 4);

	if (region->mr[OURS])
		destroy_region(region);
	if (one_in(10))
		span.length = 0;
	if (!region->mr[OURS])
		create_region(region, one_in(8), span, access);
}

const struct region *any_region(void)
{
	const struct region *region = ANY(world.regions);

	return region->mr[OURS] ? region : world.regions;
}

uint32_t key_of(const struct region *region, enum key_fault fault, int side)
{
	if (fault == KEY_DEAD)
		return world.dead_key[side];
	return region->mr[side]->lkey ^ (fault == KEY_WRONG_TAG ? 0x80 : 0);
}

uint32_t any_length(void)
{
	if (one_in(3))
		return ONE_OF(0, 0, 1, 8, 63, 64, 65, 256, 257, 512, 1024, 4095, 4096, 4097, 8192);
	return below(one_in(3) ? MAX_LENGTH : 300);
}

struct buffer any_buffer(uint32_t zone, uint32_t length, bool risky)
{
	struct buffer buffer = { .region = world.regions };
	uint32_t offset = zone + below(2048);

	buffer.count = below(MAX_SGES) + (length || one_in(2));
	for (int i = 0; i < buffer.count; i++) {
		uint32_t piece = i == buffer.count - 1 ? length : below(length + 1);

		buffer.spans[i] = (struct span){ offset, piece };
		offset += piece + below(100);
		length -= piece;
	}
	if (!risky)
		return buffer;

	/* A fault is at the first byte, because how much goes before a later one is undefined. */
	buffer.region = any_region();
	if (one_in(3))
		buffer.fault = ONE_OF(KEY_WRONG_TAG, KEY_DEAD);
	else if (one_in(3))
		buffer.spans[0].offset = buffer.region->span.offset - 1;
	note("  a buffer in mr%td from %u, key fault %d", buffer.region - world.regions,
	     buffer.spans[0].offset, buffer.fault);
	return buffer;
}

void fill_sges(const struct buffer *buffer, int side, struct ibv_sge *sges)
{
	for (int i = 0; i < buffer->count; i++)
		sges[i] = (struct ibv_sge){ IOVA + buffer->spans[i].offset, buffer->spans[i].length,
					    key_of(buffer->region, buffer->fault, side) };
}
