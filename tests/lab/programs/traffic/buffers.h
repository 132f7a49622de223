/* SPDX-License-Identifier: GPL-2.0 */
/* The memory for one direction: a slot for each message in flight, and what it should hold. */
#ifndef BUFFERS_H
#define BUFFERS_H

#include "support/rdma.h"

struct buffers {
	struct ibv_mr *mr;
	size_t slot_size;
	bool silent; /* nothing but the closing message goes this way */
	bool to_server;
};

void buffers_create(struct buffers *buffers, struct ibv_pd *pd, bool to_server);
size_t message_size(const struct buffers *buffers, uint64_t number);

/* These fill in a scatter list for the message and return its length. */
int buffers_fill(const struct buffers *buffers, uint64_t number, struct ibv_sge *sges);
int buffers_offer(const struct buffers *buffers, uint64_t number, struct ibv_sge *sges);

/* Ends the program unless every byte of the message, and of the guards in it, is right. */
void buffers_verify(const struct buffers *buffers, uint64_t number);

#endif
