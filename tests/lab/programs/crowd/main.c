// SPDX-License-Identifier: GPL-2.0
/*
 * A crowd of QPs whose sends wait for receives that never come. The client also
 * posts receives of its own. It prints "waiting", and once its link has ended it
 * checks that every request was flushed, in order.
 */
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "support/check.h"
#include "support/rdma.h"
#include "support/tcp.h"

#define TCP_PORT 18700
#define USAGE "usage: tbv-crowd rc|uc QPS DEPTH [SERVER]"

enum queue {
	SENDS,
	RECEIVES,
	QUEUES
};

struct member {
	struct ibv_qp *qp;
	uint32_t completed[QUEUES];
};

static struct device device;
static struct ibv_cq *cq;
static struct member *members;
static enum ibv_qp_type type;
static uint32_t count, depth;

void report_failure(const char *message)
{
	fprintf(stderr, "tbv-crowd: %s\n", message);
	exit(1);
}

static uint64_t request_id(uint32_t member, enum queue queue, uint32_t index)
{
	return (uint64_t)(member * QUEUES + queue) << 32 | index;
}

static void connect_all(int socket, bool client)
{
	struct ibv_qp_init_attr init = { .qp_type = type, .sq_sig_all = 1 };
	struct qp_address *ours = calloc(count, sizeof(*ours));
	struct qp_address *theirs = calloc(count, sizeof(*theirs));
	size_t size = count * sizeof(*ours);
	char ready = 0;

	CHECK(ours && theirs);
	init.send_cq = cq;
	init.recv_cq = cq;
	for (uint32_t i = 0; i < count; i++) {
		init.cap = (struct ibv_qp_cap){ client ? depth : 1, client ? depth : 1, 1, 1, 0 };
		members[i].qp = ibv_create_qp(device.pd, &init);
		CHECK(members[i].qp);
		ours[i] = qp_address(&device, members[i].qp);
	}
	if (client)
		tcp_send(socket, ours, size);
	tcp_receive(socket, theirs, size);
	if (!client)
		tcp_send(socket, ours, size);
	for (uint32_t i = 0; i < count; i++) {
		struct ibv_qp_attr attr = qp_default_attr(type);

		qp_aim(&attr, &ours[i], &theirs[i]);
		for (enum ibv_qp_state state = IBV_QPS_INIT; state <= IBV_QPS_RTS; state++)
			qp_move(members[i].qp, &attr, state);
	}
	tcp_send(socket, &ready, 1);
	tcp_receive(socket, &ready, 1);
	free(ours);
	free(theirs);
}

static void post_all(void)
{
	struct ibv_send_wr *sends = calloc(depth, sizeof(*sends)), *bad_send;
	struct ibv_recv_wr receive = {}, *bad_receive;

	CHECK(sends);
	for (uint32_t i = 0; i < count; i++) {
		for (uint32_t index = 0; index < depth; index++) {
			receive.wr_id = request_id(i, RECEIVES, index);
			CHECK_EQUAL(ibv_post_recv(members[i].qp, &receive, &bad_receive), 0);
			sends[index].wr_id = request_id(i, SENDS, index);
			sends[index].opcode = IBV_WR_SEND;
			sends[index].next = index + 1 < depth ? &sends[index + 1] : NULL;
		}
		CHECK_EQUAL(ibv_post_send(members[i].qp, sends, &bad_send), 0);
	}
	free(sends);
}

static void await_failures(void)
{
	struct pollfd events = { .fd = device.context->async_fd, .events = POLLIN };
	struct ibv_async_event event;

	for (uint32_t failed = 0; failed < count;) {
		CHECK_EQUAL(poll(&events, 1, -1), 1);
		CHECK(!ibv_get_async_event(device.context, &event));
		failed += event.event_type == IBV_EVENT_QP_FATAL;
		ibv_ack_async_event(&event);
	}
}

static void check_completion(const struct ibv_wc *wc)
{
	uint32_t member = (wc->wr_id >> 32) / QUEUES, queue = (wc->wr_id >> 32) % QUEUES;
	uint32_t index = wc->wr_id;

	CHECK(member < count);
	CHECK_EQUAL(wc->qp_num, members[member].qp->qp_num);
	CHECK_EQUAL(index, members[member].completed[queue]++);
	if (queue == SENDS && type == IBV_QPT_UC)
		CHECK(wc->status == IBV_WC_SUCCESS || wc->status == IBV_WC_WR_FLUSH_ERR);
	else if (queue == SENDS && !index)
		CHECK_EQUAL(wc->status, IBV_WC_RETRY_EXC_ERR);
	else
		CHECK_EQUAL(wc->status, IBV_WC_WR_FLUSH_ERR);
}

int main(int argc, char **argv)
{
	bool client = argc == 5;
	uint32_t requests;
	struct ibv_wc wc;

	if (argc < 4 || argc > 5 || (strcmp(argv[1], "rc") && strcmp(argv[1], "uc")))
		fail(USAGE);
	type = strcmp(argv[1], "rc") ? IBV_QPT_UC : IBV_QPT_RC;
	count = strtoul(argv[2], NULL, 10);
	depth = strtoul(argv[3], NULL, 10);
	if (!count || !depth)
		fail(USAGE);
	requests = client ? count * depth * QUEUES : 1;

	device_open(&device, "tbv0");
	cq = ibv_create_cq(device.context, requests, NULL, NULL, 0);
	members = calloc(count, sizeof(*members));
	CHECK(cq && members);
	connect_all(client ? tcp_connect(argv[4], TCP_PORT) : tcp_accept(tcp_listen(TCP_PORT)),
		    client);
	if (client)
		post_all();
	puts("waiting");
	fflush(stdout);

	await_failures();
	if (!client)
		return 0;
	for (uint32_t done = 0; done < requests; done++) {
		while (!ibv_poll_cq(cq, 1, &wc))
			usleep(1000);
		check_completion(&wc);
	}
	CHECK_EQUAL(ibv_poll_cq(cq, 1, &wc), 0);
	printf("flushed %u\n", requests);
	return 0;
}
