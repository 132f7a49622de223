/* SPDX-License-Identifier: GPL-2.0 */
/* What the commands of tbv-ud share. */
#ifndef UD_H
#define UD_H

#include "support/check.h"
#include "support/rdma.h"

#define MTU 4096

struct destination {
	struct ibv_ah *ah;
	uint32_t qp;
};

/* A QP that numbers its requests from 0, and demands their completions in that order. */
struct sender {
	struct ibv_qp *qp;
	struct ibv_mr *mr;
	uint32_t depth;
	uint32_t posted;
	uint32_t completed;
};

extern struct device device;

/* From this host's first address of the same kind. */
struct ibv_ah_attr route_to_address(const char *address);
/* Takes ADDRESS/QP. */
struct destination destination_named(char *name);

/* In INIT, with a CQ of its own. */
struct ibv_qp *create_qp(enum ibv_qp_type type, uint32_t sends, uint32_t receives);
struct ibv_qp *create_ud_qp(uint32_t sends, uint32_t receives);
void set_state(struct ibv_qp *qp, enum ibv_qp_state state);

void sender_open(struct sender *sender, uint32_t depth);
/* The message is the pattern of this seed. One longer than the MTU fails. */
void sender_post(struct sender *sender, struct destination to, uint32_t length, uint64_t seed);
/* False if there is no completion yet. */
bool sender_poll(struct sender *sender, enum ibv_wc_status *status);

void rest(void);

void stream_receive(uint32_t count, const char *group);
void stream_send(uint32_t qps, uint32_t count, char **names, int name_count);
void change_state_under_load(const char *change, struct destination to);
void try_address(const char *address);
void send_as_old_provider(char *name);

#endif
