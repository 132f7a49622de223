// SPDX-License-Identifier: GPL-2.0
#include "observe.h"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "judge.h"

#define ALL_ATTRIBUTES (2 * IBV_QP_DEST_QPN - 1)
#define REST_US 500

double patience = 10;

static struct observation seen[SIDES];
static unsigned int successes[IBV_QPT_UD + 1][IBV_WR_ATOMIC_WRITE + 1];
static unsigned int statuses[IBV_WC_GENERAL_ERR + 1];

/* Soft-RoCE works in kernel threads. It is idle when this is the only task that can run. */
static void wait_for_idle_kernel(double deadline)
{
	static int file;
	char text[80];
	int runnable;

	if (!file)
		file = open("/proc/loadavg", O_RDONLY);
	do {
		if (now() > deadline)
			fail("the host is never idle");
		sched_yield();
		memset(text, 0, sizeof(text));
		CHECK(pread(file, text, sizeof(text) - 1, 0) > 0);
		CHECK(sscanf(text, "%*s %*s %*s %d/", &runnable) == 1);
	} while (runnable > 1);
}

static int work_queue_of(const struct completion *completion)
{
	return 2 * qp_index(completion->qp) + completion->work->receive;
}

static void add_completion(int side, int cq, const struct ibv_wc *wc)
{
	struct observation *observation = &seen[side];
	struct completion new = { .wc = *wc, .cq = cq }, *place;

	FOR_EACH(qp, world.qps)
		if (qp->qp[side]->qp_num == wc->qp_num)
			new.qp = qp;
	if (!new.qp || wc->wr_id >= world.work_count)
		fail("side %d completed #%lu on an unknown QP, or unasked", side, wc->wr_id);
	new.work = &world.work[wc->wr_id];

	CHECK(observation->count < (int)COUNT_OF(observation->completions));
	place = &observation->completions[observation->count++];
	for (; place > observation->completions && work_queue_of(place - 1) > work_queue_of(&new);
	     place--)
		*place = place[-1];
	*place = new;
}

static int row_of(const struct ibv_async_event *event)
{
	switch (event->event_type) {
	case IBV_EVENT_QP_FATAL:
	case IBV_EVENT_QP_REQ_ERR:
	case IBV_EVENT_QP_ACCESS_ERR:
	case IBV_EVENT_COMM_EST:
	case IBV_EVENT_SQ_DRAINED:
	case IBV_EVENT_QP_LAST_WQE_REACHED:
		return qp_index(event->element.qp->qp_context);
	default:
		return QPS;
	}
}

static void gather_events(int side)
{
	struct ibv_context *context = world.devices[side].context;
	struct pollfd files[] = { { context->async_fd, POLLIN, 0 },
				  { world.channels[side]->fd, POLLIN, 0 } };
	struct ibv_async_event event;
	struct ibv_cq *cq;
	void *twins;

	while (poll(files, COUNT_OF(files), 0) > 0) {
		if (files[0].revents) {
			CHECK(!ibv_get_async_event(context, &event));
			CHECK(event.event_type < EVENT_TYPES);
			seen[side].events[row_of(&event)][event.event_type]++;
			ibv_ack_async_event(&event);
		}
		if (files[1].revents) {
			CHECK(!ibv_get_cq_event(world.channels[side], &cq, &twins));
			seen[side].notifications[(struct cq *)twins - world.cqs]++;
			ibv_ack_cq_events(cq, 1);
		}
	}
}

static void gather(int side)
{
	struct ibv_qp_init_attr init;
	struct ibv_wc wc;

	for (int cq = 0; cq < CQS; cq++)
		while (ibv_poll_cq(world.cqs[cq].cq[side], 1, &wc) > 0)
			add_completion(side, cq, &wc);
	gather_events(side);
	for (int i = 0; i < QPS; i++)
		CHECK(!ibv_query_qp(world.qps[i].qp[side], &seen[side].qps[i], ALL_ATTRIBUTES,
				    &init));
	CHECK(!ibv_query_srq(world.srq[side], &seen[side].srq));
}

/* Where Soft-RoCE has failed a whole QP and we only its send queue, ours follows. */
static void follow_into_error(void)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_ERR };

	for (int i = 0; i < QPS; i++)
		if (seen[OURS].qps[i].qp_state == IBV_QPS_SQE &&
		    seen[SOFT_ROCE].qps[i].qp_state == IBV_QPS_ERR &&
		    world.qps[i].type != IBV_QPT_RC && accepted(SEND_QUEUE_ERROR))
			CHECK(!ibv_modify_qp(world.qps[i].qp[OURS], &attr, IBV_QP_STATE));
}

static bool has_completed(const struct work *work)
{
	for (int i = 0; i < seen[OURS].count; i++)
		if (seen[OURS].completions[i].work == work)
			return true;
	return false;
}

static void note_completions(int side, const char *prefix)
{
	for (int i = 0; i < seen[side].count; i++) {
		const struct completion *completion = &seen[side].completions[i];

		note("  %s#%lu on qp%d: %s", prefix, completion->wc.wr_id, qp_index(completion->qp),
		     status_name(completion->wc.status));
	}
}

static void take_as_agreed(void)
{
	note_completions(OURS, "");
	for (int i = 0; i < seen[OURS].count; i++) {
		const struct completion *completion = &seen[OURS].completions[i];
		struct work *work = completion->work;

		work->pending = false;
		work->status = completion->wc.status;
		statuses[work->status]++;
		if (!work->receive && work->status == IBV_WC_SUCCESS)
			successes[completion->qp->type][work->opcode]++;
	}
	for (int i = 0; i < QPS; i++)
		world.qps[i].state = seen[OURS].qps[i].qp_state;
	/* Soft-RoCE slept through an error, and is still armed. */
	for (int i = 0; i < CQS; i++)
		if (seen[OURS].notifications[i] > seen[SOFT_ROCE].notifications[i])
			CHECK(!ibv_req_notify_cq(world.cqs[i].cq[OURS], true));
	memset(seen, 0, sizeof(seen));
}

void settle(const struct work *awaited)
{
	double deadline = now() + patience;
	const char *difference;

	for (int round = 0;; round++) {
		/* The last look begins after the deadline, so a stalled host is no failure. */
		bool late = now() > deadline;

		wait_for_idle_kernel(now() + 10 * patience);
		gather(OURS);
		gather(SOFT_ROCE);
		difference = first_difference(seen);
		if (!difference && awaited && !has_completed(awaited))
			difference = "neither device completed the last request";
		if (!difference)
			break;
		if (late) {
			note_completions(OURS, "ours: ");
			note_completions(SOFT_ROCE, "Soft-RoCE: ");
			fail("%s", difference);
		}
		follow_into_error();
		if (round)
			usleep(REST_US);
	}
	take_as_agreed();
}

void print_completions(void)
{
	for (size_t type = 0; type < COUNT_OF(successes); type++)
		for (size_t opcode = 0; opcode < COUNT_OF(*successes); opcode++)
			if (successes[type][opcode])
				printf("success %zu/%zu %u\n", type, opcode,
				       successes[type][opcode]);
	for (size_t status = 0; status < COUNT_OF(statuses); status++)
		if (statuses[status])
			printf("status %s %u\n", status_name(status), statuses[status]);
}
