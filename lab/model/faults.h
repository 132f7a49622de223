/* SPDX-License-Identifier: GPL-2.0 */
/* The faults set on one end of a cable, and on the controller there. */
#ifndef MODEL_FAULTS_H
#define MODEL_FAULTS_H

#include "util.h"

/* Each kind of fault draws from its own stream, so turning one on does not move another. */
struct chance {
	uint32_t one_in; /* 0: never */
	uint64_t state;
};

/* A new kind goes last, so that a seed goes on picking the same frames. */
enum chance_kind {
	CHANCE_DROP,
	CHANCE_CORRUPT,
	CHANCE_LOSE_IRQ,
	CHANCE_DROP_CONTROL,
	CHANCE_REPEAT_CONTROL,
	CHANCE_TRUNCATE,
	CHANCE_LOSE_CONTROL_IRQ,
	CHANCE_KINDS,
};

#define DRAIN_NEVER UINT32_MAX

/* The cables of one controller share these. */
struct controller_faults {
	struct chance lose_irq;
	struct chance lose_control_irq;
	uint32_t stalled_rings; /* a bit for each transmit ring */
	uint32_t drain_ms;
	bool refuse_path;
	bool hang_on_restart;
	bool hang_on_teardown;
	bool reset_on_teardown;
};

/* On what one end of a cable sends. */
struct faults {
	struct chance drop;
	struct chance corrupt;
	struct chance truncate;
	struct chance drop_control;
	struct chance repeat_control;
	uint64_t seed;
	uint64_t rate; /* bit/s for each transmit ring; 0: no limit */
	uint32_t drop_frame; /* matching frames until the one to drop; 0: none */
	uint32_t min_length;
	uint32_t max_length;
	uint32_t truncate_to; /* 0: any length */
	struct controller_faults *controller;
};

struct chance *faults_chance(struct faults *faults, enum chance_kind kind);
void faults_seed(struct faults *faults, uint64_t seed, unsigned int end);
void faults_clear(struct faults *faults);
bool faults_strike(struct chance *chance);
bool faults_drop_frame(struct faults *faults, uint32_t length);
/* The length at which a frame arrives. */
uint32_t faults_truncate(struct faults *faults, uint32_t length);
void faults_damage(struct faults *faults, uint8_t *frame, uint32_t length);

#endif
