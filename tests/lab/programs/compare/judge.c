// SPDX-License-Identifier: GPL-2.0
/* Only fields that the specification defines for a state, status or opcode are compared. */
#include "judge.h"

#include <netinet/ip.h>
#include <stdio.h>

/* The kernel's number for IBV_WC_WITH_INV. */
#define KERNEL_WITH_INV (1 << 2)

static const struct observation *ours, *theirs;
static char subject[40], difference[200];

static void compare(const char *field, long long our_value, long long their_value)
{
	if (our_value != their_value && !*difference)
		snprintf(difference, sizeof(difference), "%s: %s is %lld, and %lld on Soft-RoCE",
			 subject, field, our_value, their_value);
}

#define ABOUT(...) snprintf(subject, sizeof(subject), __VA_ARGS__)
#define COMPARE(field) compare(#field, a->field, b->field)

static bool we_gave(const struct qp *qp, bool receive, enum ibv_wc_status status)
{
	for (const struct completion *c = ours->completions; c < ours->completions + ours->count;
	     c++)
		if (c->qp == qp && c->work->receive == receive && c->wc.status == status)
			return true;
	return false;
}

static bool status_accepted(const struct completion *completion, enum ibv_wc_status their_status)
{
	enum ibv_wc_status status = completion->wc.status;

	if (completion->work->receive)
		return (status == IBV_WC_LOC_LEN_ERR || status == IBV_WC_LOC_PROT_ERR) &&
		       their_status == IBV_WC_LOC_QP_OP_ERR && accepted(RECEIVE_ERROR_STATUS);
	if (status == IBV_WC_REM_INV_REQ_ERR && their_status == IBV_WC_REM_OP_ERR)
		return we_gave(partner_of(completion->qp), true, IBV_WC_LOC_LEN_ERR) &&
		       accepted(RECEIVE_ERROR_STATUS);
	return (status == IBV_WC_LOC_PROT_ERR || status == IBV_WC_LOC_QP_OP_ERR ||
		status == IBV_WC_MW_BIND_ERR) &&
	       their_status == IBV_WC_WR_FLUSH_ERR && accepted(LOCAL_ERROR_STATUS);
}

/* Gives Soft-RoCE our bytes for a part of a request's buffer, so that they compare equal. */
static void excuse_bytes(const struct work *work, uint32_t start, uint32_t length)
{
	FOR_EACH(span, work->spans) {
		uint32_t skipped = MIN(start, span->length);
		uint32_t piece = MIN(length, span->length - skipped), at = span->offset + skipped;

		if (at < MEMORY_SIZE)
			memcpy(world.memory[SOFT_ROCE] + at, world.memory[OURS] + at,
			       MIN(piece, MEMORY_SIZE - at));
		start -= skipped;
		length -= piece;
	}
}

static int qp_numbered(uint32_t number, int side)
{
	FOR_EACH(qp, world.qps)
		if (qp->qp[side]->qp_num == number)
			return qp_index(qp);
	return -1 - side;
}

static int window_keyed(uint32_t key, int side)
{
	FOR_EACH(window, world.windows)
		if (window->mw[side] && window->mw[side]->rkey == key)
			return window - world.windows;
	return -1 - side;
}

static void compare_datagram(const struct work *work, const struct ibv_wc *a,
			     const struct ibv_wc *b)
{
	const uint32_t header = GRH_SIZE - sizeof(struct iphdr);

	compare("src_qp", qp_numbered(a->src_qp, OURS), qp_numbered(b->src_qp, SOFT_ROCE));
	COMPARE(pkey_index);
	if (!accepted(UD_HEADER)) {
		COMPARE(sl);
		return;
	}
	excuse_bytes(work, header + offsetof(struct iphdr, tot_len), 2);
	excuse_bytes(work, header + offsetof(struct iphdr, id), 2);
	excuse_bytes(work, header + offsetof(struct iphdr, check), 2);
}

