/* SPDX-License-Identifier: GPL-2.0 */
/* A UC queue pair with macOS's rules. A call that fails, or a broken rule, ends the program. */
#ifndef MAC_QP_H
#define MAC_QP_H

#include <netinet/in.h>
#include <stddef.h>
#include <stdint.h>

#include "kernel/device.h"

#define MAX_MESSAGE ((size_t)MAC_QUEUE_FRAMES * MAC_FRAME_SIZE)

int qp_create(void);
unsigned int qp_number(int qp);
void qp_connect(int qp, unsigned int number, const struct in6_addr *gid);

void qp_post_receive(int qp, size_t size);

/* Waits for the oldest receive, which has this size. Gives the message's length. */
size_t qp_receive(int qp, uint8_t *buffer, size_t size);
void qp_send(int qp, const uint8_t *message, size_t length);

/* Waits for the sends first. */
void qp_destroy(int qp);

#endif
