/* SPDX-License-Identifier: GPL-2.0 */
/* The subcommands. */
#ifndef TBVERBS_COMMANDS_H
#define TBVERBS_COMMANDS_H

#include "output.h"

/* The most in a cluster. */
#define MAX_HOSTS 32

struct options {
	bool help;
	bool json;
	bool mpi;
	bool dot;
	double interval; /* seconds */
	long count; /* 0: for ever */
	char **operands;
	int operand_count;
};

enum exit_status run_status(const struct options *options);
enum exit_status run_watch(const struct options *options);
enum exit_status run_explain(const struct options *options);
enum exit_status run_doctor(const struct options *options);
enum exit_status run_ping(const struct options *options);
enum exit_status run_hosts(const struct options *options);
enum exit_status run_map(const struct options *options);
enum exit_status run_key(const struct options *options);

#endif
