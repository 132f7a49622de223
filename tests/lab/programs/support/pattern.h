/* SPDX-License-Identifier: GPL-2.0 */
/* Bytes that differ with their seed and their place, and guard bytes to put around them. */
#ifndef PATTERN_H
#define PATTERN_H

#include <stddef.h>
#include <stdint.h>

#define GUARD_BYTE 0xa5

/* The offset is that of the first byte within the seed's endless pattern. */
void pattern_fill(uint8_t *bytes, size_t length, uint64_t seed, size_t offset);

/* These return how many bytes are right before the first wrong one. */
size_t pattern_match(const uint8_t *bytes, size_t length, uint64_t seed, size_t offset);
size_t guard_match(const uint8_t *bytes, size_t length);

#endif
