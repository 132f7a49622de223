/* SPDX-License-Identifier: GPL-2.0 */
/* The calls that a sequence is made of. Those named "try" make random choices, some illegal. */
#ifndef CALLS_H
#define CALLS_H

#include "world.h"

/* regions.c */
enum key_fault {
	KEY_AS_IT_IS,
	KEY_WRONG_TAG,
	KEY_DEAD
};

struct buffer {
	const struct region *region;
	enum key_fault fault;
	int count;
	struct span spans[MAX_SGES + 1];
};

void create_first_region(void);
void try_region(void);
const struct region *any_region(void);
uint32_t key_of(const struct region *region, enum key_fault fault, int side);
uint32_t any_length(void);
/* So many bytes of a zone, in pieces. A risky one may be one that its key does not allow. */
struct buffer any_buffer(uint32_t zone, uint32_t length, bool risky);
void fill_sges(const struct buffer *buffer, int side, struct ibv_sge *sges);

/* windows.c */
void try_window(void);
void try_bind(void);
void try_invalidation(void);
void free_windows_of(const struct qp *qp);
void free_all_windows(void);

/* queues.c */
void create_queues(void);
void try_cq(void);
void try_srq(void);
void try_address(void);
void try_busy_objects(void);

/* qps.c */
void create_pair(struct qp *qp);
void connect_pair(struct qp *qp);
int modify_qp(struct qp *qp, enum ibv_qp_state state, int mask);
void reset_qp(struct qp *qp);
bool can_drain(const struct qp *qp);
void replace_impatient_qps(void);
void try_new_pair(void);
void try_qp_sizes(void);
void try_modify(void);

/* receives.c */
int receives_for(const struct qp *qp);
uint32_t shortest_receive_for(const struct qp *qp);
void post_receive(struct qp *qp, uint32_t length, bool risky);
void try_receive(void);

/* send_queue.c */
/* Makes sure that whatever is posted to the QP next will end the same way on both devices. */
void prepare_to_send(struct qp *qp);
/* Takes the result of the post, and waits for its last request. Whether that succeeded. */
bool finish_sending(struct work *last, int error);

/* requests.c */
void try_requests(void);
void try_extended_request(void);

#endif