static void compare_receive(const struct completion *completion, const struct ibv_wc *b)
{
	const struct ibv_wc *a = &completion->wc;
	unsigned int flags = b->wc_flags;

	if (completion->qp->type == IBV_QPT_UD)
		compare_datagram(completion->work, a, b);
	else if (accepted(RECEIVE_FLAGS))
		flags &= ~IBV_WC_GRH;
	if (flags & KERNEL_WITH_INV && accepted(RECEIVE_FLAGS))
		flags ^= KERNEL_WITH_INV | IBV_WC_WITH_INV;

	compare("wc_flags", a->wc_flags, flags);
	COMPARE(byte_len);
	if (flags & IBV_WC_WITH_IMM)
		COMPARE(imm_data);
	if (flags & IBV_WC_WITH_INV)
		compare("the invalidated window", window_keyed(a->invalidated_rkey, OURS),
			window_keyed(b->invalidated_rkey, SOFT_ROCE));
}

static bool may_be_half_written(const struct completion *completion)
{
	if (completion->work->receive)
		return completion->wc.status == IBV_WC_LOC_LEN_ERR;
	return completion->work->opcode == IBV_WR_RDMA_WRITE_WITH_IMM &&
	       completion->wc.status == IBV_WC_RNR_RETRY_EXC_ERR;
}

static void compare_completion(const struct completion *our, const struct completion *their)
{
	const struct ibv_wc *a = &our->wc, *b = &their->wc;

	ABOUT("completion #%lu", a->wr_id);
	COMPARE(wr_id);
	compare("the QP", qp_index(our->qp), qp_index(their->qp));
	compare("the CQ", our->cq, their->cq);
	if (!status_accepted(our, b->status))
		COMPARE(status);
	if (may_be_half_written(our) && accepted(FAILED_BUFFERS))
		excuse_bytes(our->work, 0, UINT32_MAX);
	if (*difference || a->status != IBV_WC_SUCCESS)
		return;

	COMPARE(opcode);
	if (our->work->receive)
		compare_receive(our, b);
	else if (a->opcode == IBV_WC_RDMA_READ || a->opcode == IBV_WC_COMP_SWAP ||
		 a->opcode == IBV_WC_FETCH_ADD)
		COMPARE(byte_len);
}

static bool event_accepted(const struct qp *qp, enum ibv_event_type type, int our_count,
			   int their_count)
{
	bool missing = our_count == 1 && !their_count, extra = their_count > our_count;

	switch (type) {
	case IBV_EVENT_COMM_EST:
		return missing && qp->state == IBV_QPS_RTR && accepted(MISSING_EVENTS);
	case IBV_EVENT_QP_REQ_ERR:
		return missing && we_gave(partner_of(qp), false, IBV_WC_REM_INV_REQ_ERR) &&
		       accepted(MISSING_EVENTS);
	case IBV_EVENT_QP_ACCESS_ERR:
		return missing && we_gave(partner_of(qp), false, IBV_WC_REM_ACCESS_ERR) &&
		       accepted(MISSING_EVENTS);
	case IBV_EVENT_QP_FATAL:
		return missing && qp->type == IBV_QPT_UD &&
		       we_gave(qp, true, IBV_WC_LOC_PROT_ERR) && accepted(MISSING_EVENTS);
	case IBV_EVENT_SQ_DRAINED:
		return extra &&
		       (qp->state == IBV_QPS_SQD || !ours->qps[qp_index(qp)].en_sqd_async_notify) &&
		       accepted(EXTRA_EVENTS);
	case IBV_EVENT_QP_LAST_WQE_REACHED:
		return extra && (our_count || qp->state == IBV_QPS_ERR) && accepted(EXTRA_EVENTS);
	default:
		return false;
	}
}

static void compare_events(int row)
{
	for (int type = 0; type < EVENT_TYPES; type++) {
		int our_count = ours->events[row][type], their_count = theirs->events[row][type];

		if (our_count == their_count ||
		    (row < QPS && event_accepted(&world.qps[row], type, our_count, their_count)))
			continue;
		ABOUT("the events of qp%d", row);
		compare(ibv_event_type_str(type), our_count, their_count);
	}
}

static void compare_notifications(int cq)
{
	bool failure = false;

	for (int i = 0; i < ours->count; i++)
		failure |= ours->completions[i].cq == cq && ours->completions[i].wc.status;
	if (failure && ours->notifications[cq] == 1 && !theirs->notifications[cq] &&
	    accepted(SOLICITED_ERRORS))
		return;
	ABOUT("cq%d", cq);
	compare("the number of notifications", ours->notifications[cq], theirs->notifications[cq]);
}

