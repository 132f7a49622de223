/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The user ABI, which is that of rdma-core's rxe provider, so that programs need no
 * library of ours. This file, abi.c and the rings in queue.[ch] hold all of it.
 */
#ifndef TBV_VERBS_ABI_H
#define TBV_VERBS_ABI_H

#include "queue.h"
#include "request.h"

/* The provider's doorbell, and its way to arm a CQ. */
#define TBV_ABI_COMMANDS \
	(BIT_ULL(IB_USER_VERBS_CMD_POST_SEND) | BIT_ULL(IB_USER_VERBS_CMD_REQ_NOTIFY_CQ))

#define TBV_ABI_WC_SIZE sizeof(struct ib_uverbs_wc)
#define TBV_ABI_SEND_SIZE(tail) (sizeof(struct rxe_send_wqe) + (tail))
#define TBV_ABI_RECV_SIZE(sges) (sizeof(struct rxe_recv_wqe) + (sges) * sizeof(struct rxe_sge))

/* Reads all but the tail, which request->tail then points to. */
void tbv_abi_read_send(const void *entry, struct tbv_request *request);

/* Sets the ID and the SGEs. False if there are too many. */
bool tbv_abi_read_recv(const void *entry, u32 max_sges, struct tbv_recv *recv);
void tbv_abi_write_recv(void *entry, const struct ib_recv_wr *wr);
void tbv_abi_write_wc(void *entry, const struct ib_wc *wc);

/* Answers to the commands that create or resize an object. With no udata they do nothing. */
int tbv_abi_answer_ah(struct ib_udata *udata, u32 number);
int tbv_abi_answer_cq(struct ib_udata *udata, const struct tbv_queue *queue);
int tbv_abi_answer_qp(struct ib_udata *udata, const struct tbv_queue *sends,
		      const struct tbv_queue *recvs);
int tbv_abi_answer_srq(struct ib_udata *udata, const struct tbv_queue *queue);
int tbv_abi_answer_srq_resize(struct ib_udata *udata, const struct tbv_queue *queue);

#endif
