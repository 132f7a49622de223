/* SPDX-License-Identifier: GPL-2.0 */
/* The vfio-user commands, as a controller answers them. */
#ifndef MODEL_DEVICE_H
#define MODEL_DEVICE_H

#include "util.h"

#define DEVICE_MAX_REPLY 512

struct controller;

struct device_request {
	unsigned int command;
	const uint8_t *body;
	size_t length;
	int *fds; /* a command that keeps one leaves -1 in its place */
	unsigned int fd_count;
};

struct device_reply {
	size_t length;
	uint8_t body[DEVICE_MAX_REPLY];
};

/* Returns 0 or a negative errno. */
int device_execute(struct controller *controller, const struct device_request *request,
		   struct device_reply *reply);
/* Forgets the guest: its memory, its interrupts and all that it set up. */
void device_detach(struct controller *controller);

#endif
