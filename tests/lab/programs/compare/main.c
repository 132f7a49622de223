// SPDX-License-Identifier: GPL-2.0
/* tbv-compare makes the same random verbs calls on tbv0 and rxe0, and compares what they do. */
#include <getopt.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "calls.h"
#include "observe.h"

#define STEPS 200

static const struct {
	void (*run)(void);
	unsigned int weight;
} steps[] = {
	{ try_requests, 40 }, { try_extended_request, 7 }, { try_receive, 8 },
	{ try_bind, 9 },      { try_invalidation, 8 },	   { try_window, 2 },
	{ try_region, 6 },    { try_modify, 6 },	   { try_cq, 6 },
	{ try_srq, 3 },	      { try_new_pair, 2 },	   { try_qp_sizes, 1 },
	{ try_address, 1 },   { try_busy_objects, 1 },
};

static void take_step(void)
{
	unsigned int total = 0, choice;

	FOR_EACH(step, steps)
		total += step->weight;
	choice = below(total);
	FOR_EACH(step, steps) {
		if (choice < step->weight) {
			step->run();
			return;
		}
		choice -= step->weight;
	}
}

static _Noreturn void run_sequence(unsigned int seed)
{
	sequence_start(seed);
	world_open();
	/* Soft-RoCE must not destroy a QP before a window that is bound through it. */
	atexit(free_all_windows);
	create_queues();
	create_first_region();
	for (int i = 0; i < QPS; i += 2)
		create_pair(&world.qps[i]);
	for (int i = 0; i < STEPS; i++) {
		take_step();
		settle(NULL);
		replace_impatient_qps();
	}
	print_differences();
	print_completions();
	printf("ok seed %u\n", seed);
	exit(0);
}

/* Each has a process of its own, so that a seed means the same alone as in a series. */
static bool passes(unsigned int seed)
{
	pid_t child = fork();
	int status;

	if (!child)
		run_sequence(seed);
	CHECK(child > 0 && waitpid(child, &status, 0) == child);
	if (WIFSIGNALED(status))
		printf("FAILED seed %u: %s\n", seed, strsignal(WTERMSIG(status)));
	fflush(stdout);
	return !status;
}

/* The kernel's threads then run before the next call is made. */
static void give_way_on_first_cpu(void)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(0, &cpus);
	CHECK(!sched_setaffinity(0, sizeof(cpus), &cpus));
	CHECK(!sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){}));
}

static _Noreturn void explain_options(void)
{
	fputs("usage: tbv-compare [-p SECONDS] [-f DIFFERENCE]... FIRST_SEED SEEDS\n"
	      "  -p  how long the devices may take to agree\n"
	      "  -f  forbid an accepted difference; some of them crash Soft-RoCE\n"
	      "Unbound workqueues must be confined to CPU 0.\n",
	      stderr);
	exit(2);
}

int main(int argc, char **argv)
{
	unsigned int first, count, failed = 0;
	int option;

	while ((option = getopt(argc, argv, "p:f:")) != -1) {
		if (option == 'p')
			patience = strtod(optarg, NULL);
		else if (option == 'f')
			forbid_difference(optarg);
		else
			explain_options();
	}
	if (argc - optind != 2 || sscanf(argv[optind], "%u", &first) != 1 ||
	    sscanf(argv[optind + 1], "%u", &count) != 1 || !first || !count || !(patience > 0))
		explain_options();

	give_way_on_first_cpu();
	for (unsigned int i = 0; i < count; i++)
		failed += !passes(first + i);
	return !!failed;
}
