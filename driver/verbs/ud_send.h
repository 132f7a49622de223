/* SPDX-License-Identifier: GPL-2.0 */
/* The send queue of a UD or GSI queue pair. */
#ifndef TBV_VERBS_UD_SEND_H
#define TBV_VERBS_UD_SEND_H

#include <linux/skbuff.h>
#include <linux/timer.h>
#include <linux/workqueue.h>

struct tbv_request;
struct tbv_send;
struct tbv_verbs_qp;

/*
 * The requests are in the engine's slots. Those from its head to its cursor have started, or are
 * to be flushed. Those from there to its tail wait for room.
 */
struct tbv_ud_sender {
	struct tbv_ud_envelope *envelopes; /* one for each slot, from RTR on */
	struct sk_buff_head awaited; /* datagrams of the started requests, in order */
	u32 to_flush; /* requests, from the head on */
	struct work_struct work; /* a bottom half */
	struct timer_list recheck;
};

/* These sleep. The second pair goes around the time from RTR to RESET. */
void tbv_ud_sender_init(struct tbv_verbs_qp *qp);
void tbv_ud_sender_exit(struct tbv_verbs_qp *qp);
int tbv_ud_sender_alloc(struct tbv_verbs_qp *qp);
void tbv_ud_sender_free(struct tbv_verbs_qp *qp);

/* Completes and starts what it can. Any context, no lock held. */
void tbv_ud_advance(struct tbv_verbs_qp *qp);

/* The rest need the QP's lock. This one queues the decoded slot. */
void tbv_ud_post(struct tbv_verbs_qp *qp, const struct tbv_request *request, struct tbv_send *slot,
		 u64 now);

/* Has tbv_ud_advance() called soon. */
void tbv_ud_wake(struct tbv_verbs_qp *qp);

/* End every request that has not left: with a flush, which may take a while, or in silence. */
void tbv_ud_flush(struct tbv_verbs_qp *qp);
void tbv_ud_discard(struct tbv_verbs_qp *qp);

#endif
