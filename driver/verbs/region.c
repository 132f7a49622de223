// SPDX-License-Identifier: GPL-2.0
/* Copies and atomic operations on registered memory. */
#include <rdma/ib_verbs.h>

#include "engine/env.h"
#include "region.h"

void tbv_region_init(struct tbv_region *region)
{
	refcount_set(&region->holds, 1);
	init_completion(&region->released);
}

void tbv_env_release(struct tbv_region *region)
{
	if (refcount_dec_and_test(&region->holds))
		complete(&region->released);
}

void tbv_region_retire(struct tbv_region *region)
{
	tbv_env_release(region);
	wait_for_completion(&region->released);
}

/* Shortens the length to what is contiguous there. */
static void *locate(const struct tbv_region *region, u64 offset, u32 *length)
{
	u32 within = offset % TBV_BLOCK_SIZE;

	if (!region->blocks)
		return ib_virt_dma_to_ptr(offset);

	*length = min_t(u32, *length, TBV_BLOCK_SIZE - within);
	return region->blocks[offset / TBV_BLOCK_SIZE] + within;
}

void tbv_env_read(const struct tbv_span *span, void *to, u32 length)
{
	u32 piece;

	for (u32 done = 0; done < length; done += piece) {
		const void *from;

		piece = length - done;
		from = locate(span->region, span->offset + done, &piece);
		memcpy(to + done, from, piece);
	}
}

void tbv_env_write(const struct tbv_span *span, const void *from, u32 length)
{
	u32 piece;

	for (u32 done = 0; done < length; done += piece) {
		void *to;

		piece = length - done;
		to = locate(span->region, span->offset + done, &piece);
		memcpy(to, from + done, piece);
	}
}

bool tbv_env_atomic(const struct tbv_span *span, enum tbv_opcode opcode, u64 operand, u64 compare,
		    u64 *old)
{
	u32 length = sizeof(u64);
	atomic64_t *word;

	if (!IS_ALIGNED(span->offset, sizeof(u64)))
		return false;

	word = locate(span->region, span->offset, &length);
	if (opcode == TBV_OP_COMPARE_SWAP)
		*old = atomic64_cmpxchg(word, compare, operand);
	else if (opcode == TBV_OP_FETCH_ADD)
		*old = atomic64_fetch_add(operand, word);
	else
		*old = atomic64_xchg(word, operand);
	return true;
}
