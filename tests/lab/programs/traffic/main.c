// SPDX-License-Identifier: GPL-2.0
/*
 * tbv-traffic sends messages between two hosts and compares every byte. Each end finishes with a
 * closing message, so a client that succeeds knows that the server has checked all it sent.
 */
#include <signal.h>
#include <unistd.h>

#include "buffers.h"
#include "connection.h"
#include "options.h"
#include "result.h"
#include "support/check.h"

#define CLOSING_IMMEDIATE UINT32_MAX

static struct connection connection;
static struct buffers outgoing, incoming;
static uint64_t sends_posted, sends_completed;
static bool partner_closed;
static volatile sig_atomic_t told_to_stop;

static uint32_t immediate_of(uint64_t number)
{
	return number % CLOSING_IMMEDIATE;
}

static void post_receive(uint64_t number)
{
	struct ibv_sge sges[MAX_SGES];
	struct ibv_recv_wr wr = { .wr_id = number, .sg_list = sges }, *bad;
	int error;

	wr.num_sge = buffers_offer(&incoming, number, sges);
	error = ibv_post_recv(connection.qp, &wr, &bad);
	if (error)
		connection_refused(&connection, "ibv_post_recv", error);
}

static void post_first_receives(void)
{
	for (long number = 0; number < options.depth; number++)
		post_receive(number);
}

static void require(bool holds, const char *complaint)
{
	if (!holds)
		result_finish(OUTCOME_CORRUPT, complaint);
}

static void take_message(const struct ibv_wc *wc)
{
	bool has_immediate = wc->wc_flags & IBV_WC_WITH_IMM;
	uint64_t number = result.received;

	require(wc->wr_id == number, "a receive completed out of turn");
	if (has_immediate && wc->imm_data == CLOSING_IMMEDIATE) {
		partner_closed = true;
		return;
	}
	require(wc->byte_len == message_size(&incoming, number), "a message has the wrong length");
	require(has_immediate == options.immediate, "a message has the wrong flags");
	require(!has_immediate || wc->imm_data == immediate_of(number), "an immediate is wrong");
	buffers_verify(&incoming, number);
	result.received++;
	result.bytes_received += wc->byte_len;
	post_receive(number + options.depth);
}

static void take_completion(void)
{
	struct ibv_wc wc = connection_wait(&connection);

	if (wc.opcode == IBV_WC_RECV) {
		take_message(&wc);
		return;
	}
	require(wc.opcode == IBV_WC_SEND, "a completion has the wrong opcode");
	require(wc.wr_id == sends_completed++, "a send completed out of turn");
}

static void wait_for_send_slot(void)
{
	while (sends_posted - sends_completed >= (uint64_t)options.depth)
		take_completion();
}

static void post_send(struct ibv_send_wr *wr, bool signalled)
{
	struct ibv_send_wr *bad;
	int error;

	wr->wr_id = signalled ? sends_posted++ : UINT64_MAX;
	wr->send_flags |= signalled ? IBV_SEND_SIGNALED : 0;
	error = ibv_post_send(connection.qp, wr, &bad);
	if (error)
		connection_refused(&connection, "ibv_post_send", error);
}

static void send_message(void)
{
	size_t size = message_size(&outgoing, result.sent);
	struct ibv_sge sges[MAX_SGES];
	struct ibv_send_wr wr = {
		.sg_list = sges,
		.opcode = options.immediate ? IBV_WR_SEND_WITH_IMM : IBV_WR_SEND,
		.send_flags = options.use_inline && size <= INLINE_SIZE ? IBV_SEND_INLINE : 0,
		.imm_data = immediate_of(result.sent),
	};

	wait_for_send_slot();
	wr.num_sge = buffers_fill(&outgoing, result.sent, sges);
	post_send(&wr, !options.unsignalled);
	result.sent++;
	result.bytes_sent += size;
}

static void close_connection(void)
{
	struct ibv_send_wr wr = { .opcode = IBV_WR_SEND_WITH_IMM, .imm_data = CLOSING_IMMEDIATE };

	wait_for_send_slot();
	post_send(&wr, true);
	while (!partner_closed || sends_completed < sends_posted)
		take_completion();
}

static bool has_more_to_send(void)
{
	if (options.seconds && result.last_progress - result.started >= options.seconds)
		return false;
	return !told_to_stop && result.sent < (uint64_t)options.count;
}

static void run_client(void)
{
	while (has_more_to_send()) {
		if (options.pace_us)
			usleep(options.pace_us);
		send_message();
		while (!options.stream && result.received < result.sent)
			take_completion();
	}
}

static void run_server(void)
{
	if (options.late_ms) {
		usleep(options.late_ms * 1000);
		result_progress();
		post_first_receives();
	}
	while (!partner_closed) {
		if (!options.stream && result.sent < result.received)
			send_message();
		else
			take_completion();
	}
}

static void on_signal(int number)
{
	if (number == SIGALRM)
		fail("set-up did not finish in %ld s", options.timeout);
	told_to_stop = true;
}

int main(int argc, char **argv)
{
	options_parse(argc, argv);
	signal(SIGALRM, on_signal);
	alarm(options.timeout);
	connection_create(&connection);
	buffers_create(&outgoing, connection.device.pd, options.server);
	buffers_create(&incoming, connection.device.pd, !options.server);
	if (options.server || !(options.late_ms || options.no_receive))
		post_first_receives();
	connection_establish(&connection);
	alarm(0);
	if (options.server)
		signal(SIGTERM, on_signal);
	result_start();
	if (options.server)
		run_client();
	else
		run_server();
	close_connection();
	result_finish(OUTCOME_OK, "");
}
