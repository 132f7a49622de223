/* SPDX-License-Identifier: GPL-2.0 */
/* The objects of one sequence. Each exists twice, once on each device. */
#ifndef WORLD_H
#define WORLD_H

#include <sys/param.h>

#include "differences.h"
#include "sequence.h"
#include "support/rdma.h"

enum {
	OURS,
	SOFT_ROCE,
	SIDES
};

#define PDS 2 /* QPs are in the first, so the second's objects are foreign to them */
#define CQS 2
#define QPS 6 /* partners are neighbours */
#define REGIONS 4 /* the first stays, and allows everything */
#define WINDOWS 3
#define MAX_SGES 4
#define MAX_WORK 4096
#define SEND_DEPTH 63
#define CQ_DEPTH 255

/* No request's source overlaps its destination. Regions begin and end in the margins. */
#define MARGIN 4096
#define ZONE_SIZE 12288
#define SOURCES MARGIN
#define RESULTS (SOURCES + ZONE_SIZE)
#define RECEIVES (RESULTS + ZONE_SIZE)
#define TARGETS (RECEIVES + ZONE_SIZE)
#define MEMORY_SIZE (TARGETS + ZONE_SIZE + MARGIN)
#define MAX_LENGTH 9000
/* The address by which both devices know the first byte. */
#define IOVA 0x40000000

#define GRH_SIZE 40

struct span {
	uint32_t offset;
	uint32_t length;
};

struct region {
	struct ibv_mr *mr[SIDES];
	struct span span;
};

struct window {
	struct ibv_mw *mw[SIDES];
	struct qp *bound_by;
	struct span span;
	bool zero_based;
};

struct cq {
	struct ibv_cq *cq[SIDES];
};

struct qp {
	struct ibv_qp *qp[SIDES];
	enum ibv_qp_type type;
	enum ibv_qp_state state; /* when the devices last agreed */
	struct ibv_qp_attr attr; /* what it is given on its way to RTS */
	bool shares; /* it uses the SRQ */
	bool in_step; /* it and its partner were connected together, and not reset since */
	bool impatient; /* it has a short timeout, for this step only */
	unsigned int sends; /* posted since it was reset */
};

/* A work request. Its index is its ID. */
struct work {
	struct qp *qp; /* NULL for the SRQ */
	bool receive;
	bool pending;
	enum ibv_wr_opcode opcode;
	enum ibv_wc_status status; /* once it is no longer pending */
	struct span spans[MAX_SGES]; /* the memory that it may write */
};

struct world {
	struct device devices[SIDES];
	struct ibv_device_attr limits[SIDES];
	struct ibv_comp_channel *channels[SIDES];
	uint8_t *memory[SIDES];
	struct ibv_pd *pds[PDS][SIDES];
	struct ibv_ah *ahs[PDS][SIDES];
	struct ibv_srq *srq[SIDES];
	struct cq cqs[CQS];
	struct qp qps[QPS];
	struct region regions[REGIONS];
	struct window windows[WINDOWS];
	uint32_t dead_key[SIDES]; /* of a region that has gone */
	struct work work[MAX_WORK];
	unsigned int work_count;
};

extern struct world world;

#define FOR_EACH(item, array) \
	for (__auto_type item = (array); item < (array) + COUNT_OF(array); item++)
#define FOR_SIDES for (int side = 0; side < SIDES; side++)
#define ANY(array) (&(array)[below(COUNT_OF(array))])

/* Makes a call on each side, and gives the result, which must be the same. */
#define ON_BOTH(call)                           \
	({                                      \
		int results[SIDES];             \
		FOR_SIDES                       \
			results[side] = (call); \
		same_result(results, #call);    \
	})
/* The same for a call that returns an object, or sets errno. */
#define CREATE(twins, call) ON_BOTH(((twins)[side] = (call)) ? 0 : errno)

int same_result(const int *results, const char *call);

void world_open(void);

static inline int qp_index(const struct qp *qp)
{
	return qp - world.qps;
}

static inline struct qp *partner_of(const struct qp *qp)
{
	return &world.qps[qp_index(qp) ^ 1];
}

static inline bool qp_receives(const struct qp *qp)
{
	return qp->state >= IBV_QPS_RTR && qp->state != IBV_QPS_ERR;
}

struct work *new_work(struct qp *qp);

static inline uint64_t work_id(const struct work *work)
{
	return work - world.work;
}

#endif
