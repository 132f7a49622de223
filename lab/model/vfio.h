/* SPDX-License-Identifier: GPL-2.0 */
/* The vfio-user server through which QEMU attaches one controller. */
#ifndef MODEL_VFIO_H
#define MODEL_VFIO_H

#include "irq.h"
#include "loop.h"

#define VFIO_MAX_FDS 16
#define VFIO_BUFFER_SIZE 65536

struct vfio {
	struct watch listener;
	struct watch connection; /* fd -1: no guest */
	int eventfds[IRQ_VECTORS]; /* -1: none */

	/* Descriptors that came with the bytes before offset fds_end in the buffer. */
	int fds[VFIO_MAX_FDS];
	unsigned int fd_count;
	size_t fds_end;

	size_t filled;
	uint8_t buffer[VFIO_BUFFER_SIZE];
};

void vfio_listen(struct vfio *vfio, const char *dir, const char *name);

#endif
