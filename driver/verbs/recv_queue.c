// SPDX-License-Identifier: GPL-2.0
/* A queue of receives, as a QP or an SRQ has it. */
#include "abi.h"
#include "recv_queue.h"

int tbv_recv_queue_create(struct tbv_recv_queue *recvs, u32 entries, u32 max_sges,
			  struct ib_udata *udata)
{
	spin_lock_init(&recvs->lock);
	recvs->max_sges = max(max_sges, 1U);
	return tbv_queue_create(&recvs->queue, entries, TBV_ABI_RECV_SIZE(recvs->max_sges),
				TBV_QUEUE_USER_PRODUCES, udata);
}

static int post_one(struct tbv_recv_queue *recvs, const struct ib_recv_wr *wr)
{
	void *entry = tbv_queue_vacancy(&recvs->queue);

	if (recvs->queue.user != TBV_QUEUE_KERNEL || (u32)wr->num_sge > recvs->max_sges)
		return -EINVAL;
	if (!entry)
		return -ENOMEM;
	tbv_abi_write_recv(entry, wr);
	tbv_queue_push(&recvs->queue, 1);
	return 0;
}

int tbv_recv_queue_post(struct tbv_recv_queue *recvs, const struct ib_recv_wr *wr,
			const struct ib_recv_wr **bad_wr)
{
	lockdep_assert_held(&recvs->lock);
	for (; wr; wr = wr->next) {
		int err = post_one(recvs, wr);

		if (err) {
			*bad_wr = wr;
			return err;
		}
	}
	return 0;
}

bool tbv_recv_queue_take(struct tbv_recv_queue *recvs, struct tbv_recv *recv)
{
	u64 length = 0;
	bool valid;

	lockdep_assert_held(&recvs->lock);
	if (!tbv_queue_count(&recvs->queue))
		return false;
	valid = tbv_abi_read_recv(tbv_queue_entry(&recvs->queue, 0), recvs->max_sges, recv);
	tbv_queue_pop(&recvs->queue, 1);

	for (u32 i = 0; i < recv->sge_count; i++)
		length += recv->sges[i].length;
	recv->length = min_t(u64, length, TBV_MAX_MESSAGE);
	recv->status = valid ? TBV_SUCCESS : TBV_LOC_QP_OP_ERR;
	return true;
}
