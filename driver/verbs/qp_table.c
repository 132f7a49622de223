// SPDX-License-Identifier: GPL-2.0
/* Queue pairs by number. A number is a slot with a generation above it. */
#include <linux/random.h>
#include <linux/xarray.h>

#include "engine/rdma/env.h"
#include "verbs.h"

static DEFINE_XARRAY_FLAGS(qps, XA_FLAGS_ALLOC | XA_FLAGS_LOCK_IRQ);
static u32 next_slot; /* under the xarray's lock */
static u32 last_numbers[TBV_MAX_QPS]; /* each belongs to whoever has the slot */

static u32 slot_of(u32 number)
{
	return number % TBV_MAX_QPS;
}

/* The first generation is random, so that a reload does not repeat old numbers. */
static u32 next_number(u32 slot)
{
	u32 number = last_numbers[slot] ?: get_random_u32() * TBV_MAX_QPS + slot;

	do {
		number = (number + TBV_MAX_QPS) & TBV_QPN_MASK;
	} while (number == IB_MULTICAST_QPN);
	last_numbers[slot] = number;
	return number;
}

int tbv_qp_table_reserve(struct tbv_verbs_qp *qp)
{
	u32 slot;

	refcount_set(&qp->users, 1);
	init_completion(&qp->unused);

	if (qp->ib.qp_type == IB_QPT_GSI) {
		qp->ib.qp_num = TBV_GSI_QPN;
		return xa_insert_irq(&qps, TBV_GSI_QPN, NULL, GFP_KERNEL);
	}
	if (xa_alloc_cyclic_irq(&qps, &slot, NULL, XA_LIMIT(TBV_FIRST_QP_SLOT, TBV_MAX_QPS - 1),
				&next_slot, GFP_KERNEL) < 0)
		return -ENOMEM;
	qp->ib.qp_num = next_number(slot);
	return 0;
}

void tbv_qp_table_publish(struct tbv_verbs_qp *qp)
{
	/* A reserved entry needs no memory, so this cannot fail. */
	xa_store_irq(&qps, slot_of(qp->ib.qp_num), qp, GFP_KERNEL);
}

void tbv_qp_table_remove(struct tbv_verbs_qp *qp)
{
	xa_erase_irq(&qps, slot_of(qp->ib.qp_num));
	tbv_qp_table_put(qp);
	wait_for_completion(&qp->unused);
}

static struct tbv_verbs_qp *get_slot(u32 slot)
{
	struct tbv_verbs_qp *qp;
	unsigned long flags;

	xa_lock_irqsave(&qps, flags);
	qp = xa_load(&qps, slot);
	if (qp)
		refcount_inc(&qp->users);
	xa_unlock_irqrestore(&qps, flags);
	return qp;
}

struct tbv_verbs_qp *tbv_qp_table_get(u32 number)
{
	struct tbv_verbs_qp *qp = get_slot(slot_of(number));

	if (!qp || qp->ib.qp_num == number)
		return qp;
	tbv_qp_table_put(qp);
	return NULL;
}

void tbv_qp_table_put(struct tbv_verbs_qp *qp)
{
	if (refcount_dec_and_test(&qp->users))
		complete(&qp->unused);
}

bool tbv_env_qp_unready(struct tbv_peer *peer, u32 number)
{
	struct tbv_verbs_qp *qp = tbv_qp_table_get(number);
	bool unready;

	if (!qp)
		return false;
	unready = qp->ib.qp_type == IB_QPT_UC && READ_ONCE(qp->engine.state) < TBV_QP_RTR;
	tbv_qp_table_put(qp);
	return unready;
}

static void fail_and_flush(struct tbv_verbs_qp *qp)
{
	struct tbv_qp_locks locks;

	tbv_verbs_qp_lock(qp, &locks);
	tbv_verbs_qp_abort(qp);
	tbv_verbs_qp_unlock(qp, &locks);
	tbv_flush_finish(qp);
}

void tbv_qp_table_fail_users(void)
{
	for (u32 slot = TBV_FIRST_QP_SLOT; slot < TBV_MAX_QPS; slot++) {
		struct tbv_verbs_qp *qp = get_slot(slot);

		if (!qp)
			continue;
		if (qp->user) {
			fail_and_flush(qp);
			flush_work(&qp->event_work);
		}
		tbv_qp_table_put(qp);
	}
}
