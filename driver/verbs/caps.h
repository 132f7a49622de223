/* SPDX-License-Identifier: GPL-2.0 */
/* The device's limits. docs/verbs.md states them. */
#ifndef TBV_VERBS_CAPS_H
#define TBV_VERBS_CAPS_H

#include <linux/atomic.h>
#include <linux/sizes.h>

#include "engine/rdma/qp.h"

#define TBV_PORT 1
#define TBV_GIDS 64
#define TBV_PSN_MASK GENMASK(23, 0)

#define TBV_GSI_QPN 1
#define TBV_FIRST_QP_SLOT 2 /* InfiniBand keeps 0 and 1 for management */
#define TBV_MAX_WRS (SZ_32K - 1)
#define TBV_MAX_CQES (SZ_1M - 1)
#define TBV_MAX_CQS SZ_16K
#define TBV_MAX_SRQS SZ_4K
#define TBV_MAX_PDS SZ_16K
#define TBV_MAX_AHS SZ_64K
#define TBV_MAX_MRS SZ_128K
#define TBV_MAX_MWS SZ_64K
#define TBV_MAX_MR_SIZE (256ULL * SZ_1G)
#define TBV_MAX_FAST_REG_PAGES 512
#define TBV_MAX_MEMBERSHIPS SZ_1K

/* At most this many UC QPs get a 2 MiB unexpected-message queue, which can fill two cables. */
#define TBV_WIDE_UC_QPS 32
#define TBV_WIDE_UC_ORDER 4

/* Counts one more object of a kind, unless there are as many as the limit. */
static inline bool tbv_quota_take(atomic_t *used, int limit)
{
	return atomic_add_unless(used, 1, limit);
}

#endif
