/* SPDX-License-Identifier: GPL-2.0 */
/* Two threads, pinned to the first two CPUs that the process may use. taskset chooses others. */
#ifndef BENCH_PAIR_H
#define BENCH_PAIR_H

/* Keeps what one thread writes off the cache lines that the other uses, and their neighbours. */
#define ____cacheline_aligned __attribute__((aligned(128)))

/* Calls the function on both, with 0 and with 1, and waits for them. */
void pair_run(void (*function)(unsigned int thread));

/* Spins until the other thread has called it too. */
void pair_meet(void);

static inline void cpu_relax(void)
{
#ifdef __x86_64__
	__builtin_ia32_pause();
#endif
}

#endif
