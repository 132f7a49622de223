/* SPDX-License-Identifier: GPL-2.0 */
/* A seed: a random world, random programs on it and random faults. */
#ifndef SIM_PROGRAM_H
#define SIM_PROGRAM_H

#include "verbs.h"

/* seed.c. Sabotage damages a frame behind the CRC's back, to show that the oracle notices. */
void run_seed(u64 seed, bool mesh, bool sabotage);

/* program.c */
void programs_begin(void);
void program_add(struct peer *peer);
bool programs_done(void);
void programs_kill(struct host *host);
void programs_describe(void);

/* faults.c */
void faults_begin(void);
void faults_end(void);
bool faults_over(void);

#endif
