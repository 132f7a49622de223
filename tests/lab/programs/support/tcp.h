/* SPDX-License-Identifier: GPL-2.0 */
/* The TCP connection over which two ends set up their queue pairs. */
#ifndef TCP_H
#define TCP_H

#include <stddef.h>

int tcp_listen(int port);
int tcp_accept(int listener);

/* Tries until it succeeds, so the caller sets an alarm. */
int tcp_connect(const char *host, int port);

void tcp_send(int fd, const void *data, size_t size);
void tcp_receive(int fd, void *data, size_t size);

#endif
