/* SPDX-License-Identifier: GPL-2.0 */
/* The event loop: sockets and one timer. */
#ifndef MODEL_LOOP_H
#define MODEL_LOOP_H

#include "util.h"

struct watch {
	int fd;
	void (*readable)(struct watch *watch);
};

void loop_init(void);
void loop_add(struct watch *watch);
void loop_close(struct watch *watch);
void loop_listen(struct watch *watch, const char *dir, const char *name);

uint64_t loop_now_ns(void);
/* Both bound only the next loop_wait(), so a caller that still waits asks again. */
void loop_wake_at(uint64_t time_ns);
void loop_wake_at_once(void);
void loop_wait(void);

#endif
