/* SPDX-License-Identifier: GPL-2.0 */
/* A UC queue pair to the stand-in's mac-peer, which sends back what it is told to expect. */
#ifndef MAC_CHANNEL_H
#define MAC_CHANNEL_H

#include "support/check.h"
#include "support/rdma.h"

#define FRAME 4096
#define MAX_MESSAGE (4095 * (size_t)FRAME)
#define MAX_DEPTH 64

struct channel {
	struct ibv_qp *qp;
	struct ibv_cq *sent;
	struct ibv_cq *received;
	struct ibv_mr *out; /* each has room for a message that is too long */
	struct ibv_mr *in;
	int orders; /* the TCP connection */
	uint32_t partner;
	uint64_t seed; /* of the next message's bytes */
};

extern struct device device;
extern const char *mac_host;

/* NULL and errno on failure. */
struct ibv_qp *create_qp(enum ibv_qp_type type, struct ibv_cq *sent, struct ibv_cq *received);

/* To INIT, with memory for messages of that size. */
void channel_create(struct channel *channel, size_t size);
void channel_connect(struct channel *channel);
void channel_open(struct channel *channel, size_t size);

/* The Mac has closed its QP too when this returns. */
void channel_close(struct channel *channel);

/* These act on messages of one size that lie side by side in the channel's memory. */
void order_echoes(const struct channel *channel, size_t size, unsigned int count);
void post_sends(struct channel *channel, size_t size, unsigned int count);
void post_receives(const struct channel *channel, size_t size, unsigned int count);
void check_echoes(const struct channel *channel, size_t size, unsigned int count);

/* Gives ibv_post_send()'s result. */
int post_one(const struct channel *channel, enum ibv_wr_opcode opcode, struct ibv_sge sge,
	     unsigned int flags);
struct ibv_wc next_completion(struct ibv_cq *cq);

#endif
