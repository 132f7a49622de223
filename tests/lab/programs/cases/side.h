/* SPDX-License-Identifier: GPL-2.0 */
/* This process's end of a case, and what a case does with it. */
#ifndef SIDE_H
#define SIDE_H

#include "support/rdma.h"

#define REGION_SIZE 65536
#define GUARD_SIZE 4096
#define QUEUE_DEPTH 32
#define TARGET_ACCESS (IBV_ACCESS_LOCAL_WRITE | REMOTE_ACCESS)

struct remote_region {
	uint64_t address;
	uint32_t key;
};

struct side {
	bool requester;
	int socket;
	int patience; /* seconds */

	struct device device;
	struct ibv_comp_channel *channel;
	struct ibv_cq *cq;
	struct ibv_mr *source; /* holds a pattern; nothing may write it */
	struct ibv_mr *target; /* holds guard bytes, as does a page on either side */

	/* A case may change these before it connects. */
	struct ibv_qp_init_attr_ex init;
	struct ibv_qp_attr attr;

	struct ibv_qp *qp;
	struct ibv_ah *ah;
	struct qp_address partner;
	struct remote_region partner_source, partner_target;

	/* The request being built. */
	struct ibv_send_wr wr;
	struct ibv_sge sge;
};

extern struct side self;

void side_open(enum ibv_qp_type type);

/* Both ends call these at the same point, and wait there for each other. */
void meet(void);
void trade(const void *ours, void *theirs, size_t size);
struct remote_region trade_region(const void *start, uint32_t key);

/* Makes a new self.qp, in RESET. */
void create_qp(void);
/* Takes self.qp from RESET up to that state, aimed at self.partner. */
void raise_qp(enum ibv_qp_state state);
void set_state(enum ibv_qp_state state);
/* Makes a new self.qp, in RESET, and learns of the partner's QP and regions. */
void introduce(void);
/* The same, and then both QPs are in RTS. */
void connect_qps(void);

uint8_t *target_at(size_t offset);
struct ibv_sge piece_of(const struct ibv_mr *mr, size_t offset, size_t length);

/* Builds a signalled self.wr from the start of one end's source to that of the other's target. */
void prepare(enum ibv_wr_opcode opcode, size_t length);
void aim_at(struct remote_region region, int64_t offset);
void post(void);
void post_request(enum ibv_wr_opcode opcode, size_t length);

/* Into the target, through the SRQ if the QP has one. The offset is also the request's ID. */
void post_receive(size_t offset, size_t length);
void post_receive_list(struct ibv_sge *sges, int count, uint64_t id);

/* The responder posts one receive at the start of its target, and the two ends meet. */
void ready_to_receive(size_t length);

#endif
