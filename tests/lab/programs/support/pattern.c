// SPDX-License-Identifier: GPL-2.0
/* The pattern is a run of 64-bit words a fixed step apart, which is cheap to emulate. */
#include "pattern.h"

#include <string.h>

#define WORD sizeof(uint64_t)
#define STEP 0x9e3779b97f4a7c15ULL
#define SEED_STEP 0xd1342543de82ef95ULL

static uint64_t word_at(uint64_t seed, size_t offset)
{
	return (seed + 1) * SEED_STEP + offset / WORD * STEP;
}

static uint8_t byte_at(uint64_t seed, size_t offset)
{
	uint64_t word = word_at(seed, offset);

	return ((const uint8_t *)&word)[offset % WORD];
}

void pattern_fill(uint8_t *bytes, size_t length, uint64_t seed, size_t offset)
{
	size_t at = 0;

	for (; at < length && (offset + at) % WORD; at++)
		bytes[at] = byte_at(seed, offset + at);
	for (uint64_t word = word_at(seed, offset + at); at + WORD <= length; at += WORD) {
		memcpy(bytes + at, &word, WORD);
		word += STEP;
	}
	for (; at < length; at++)
		bytes[at] = byte_at(seed, offset + at);
}

size_t pattern_match(const uint8_t *bytes, size_t length, uint64_t seed, size_t offset)
{
	size_t at = 0;

	for (; at < length && (offset + at) % WORD; at++)
		if (bytes[at] != byte_at(seed, offset + at))
			return at;
	for (uint64_t word = word_at(seed, offset + at); at + WORD <= length; at += WORD) {
		uint64_t found;

		memcpy(&found, bytes + at, WORD);
		if (found != word)
			break;
		word += STEP;
	}
	while (at < length && bytes[at] == byte_at(seed, offset + at))
		at++;
	return at;
}

size_t guard_match(const uint8_t *bytes, size_t length)
{
	size_t at = 0;

	if (length && bytes[0] == GUARD_BYTE && !memcmp(bytes, bytes + 1, length - 1))
		return length;
	while (at < length && bytes[at] == GUARD_BYTE)
		at++;
	return at;
}
