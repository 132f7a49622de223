/* SPDX-License-Identifier: GPL-2.0 */
/* Each prints its samples, a JSON object a line. report.py reads them. */
#ifndef BENCH_WORKLOADS_H
#define BENCH_WORKLOADS_H

#include "writes.h"

void run_bulk(const struct writes *writes);
void run_contended(const struct writes *writes);
void run_small(u32 burst, u32 rounds);

#endif
