// SPDX-License-Identifier: GPL-2.0
#include "faults.h"
#include "ring.h"

/* SplitMix64. */
static uint64_t next_random(uint64_t *state)
{
	uint64_t value = *state += 0x9e3779b97f4a7c15;

	value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9;
	value = (value ^ (value >> 27)) * 0x94d049bb133111eb;
	return value ^ (value >> 31);
}

void faults_seed(struct faults *faults, uint64_t seed, unsigned int end)
{
	uint64_t state = next_random(&(uint64_t){ seed }) + end;

	faults->seed = seed;
	for (unsigned int kind = 0; kind < CHANCE_KINDS; kind++)
		faults->chances[kind].state = next_random(&state);
}

void faults_clear(struct faults *faults)
{
	struct faults cleared = { .seed = faults->seed, .max_length = FRAME_MAX };

	for (unsigned int kind = 0; kind < CHANCE_KINDS; kind++)
		cleared.chances[kind].state = faults->chances[kind].state;
	*faults = cleared;
}

bool faults_strike(struct faults *faults, enum chance_kind kind)
{
	struct chance *chance = &faults->chances[kind];

	return chance->one_in && next_random(&chance->state) % chance->one_in == 0;
}

bool faults_drop_frame(struct faults *faults, uint32_t length)
{
	bool matches = length >= faults->min_length && length <= faults->max_length;
	bool chosen = matches && faults->drop_frame && --faults->drop_frame == 0;

	return faults_strike(faults, CHANCE_DROP) || chosen;
}

/* Flips one bit. */
void faults_damage(struct faults *faults, uint8_t *frame, uint32_t length)
{
	uint64_t random = next_random(&faults->chances[CHANCE_CORRUPT].state);

	frame[(random >> 3) % length] ^= BIT(random & 7);
}
