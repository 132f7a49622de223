/* SPDX-License-Identifier: GPL-2.0 */
/* The flags of a cable command, parsed and checked. */
#ifndef MODEL_FLAGS_H
#define MODEL_FLAGS_H

#include "cable.h"

enum flag {
	/* The first flags set the chance of the same number. */
	FLAG_DROP = CHANCE_DROP,
	FLAG_CORRUPT = CHANCE_CORRUPT,
	FLAG_LOSE_IRQ = CHANCE_LOSE_IRQ,
	FLAG_DROP_CONTROL = CHANCE_DROP_CONTROL,
	FLAG_REPEAT_CONTROL = CHANCE_REPEAT_CONTROL,
	FLAG_TRUNCATE = CHANCE_TRUNCATE,
	FLAG_LOSE_CONTROL_IRQ = CHANCE_LOSE_CONTROL_IRQ,
	FLAG_TRUNCATE_TO = CHANCE_KINDS,
	FLAG_SEED,
	FLAG_DROP_FRAME,
	FLAG_MIN_LENGTH,
	FLAG_MAX_LENGTH,
	FLAG_RATE,
	FLAG_REFUSE_PATH,
	FLAG_STALL_TX,
	FLAG_HANG_ON_RESTART,
	FLAG_HANG_ON_TEARDOWN,
	FLAG_RESET_ON_TEARDOWN,
	FLAG_DRAIN_MS,
	FLAG_RECORD_HELLOS,
	FLAG_REPLAY_HELLOS,
	FLAG_CLEAR,
	FLAG_FROM,
	FLAG_UNPLUG,
	FLAG_PLUG,
	FLAG_SPEED,
	FLAG_STATS,
	FLAG_HELP,
	FLAG_COUNT,
};

struct flags {
	bool given[FLAG_COUNT];
	uint64_t values[FLAG_COUNT]; /* --from: the end's index; --stall-tx: a bit for each ring */
	char error[256];
};

/* Cuts @words up. Returns false, with flags->error set, if they are not a command for @cable. */
bool flags_parse(struct flags *flags, char *words, const struct cable *cable);
const char *flags_help(void);

#endif
