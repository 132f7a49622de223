/* SPDX-License-Identifier: GPL-2.0 */
/* The one line of JSON that the program prints. */
#ifndef RESULT_H
#define RESULT_H

#include <stdint.h>

/* These are the exit statuses. */
enum outcome {
	OUTCOME_OK,
	OUTCOME_FAILED,
	OUTCOME_ERROR,
	OUTCOME_CORRUPT,
	OUTCOME_STALLED
};

struct result {
	uint64_t sent, received; /* messages */
	uint64_t bytes_sent, bytes_received;
	double started, last_progress, longest_gap;
	const char *status; /* of the error completion */
	const char *event; /* the first asynchronous error of the QP or the device */
};

extern struct result result;

void result_start(void);
void result_progress(void);
_Noreturn void result_finish(enum outcome outcome, const char *detail);

#endif
