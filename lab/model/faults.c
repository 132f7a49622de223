// SPDX-License-Identifier: GPL-2.0
#include "faults.h"
#include "ring.h"

#define RECORD_ALIGNMENT 8

/* SplitMix64. */
static uint64_t next_random(uint64_t *state)
{
	uint64_t value = *state += 0x9e3779b97f4a7c15;

	value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9;
	value = (value ^ (value >> 27)) * 0x94d049bb133111eb;
	return value ^ (value >> 31);
}

struct chance *faults_chance(struct faults *faults, enum chance_kind kind)
{
	struct chance *const chances[CHANCE_KINDS] = {
		[CHANCE_DROP] = &faults->drop,
		[CHANCE_CORRUPT] = &faults->corrupt,
		[CHANCE_LOSE_IRQ] = &faults->controller->lose_irq,
		[CHANCE_DROP_CONTROL] = &faults->drop_control,
		[CHANCE_REPEAT_CONTROL] = &faults->repeat_control,
		[CHANCE_TRUNCATE] = &faults->truncate,
		[CHANCE_LOSE_CONTROL_IRQ] = &faults->controller->lose_control_irq,
	};

	return chances[kind];
}

void faults_seed(struct faults *faults, uint64_t seed, unsigned int end)
{
	uint64_t state = next_random(&(uint64_t){ seed }) + end;

	faults->seed = seed;
	for (unsigned int kind = 0; kind < CHANCE_KINDS; kind++)
		faults_chance(faults, kind)->state = next_random(&state);
}

void faults_clear(struct faults *faults)
{
	struct controller_faults *controller = faults->controller;

	*controller = (struct controller_faults){
		.lose_irq = controller->lose_irq,
		.lose_control_irq = controller->lose_control_irq,
	};
	for (unsigned int kind = 0; kind < CHANCE_KINDS; kind++)
		faults_chance(faults, kind)->one_in = 0;
	faults->rate = 0;
	faults->drop_frame = 0;
	faults->min_length = 0;
	faults->max_length = FRAME_MAX;
	faults->truncate_to = 0;
}

bool faults_strike(struct chance *chance)
{
	return chance->one_in && next_random(&chance->state) % chance->one_in == 0;
}

bool faults_drop_frame(struct faults *faults, uint32_t length)
{
	bool matches = length >= faults->min_length && length <= faults->max_length;
	bool chosen = matches && faults->drop_frame && --faults->drop_frame == 0;

	return faults_strike(&faults->drop) || chosen;
}

/* Half of the cuts fall where a record may end: what is left then looks like a whole frame. */
uint32_t faults_truncate(struct faults *faults, uint32_t length)
{
	uint64_t random;
	uint32_t step;

	/* A descriptor cannot say 0 bytes. */
	if (length == 1 || length <= faults->truncate_to || !faults_strike(&faults->truncate))
		return length;
	if (faults->truncate_to)
		return faults->truncate_to;
	random = next_random(&faults->truncate.state);
	step = (random & 1) && length > RECORD_ALIGNMENT ? RECORD_ALIGNMENT : 1;
	return step * (1 + (random >> 1) % ((length - 1) / step));
}

/* Flips one bit. */
void faults_damage(struct faults *faults, uint8_t *frame, uint32_t length)
{
	uint64_t random = next_random(&faults->corrupt.state);

	frame[(random >> 3) % length] ^= BIT(random & 7);
}
