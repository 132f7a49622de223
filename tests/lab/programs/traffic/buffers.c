// SPDX-License-Identifier: GPL-2.0
#include "buffers.h"

#include <inttypes.h>
#include <stdio.h>

#include "options.h"
#include "result.h"
#include "support/check.h"
#include "support/pattern.h"

/* After each piece. It is odd so that the pieces start at every alignment. */
#define GAP 13

size_t message_size(const struct buffers *buffers, uint64_t number)
{
	return buffers->silent ? 0 : options.sizes[number % options.size_count];
}

void buffers_create(struct buffers *buffers, struct ibv_pd *pd, bool to_server)
{
	size_t largest = 0, size;

	buffers->to_server = to_server;
	buffers->silent = options.stream && !to_server;
	for (size_t i = 0; i < options.size_count; i++)
		if (message_size(buffers, i) > largest)
			largest = message_size(buffers, i);
	buffers->slot_size = largest + options.sges * GAP;
	size = buffers->slot_size * options.depth;
	buffers->mr = register_memory(pd, map_memory(size), size, IBV_ACCESS_LOCAL_WRITE);
}

static uint64_t seed_of(const struct buffers *buffers, uint64_t number)
{
	return ((uint64_t)options.port << 40) + number * 2 + buffers->to_server;
}

static uint8_t *bytes_of(const struct ibv_sge *sge)
{
	return (uint8_t *)(uintptr_t)sge->addr;
}

/* A sender's pieces grow and a receiver's are even, so the two cut a message differently. */
static int cut(const struct buffers *buffers, uint64_t number, bool growing, struct ibv_sge *sges)
{
	uintptr_t slot = (uintptr_t)buffers->mr->addr + number % options.depth * buffers->slot_size;
	size_t size = message_size(buffers, number), pieces = options.sges, start = 0;
	int count = 0;

	for (size_t i = 1; i <= pieces; i++) {
		size_t end = size * i * (growing ? i : pieces) / (pieces * pieces);

		if (end == start)
			continue;
		sges[count].addr = slot + start + count * GAP;
		sges[count].length = end - start;
		sges[count++].lkey = buffers->mr->lkey;
		start = end;
	}
	return count;
}

int buffers_fill(const struct buffers *buffers, uint64_t number, struct ibv_sge *sges)
{
	int count = cut(buffers, number, true, sges);
	size_t offset = 0;

	for (int i = 0; i < count; offset += sges[i++].length)
		pattern_fill(bytes_of(&sges[i]), sges[i].length, seed_of(buffers, number), offset);
	if (count && number + 1 == (uint64_t)options.spoil)
		bytes_of(&sges[count - 1])[sges[count - 1].length / 2] ^= 1;
	return count;
}

int buffers_offer(const struct buffers *buffers, uint64_t number, struct ibv_sge *sges)
{
	int count = cut(buffers, number, false, sges);

	for (int i = 0; i < count; i++)
		memset(bytes_of(&sges[i]) + sges[i].length, GUARD_BYTE, GAP);
	return count;
}

static _Noreturn void corrupt(const char *what, uint64_t number, size_t offset)
{
	char detail[100];

	snprintf(detail, sizeof(detail), "message %" PRIu64 " has %s at offset %zu", number, what,
		 offset);
	result_finish(OUTCOME_CORRUPT, detail);
}

void buffers_verify(const struct buffers *buffers, uint64_t number)
{
	struct ibv_sge sges[MAX_SGES];
	int count = cut(buffers, number, false, sges);
	size_t offset = 0;

	for (int i = 0; i < count; offset += sges[i++].length) {
		const uint8_t *piece = bytes_of(&sges[i]);
		size_t length = sges[i].length;
		size_t right = pattern_match(piece, length, seed_of(buffers, number), offset);

		if (right < length)
			corrupt("a wrong byte", number, offset + right);
		if (guard_match(piece + length, GAP) < GAP)
			corrupt("overrun a piece", number, offset + length);
	}
}