static void compare_depth(const char *field, int our_depth, int their_depth)
{
	bool rounded = powerof2(their_depth) && our_depth < their_depth &&
		       2 * our_depth > their_depth;

	if (!rounded || !accepted(READ_DEPTH))
		compare(field, our_depth, their_depth);
}

static void compare_responder(const struct qp *qp, const struct ibv_qp_attr *a,
			      const struct ibv_qp_attr *b)
{
	COMPARE(path_mtu);
	compare("dest_qp_num", a->dest_qp_num == partner_of(qp)->qp[OURS]->qp_num,
		b->dest_qp_num == partner_of(qp)->qp[SOFT_ROCE]->qp_num);
	compare("dgid", memcmp(&a->ah_attr.grh.dgid, &b->ah_attr.grh.dgid, sizeof(union ibv_gid)),
		0);
	COMPARE(ah_attr.grh.sgid_index);
	COMPARE(ah_attr.grh.hop_limit);
	COMPARE(ah_attr.grh.traffic_class);
	if ((qp->in_step && !partner_of(qp)->sends) || !accepted(PSN_UNIT))
		COMPARE(rq_psn);
	if (qp->type != IBV_QPT_RC)
		return;
	COMPARE(min_rnr_timer);
	compare_depth("max_dest_rd_atomic", a->max_dest_rd_atomic, b->max_dest_rd_atomic);
}

static void compare_requester(const struct qp *qp, const struct ibv_qp_attr *a,
			      const struct ibv_qp_attr *b)
{
	if (!qp->sends || !accepted(PSN_UNIT))
		COMPARE(sq_psn);
	if (a->qp_state == IBV_QPS_SQD)
		COMPARE(sq_draining);
	if (qp->type != IBV_QPT_RC)
		return;
	COMPARE(timeout);
	COMPARE(retry_cnt);
	COMPARE(rnr_retry);
	compare_depth("max_rd_atomic", a->max_rd_atomic, b->max_rd_atomic);
}

static void compare_qp(const struct qp *qp, const struct ibv_qp_attr *a,
		       const struct ibv_qp_attr *b)
{
	ABOUT("qp%d", qp_index(qp));
	COMPARE(qp_state);
	if (a->qp_state == IBV_QPS_RESET || a->qp_state == IBV_QPS_ERR)
		return;

	COMPARE(port_num);
	COMPARE(pkey_index);
	if (qp->type == IBV_QPT_UD)
		COMPARE(qkey);
	else
		COMPARE(qp_access_flags);
	if (a->qp_state >= IBV_QPS_RTR && qp->type != IBV_QPT_UD)
		compare_responder(qp, a, b);
	if (a->qp_state >= IBV_QPS_RTS)
		compare_requester(qp, a, b);
}

static void compare_srq(const struct ibv_srq_attr *a, const struct ibv_srq_attr *b)
{
	ABOUT("the SRQ");
	COMPARE(max_wr);
	COMPARE(max_sge);
	COMPARE(srq_limit);
}

static void compare_memory(const uint8_t *a, const uint8_t *b)
{
	size_t at = 0;

	if (!memcmp(a, b, MEMORY_SIZE))
		return;
	while (at < MEMORY_SIZE - 1 && a[at] == b[at])
		at++;
	ABOUT("memory at %zu", at);
	compare("the byte", a[at], b[at]);
}

const char *first_difference(const struct observation seen[SIDES])
{
	ours = &seen[OURS];
	theirs = &seen[SOFT_ROCE];
	*difference = 0;

	ABOUT("completions");
	compare("their number", ours->count, theirs->count);
	for (int i = 0; i < ours->count && !*difference; i++)
		compare_completion(&ours->completions[i], &theirs->completions[i]);
	for (int i = 0; i < QPS; i++)
		compare_qp(&world.qps[i], &ours->qps[i], &theirs->qps[i]);
	for (int row = 0; row <= QPS; row++)
		compare_events(row);
	for (int cq = 0; cq < CQS; cq++)
		compare_notifications(cq);
	compare_srq(&ours->srq, &theirs->srq);
	compare_memory(world.memory[OURS], world.memory[SOFT_ROCE]);
	return *difference ? difference : NULL;
}
