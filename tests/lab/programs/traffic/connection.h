/* SPDX-License-Identifier: GPL-2.0 */
/* The queue pair, and the wait for its completions. */
#ifndef CONNECTION_H
#define CONNECTION_H

#include "support/rdma.h"

#define INLINE_SIZE 256

struct connection {
	struct device device;
	struct ibv_comp_channel *channel;
	struct ibv_cq *cq;
	struct ibv_qp *qp;
};

/* Leaves the QP in INIT, where it takes receives. */
void connection_create(struct connection *connection);
void connection_establish(struct connection *connection);

/* Returns the next completion if it is good. An error or a long silence ends the program. */
struct ibv_wc connection_wait(struct connection *connection);

/* Ends the program after a verb was refused. */
_Noreturn void connection_refused(struct connection *connection, const char *verb, int error);

#endif
