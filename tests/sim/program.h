/* SPDX-License-Identifier: GPL-2.0 */
/* A seed: a random world, random programs on it and random faults. */
#ifndef SIM_PROGRAM_H
#define SIM_PROGRAM_H

#include "verbs.h"

/* seed.c */
void run_seed(u64 seed);

/* program.c */
void programs_begin(void);
void program_add(struct link *link);
bool programs_done(void);
void programs_kill(struct host *host);
void programs_describe(void);

/* faults.c */
void faults_begin(void);
void faults_end(void);
bool faults_over(void);

/* scenario.c: false if there is none of that name. */
bool run_scenario(const char *name);
void list_scenarios(void);

#endif
