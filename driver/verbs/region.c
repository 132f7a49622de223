// SPDX-License-Identifier: GPL-2.0
/* Copies and atomic operations on registered memory. */
#include <asm/barrier.h>
#include <linux/unaligned.h>
#include <rdma/ib_verbs.h>

#include "engine/rdma/env.h"
#include "keys.h"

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

/* Makes the widest aligned store that is narrower than a word and fits, and gives its size. */
static u32 store_part_of_word(void *to, const void *from, u32 length)
{
	if (length >= sizeof(u32) && IS_ALIGNED((unsigned long)to, sizeof(u32))) {
		/* Pairs with the barrier of a program that polls this memory. */
		smp_store_release((u32 *)to, get_unaligned((u32 *)from));
		return sizeof(u32);
	}
	if (length >= sizeof(u16) && IS_ALIGNED((unsigned long)to, sizeof(u16))) {
		/* Likewise. */
		smp_store_release((u16 *)to, get_unaligned((u16 *)from));
		return sizeof(u16);
	}
	/* Likewise. */
	smp_store_release((u8 *)to, *(const u8 *)from);
	return sizeof(u8);
}

/* memcpy() may run backwards, and may store a word in parts. */
static void store_ascending(void *to, const void *from, u32 length)
{
	size_t done = 0, words_end;

	while (done < length && !IS_ALIGNED((unsigned long)to + done, sizeof(long)))
		done += store_part_of_word(to + done, from + done, length - done);
	words_end = length - (length - done) % sizeof(long);
	for (; done < words_end; done += sizeof(long)) {
		/* Pairs with the barrier of a program that polls this memory. */
		smp_store_release((long *)(to + done), get_unaligned((long *)(from + done)));
	}
	while (done < length)
		done += store_part_of_word(to + done, from + done, length - done);
}

static inline void write_blocks(const struct tbv_span *span, const void *from, u32 length,
				bool in_order)
{
	u32 piece;

	for (u32 done = 0; done < length; done += piece) {
		void *to;

		piece = length - done;
		to = locate(span->region, span->offset + done, &piece);
		if (in_order)
			store_ascending(to, from + done, piece);
		else
			memcpy(to, from + done, piece);
	}
}

void tbv_env_write(const struct tbv_span *span, const void *from, u32 length)
{
	write_blocks(span, from, length, false);
}

void tbv_env_write_in_order(const struct tbv_span *span, const void *from, u32 length)
{
	write_blocks(span, from, length, true);
	/* A release holds no later store back, and the next message may begin with plain ones. */
	smp_wmb();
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
