// SPDX-License-Identifier: GPL-2.0
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

#include "pair.h"
#include "tests/fuzz/check.h"

struct thread {
	pthread_t id;
	unsigned int index;
	void (*function)(unsigned int thread);
};

static struct {
	u64 count;
} ____cacheline_aligned arrivals;

static void *run(void *argument)
{
	struct thread *thread = argument;

	thread->function(thread->index);
	return NULL;
}

static void start_on(struct thread *thread, int cpu)
{
	pthread_attr_t attributes;
	cpu_set_t only;

	CPU_ZERO(&only);
	CPU_SET(cpu, &only);
	check(!pthread_attr_init(&attributes));
	check(!pthread_attr_setaffinity_np(&attributes, sizeof(only), &only));
	check(!pthread_create(&thread->id, &attributes, run, thread));
	pthread_attr_destroy(&attributes);
}

void pair_run(void (*function)(unsigned int thread))
{
	struct thread threads[2];
	cpu_set_t allowed;
	int cpu = 0;

	check(!sched_getaffinity(0, sizeof(allowed), &allowed));
	if (CPU_COUNT(&allowed) < 2) {
		fputs("workloads: this needs two CPUs, and may use only one\n", stderr);
		exit(EXIT_FAILURE);
	}
	for (unsigned int i = 0; i < 2; i++) {
		while (!CPU_ISSET(cpu, &allowed))
			cpu++;
		threads[i] = (struct thread){ .index = i, .function = function };
		start_on(&threads[i], cpu++);
	}
	for (unsigned int i = 0; i < 2; i++)
		check(!pthread_join(threads[i].id, NULL));
}

void pair_meet(void)
{
	u64 both = (__atomic_fetch_add(&arrivals.count, 1, __ATOMIC_ACQ_REL) | 1) + 1;

	while (__atomic_load_n(&arrivals.count, __ATOMIC_ACQUIRE) < both)
		cpu_relax();
}
