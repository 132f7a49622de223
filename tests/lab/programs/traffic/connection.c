// SPDX-License-Identifier: GPL-2.0
#include "connection.h"

#include <stdio.h>
#include <unistd.h>

#include "options.h"
#include "result.h"
#include "support/check.h"
#include "support/tcp.h"

#define SPINS_PER_CLOCK_READ 10000
#define FLUSH_WAIT_US 50000

void connection_create(struct connection *connection)
{
	struct ibv_qp_init_attr init = {
		.qp_type = options.uc ? IBV_QPT_UC : IBV_QPT_RC,
		.cap.max_send_wr = options.depth,
		.cap.max_recv_wr = options.depth,
		.cap.max_send_sge = options.sges,
		.cap.max_recv_sge = options.sges,
		.cap.max_inline_data = options.use_inline ? INLINE_SIZE : 0,
	};
	struct ibv_qp_attr attr = qp_default_attr(init.qp_type);
	struct device *device = &connection->device;

	device_open(device, "tbv0");
	connection->channel = ibv_create_comp_channel(device->context);
	CHECK(connection->channel);
	connection->cq =
		ibv_create_cq(device->context, 2 * options.depth + 2, NULL, connection->channel, 0);
	CHECK(connection->cq);
	init.send_cq = connection->cq;
	init.recv_cq = connection->cq;
	connection->qp = ibv_create_qp(device->pd, &init);
	CHECK(connection->qp);
	qp_move(connection->qp, &attr, IBV_QPS_INIT);
}

static int meet_partner(void)
{
	int listener, fd;

	if (options.server)
		return tcp_connect(options.server, options.port);
	listener = tcp_listen(options.port);
	fd = tcp_accept(listener);
	close(listener);
	return fd;
}

void connection_establish(struct connection *connection)
{
	struct qp_address local = qp_address(&connection->device, connection->qp), remote;
	struct ibv_qp_attr attr = qp_default_attr(connection->qp->qp_type);
	int fd = meet_partner();
	char ready = 0;

	tcp_send(fd, &local, sizeof(local));
	tcp_receive(fd, &remote, sizeof(remote));
	qp_aim(&attr, &local, &remote);
	attr.rnr_retry = options.rnr_retry;
	qp_move(connection->qp, &attr, IBV_QPS_RTR);
	qp_move(connection->qp, &attr, IBV_QPS_RTS);
	tcp_send(fd, &ready, sizeof(ready));
	tcp_receive(fd, &ready, sizeof(ready));
	close(fd);
}

static void note_events(struct connection *connection)
{
	struct ibv_async_event event;

	while (!result.event && !ibv_get_async_event(connection->device.context, &event)) {
		if (event.event_type == IBV_EVENT_QP_FATAL)
			result.event = "QP_FATAL";
		else if (event.event_type == IBV_EVENT_DEVICE_FATAL)
			result.event = "DEVICE_FATAL";
		ibv_ack_async_event(&event);
	}
}

/* Flushes may come before the completion that names the cause. */
static _Noreturn void end_with_error(struct connection *connection, enum ibv_wc_status status,
				     const char *detail)
{
	struct ibv_wc wc;

	usleep(FLUSH_WAIT_US);
	while (ibv_poll_cq(connection->cq, 1, &wc) > 0)
		if (wc.status && (!status || status == IBV_WC_WR_FLUSH_ERR))
			status = wc.status;
	result.status = status ? status_name(status) : "REFUSED";
	note_events(connection);
	result_finish(OUTCOME_ERROR, detail);
}

void connection_refused(struct connection *connection, const char *verb, int error)
{
	char detail[100];

	snprintf(detail, sizeof(detail), "%s: %s", verb, strerror(error));
	end_with_error(connection, IBV_WC_SUCCESS, detail);
}

static void give_up_if_stalled(struct connection *connection)
{
	if (now() - result.last_progress < options.timeout)
		return;
	note_events(connection);
	result_finish(OUTCOME_STALLED, "no completion came");
}

static void spin(struct connection *connection, struct ibv_wc *wc)
{
	for (unsigned int spins = 1; !ibv_poll_cq(connection->cq, 1, wc); spins++)
		if (spins % SPINS_PER_CLOCK_READ == 0)
			give_up_if_stalled(connection);
}

/* It does not poll while it waits, so a missing event shows as a stall. */
static void sleep_on_channel(struct connection *connection, struct ibv_wc *wc)
{
	while (!ibv_poll_cq(connection->cq, 1, wc)) {
		int error = ibv_req_notify_cq(connection->cq, 0);
		struct ibv_cq *cq;
		void *context;

		if (error)
			connection_refused(connection, "ibv_req_notify_cq", error);
		if (ibv_poll_cq(connection->cq, 1, wc))
			return;
		while (!wait_readable(connection->channel->fd, 1))
			give_up_if_stalled(connection);
		if (ibv_get_cq_event(connection->channel, &cq, &context))
			connection_refused(connection, "ibv_get_cq_event", errno);
		ibv_ack_cq_events(cq, 1);
	}
}

struct ibv_wc connection_wait(struct connection *connection)
{
	struct ibv_wc wc;

	if (options.events)
		sleep_on_channel(connection, &wc);
	else
		spin(connection, &wc);
	if (wc.status)
		end_with_error(connection, wc.status, "a work request failed");
	result_progress();
	return wc;
}
