/* SPDX-License-Identifier: GPL-2.0 */
/* The faults set on one end of a cable. */
#ifndef MODEL_FAULTS_H
#define MODEL_FAULTS_H

#include "util.h"

/* Each kind of fault draws from its own stream, so turning one on does not move another. */
struct chance {
	uint32_t one_in; /* 0: never */
	uint64_t state;
};

enum chance_kind {
	CHANCE_DROP,
	CHANCE_CORRUPT,
	CHANCE_LOSE_IRQ,
	CHANCE_DROP_CONTROL,
	CHANCE_REPEAT_CONTROL,
	CHANCE_KINDS,
};

struct faults {
	struct chance chances[CHANCE_KINDS];
	uint64_t seed;
	uint64_t rate; /* bit/s for each transmit ring; 0: no limit */
	uint32_t drop_frame; /* matching frames until the one to drop; 0: none */
	uint32_t min_length;
	uint32_t max_length;
	uint32_t stalled_rings; /* a bit for each transmit ring */
	bool refuse_path;
	bool hang_on_restart;
};

void faults_seed(struct faults *faults, uint64_t seed, unsigned int end);
void faults_clear(struct faults *faults);
bool faults_strike(struct faults *faults, enum chance_kind kind);
bool faults_drop_frame(struct faults *faults, uint32_t length);
void faults_damage(struct faults *faults, uint8_t *frame, uint32_t length);

#endif
