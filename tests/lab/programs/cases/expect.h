/* SPDX-License-Identifier: GPL-2.0 */
/* What a case demands of its own end. Each waits if it must, and fails the case if let down. */
#ifndef EXPECT_H
#define EXPECT_H

#include "support/rdma.h"

/* Long enough for something that should not happen to have happened. */
#define QUIET_SECONDS 0.1

/* A step of a waiting loop: rests briefly, and fails if the wait has lasted too long. */
void keep_waiting(double since, const char *what);

struct ibv_wc next_completion(struct ibv_cq *cq);
struct ibv_wc expect_status(enum ibv_wc_status status);
struct ibv_wc expect_done(enum ibv_wc_opcode opcode);
void expect_no_completion(void);

/* A receive of that many bytes from the start of the partner's source, at that offset. */
struct ibv_wc expect_message(size_t offset, size_t length);

/* One SEND from requester to responder, checked at both ends. */
void expect_send_works(void);

/* Passes over events of other types. */
struct ibv_async_event expect_event(enum ibv_event_type type);
void expect_no_event(enum ibv_event_type type);
void expect_state(enum ibv_qp_state state);

/*
 * These check bytes of the target and then put the guard bytes back. So when a case ends,
 * expect_memory_intact() finds any byte that was written and not expected.
 */
void expect_data(size_t offset, size_t length, size_t source_offset);
void expect_word(size_t offset, uint64_t value);
void forget(size_t offset, size_t length);
void expect_memory_intact(void);

#endif
