/* SPDX-License-Identifier: GPL-2.0 */
/* A list of what is wrong, each with its cause and its fix. Scripts rely on the IDs. */
#ifndef TBVERBS_FINDINGS_H
#define TBVERBS_FINDINGS_H

#include "output.h"

enum severity {
	NOTE, /* does not change the exit status */
	WARNING,
	ERROR,
};

struct json_object *add_finding(struct json_object *findings, enum severity severity,
				const char *id, const char *cause, ...) PRINTF(4, 5);
void set_fix(struct json_object *finding, const char *fix, ...) PRINTF(2, 3);

void print_findings(struct json_object *findings);
enum exit_status findings_status(struct json_object *findings);

#endif
