/* SPDX-License-Identifier: GPL-2.0 */
/* The control socket: a line of flags in, a line of JSON out. */
#ifndef MODEL_COMMAND_H
#define MODEL_COMMAND_H

struct cable;

void command_listen(const char *dir, struct cable *cables);

#endif
