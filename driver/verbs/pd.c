// SPDX-License-Identifier: GPL-2.0
/* Protection domains. One is known by its address alone. */
#include "caps.h"
#include "ops.h"

struct tbv_pd {
	struct ib_pd ib;
};

static atomic_t pd_count;

static int tbv_alloc_pd(struct ib_pd *pd, struct ib_udata *udata)
{
	return tbv_quota_take(&pd_count, TBV_MAX_PDS) ? 0 : -ENOMEM;
}

static int tbv_dealloc_pd(struct ib_pd *pd, struct ib_udata *udata)
{
	atomic_dec(&pd_count);
	return 0;
}

const struct ib_device_ops tbv_pd_ops = {
	.alloc_pd = tbv_alloc_pd,
	.dealloc_pd = tbv_dealloc_pd,
	INIT_RDMA_OBJ_SIZE(ib_pd, tbv_pd, ib),
};
