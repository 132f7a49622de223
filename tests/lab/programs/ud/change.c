// SPDX-License-Identifier: GPL-2.0
/* Changes of state while sends wait for a slow cable. Each prints how many sends succeeded. */
#include <stdio.h>

#include "ud.h"

/* Far more than the rings and the module's queue hold. */
#define BACKLOG 1000
#define QUIET_SECONDS 0.2

static struct sender sender;
static struct destination destination;
static uint32_t successes;

/* In one call, because a slow guest could not outrun the cable with a call for each. */
static void post(uint32_t count)
{
	struct ibv_sge sge = { (uintptr_t)sender.mr->addr, MTU, sender.mr->lkey };
	static struct ibv_send_wr list[BACKLOG];
	struct ibv_send_wr *bad;

	for (uint32_t i = 0; i < count; i++)
		list[i] = (struct ibv_send_wr){
			.wr_id = sender.posted++,
			.next = i + 1 < count ? &list[i + 1] : NULL,
			.sg_list = &sge,
			.num_sge = 1,
			.opcode = IBV_WR_SEND,
			.wr.ud = { destination.ah, destination.qp, QKEY },
		};
	CHECK_EQUAL(ibv_post_send(sender.qp, list, &bad), 0);
}

static enum ibv_wc_status next_status(void)
{
	enum ibv_wc_status status;

	while (!sender_poll(&sender, &status))
		rest();
	successes += status == IBV_WC_SUCCESS;
	return status;
}

static void expect_until(uint32_t end, enum ibv_wc_status status)
{
	while (sender.completed < end)
		CHECK_EQUAL(next_status(), status);
}

/* Takes what has completed, which must leave some sends outstanding. */
static void take_successes(void)
{
	enum ibv_wc_status status;

	for (; sender_poll(&sender, &status); successes++)
		CHECK_EQUAL(status, IBV_WC_SUCCESS);
	CHECK(sender.completed < sender.posted);
}

static void expect_quiet(struct ibv_cq *cq)
{
	struct ibv_wc wc;

	for (double end = now() + QUIET_SECONDS; now() < end; rest())
		CHECK_EQUAL(ibv_poll_cq(cq, 1, &wc), 0);
}

static struct ibv_qp_attr query(void)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	CHECK_EQUAL(ibv_query_qp(sender.qp, &attr, IBV_QP_STATE, &init), 0);
	return attr;
}

static void move(enum ibv_qp_state state, int mask)
{
	struct ibv_qp_attr attr = { .qp_state = state, .en_sqd_async_notify = 1 };

	CHECK_EQUAL(ibv_modify_qp(sender.qp, &attr, IBV_QP_STATE | mask), 0);
}

static void drain(void)
{
	struct ibv_async_event event;

	move(IBV_QPS_SQD, IBV_QP_EN_SQD_ASYNC_NOTIFY);
	while (ibv_get_async_event(device.context, &event))
		rest();
	CHECK_EQUAL(event.event_type, IBV_EVENT_SQ_DRAINED);
	ibv_ack_async_event(&event);
	CHECK(!query().sq_draining);
	take_successes();
	post(1);
	expect_quiet(sender.qp->send_cq);
	move(IBV_QPS_RTS, 0);
}

static void bad_request(void)
{
	sender_post(&sender, destination, MTU + 1, 0);
	post(BACKLOG);
	expect_until(BACKLOG, IBV_WC_SUCCESS);
	CHECK_EQUAL(next_status(), IBV_WC_LOC_LEN_ERR);
	CHECK_EQUAL(query().qp_state, IBV_QPS_SQE);
	/* Nothing that was posted before this may be sent, however far the flush has come. */
	move(IBV_QPS_RTS, 0);
	post(1);
	expect_until(sender.posted - 1, IBV_WC_WR_FLUSH_ERR);
}

static void error(void)
{
	enum ibv_wc_status status;

	move(IBV_QPS_ERR, 0);
	post(1);
	do {
		status = next_status();
	} while (status == IBV_WC_SUCCESS);
	CHECK(successes < BACKLOG);
	CHECK_EQUAL(status, IBV_WC_WR_FLUSH_ERR);
	expect_until(sender.posted, IBV_WC_WR_FLUSH_ERR);
}

static void reset(void)
{
	move(IBV_QPS_RESET, 0);
	take_successes();
	sender.completed = sender.posted;
	for (enum ibv_qp_state state = IBV_QPS_INIT; state <= IBV_QPS_RTS; state++)
		set_state(sender.qp, state);
	expect_quiet(sender.qp->send_cq);
	post(1);
}

static void destroy(void)
{
	struct ibv_qp gone = *sender.qp;

	CHECK_EQUAL(ibv_destroy_qp(sender.qp), 0);
	sender.qp = &gone;
	take_successes();
	expect_quiet(gone.send_cq);
	sender_open(&sender, 1);
	post(1);
}

void change_state_under_load(const char *change, struct destination to)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} changes[] = {
		{ "drain", drain }, { "bad-request", bad_request }, { "error", error },
		{ "reset", reset }, { "destroy", destroy },
	};
	size_t i = 0;

	while (strcmp(changes[i].name, change))
		CHECK(++i < COUNT_OF(changes));
	destination = to;
	sender_open(&sender, 2 * BACKLOG + 2);
	post(BACKLOG);
	changes[i].run();
	expect_until(sender.posted, IBV_WC_SUCCESS);
	printf("%u\n", successes);
}
