// SPDX-License-Identifier: GPL-2.0
/* An RC queue pair for each other rank, and one completion queue. */
#include "options.h"
#include "support/check.h"
#include "support/rdma.h"
#include "support/tcp.h"
#include "transport.h"

/* Another rank is at most one round ahead, but its acknowledgements may lag further. */
#define SLOTS 8

static struct neighbour {
	struct ibv_qp *qp;
	struct ibv_mr *outgoing, *incoming;
	long posted, sent, received;
} neighbours[MAX_RANKS];

static struct device device;
static struct ibv_comp_channel *channel;
static struct ibv_cq *cq;

static uint8_t *slot(const struct ibv_mr *mr, long round)
{
	return (uint8_t *)mr->addr + round % SLOTS * options.size;
}

static struct ibv_sge slot_sge(const struct ibv_mr *mr, long round)
{
	return (struct ibv_sge){ (uintptr_t)slot(mr, round), options.size, mr->lkey };
}

static struct ibv_mr *create_slots(void)
{
	size_t size = SLOTS * options.size;

	return register_memory(device.pd, map_memory(size), size, IBV_ACCESS_LOCAL_WRITE);
}

static void post_receive(int other, long round)
{
	struct ibv_sge sge = slot_sge(neighbours[other].incoming, round);
	struct ibv_recv_wr wr = { .wr_id = other, .sg_list = &sge, .num_sge = 1 }, *bad;

	CHECK_EQUAL(ibv_post_recv(neighbours[other].qp, &wr, &bad), 0);
}

static void connect_to(int other, int fd)
{
	struct ibv_qp_init_attr init = {
		.qp_type = IBV_QPT_RC,
		.send_cq = cq,
		.recv_cq = cq,
		.sq_sig_all = 1,
		.cap.max_send_wr = SLOTS,
		.cap.max_recv_wr = SLOTS,
		.cap.max_send_sge = 1,
		.cap.max_recv_sge = 1,
	};
	struct ibv_qp_attr attr = qp_default_attr(IBV_QPT_RC);
	struct ibv_qp *qp = ibv_create_qp(device.pd, &init);
	struct qp_address local, remote;
	struct ibv_port_attr port;

	CHECK(qp);
	neighbours[other].qp = qp;
	neighbours[other].outgoing = create_slots();
	neighbours[other].incoming = create_slots();
	qp_move(qp, &attr, IBV_QPS_INIT);
	for (long round = 0; round < SLOTS; round++)
		post_receive(other, round);

	local = qp_address(&device, qp);
	tcp_send(fd, &local, sizeof(local));
	tcp_receive(fd, &remote, sizeof(remote));
	qp_aim(&attr, &local, &remote);
	attr.ah_attr.grh.sgid_index = options.gid_index;
	CHECK(!ibv_query_port(device.context, PORT, &port));
	attr.path_mtu = port.active_mtu;
	qp_move(qp, &attr, IBV_QPS_RTR);
	qp_move(qp, &attr, IBV_QPS_RTS);
}

static void rc_open(const int *sockets)
{
	device_open(&device, options.device);
	CHECK(!ibv_query_gid(device.context, PORT, options.gid_index, &device.gid));
	/* The module takes a channel as a sign that the program sleeps. */
	if (options.sleep) {
		channel = ibv_create_comp_channel(device.context);
		CHECK(channel);
	}
	cq = ibv_create_cq(device.context, 2 * SLOTS * MAX_RANKS, NULL, channel, 0);
	CHECK(cq);
	for_each_other(other)
		connect_to(other, sockets[other]);
}

static bool take_completions(void)
{
	struct ibv_wc completions[SLOTS];
	int count = ibv_poll_cq(cq, SLOTS, completions);

	CHECK(count >= 0);
	for (const struct ibv_wc *wc = completions; wc < completions + count; wc++) {
		if (wc->status)
			fail("a work request for rank %d ended with %s", (int)wc->wr_id,
			     status_name(wc->status));
		if (wc->opcode == IBV_WC_RECV) {
			CHECK_EQUAL(wc->byte_len, options.size);
			neighbours[wc->wr_id].received++;
		} else {
			neighbours[wc->wr_id].sent++;
		}
	}
	return count;
}

static void make_progress(void)
{
	struct ibv_cq *notified;
	void *context;

	if (take_completions() || !options.sleep)
		return;
	CHECK(!ibv_req_notify_cq(cq, 0));
	if (take_completions())
		return;
	CHECK(!ibv_get_cq_event(channel, &notified, &context));
	ibv_ack_cq_events(notified, 1);
}

static uint8_t *rc_outgoing(int other, long round)
{
	while (round - neighbours[other].sent >= SLOTS)
		make_progress();
	return slot(neighbours[other].outgoing, round);
}

static double rc_send(int other, long round)
{
	struct ibv_sge sge = slot_sge(neighbours[other].outgoing, round);
	struct ibv_send_wr *bad, wr = {
		.wr_id = other,
		.sg_list = &sge,
		.num_sge = 1,
		.opcode = IBV_WR_SEND,
	};
	double start = now();

	CHECK_EQUAL(ibv_post_send(neighbours[other].qp, &wr, &bad), 0);
	neighbours[other].posted++;
	return now() - start;
}

static void rc_receive(long round)
{
	for_each_other(other)
		while (neighbours[other].received <= round)
			make_progress();
}

static const uint8_t *rc_incoming(int other, long round)
{
	return slot(neighbours[other].incoming, round);
}

static void rc_release(long round)
{
	for_each_other(other)
		post_receive(other, round + SLOTS);
}

static void rc_drain(void)
{
	for_each_other(other)
		while (neighbours[other].sent < neighbours[other].posted)
			make_progress();
}

const struct transport over_rc = {
	.open = rc_open,
	.outgoing = rc_outgoing,
	.send = rc_send,
	.receive = rc_receive,
	.incoming = rc_incoming,
	.release = rc_release,
	.drain = rc_drain,
};
