/* SPDX-License-Identifier: GPL-2.0 */
/* Runs tbverbs as root on another host, over ssh. */
#ifndef TBVERBS_REMOTE_H
#define TBVERBS_REMOTE_H

#include <stdbool.h>

/* Exits unless ssh would take this for a destination. */
void check_destination(const char *host);

/*
 * The far shell reads the arguments, so they must be constants. The input is shorter than
 * PIPE_BUF. True if it succeeded; if not, ssh or the far end has said why on standard error.
 */
bool run_remotely(const char *host, const char *arguments, const char *input);

#endif
