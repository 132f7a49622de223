// SPDX-License-Identifier: GPL-2.0
#include <unistd.h>

#include "case.h"

#define REST_US 200

void keep_waiting(double since, const char *what)
{
	if (now() - since > self.patience)
		fail("waited in vain for %s", what);
	usleep(REST_US);
}

struct ibv_wc next_completion(struct ibv_cq *cq)
{
	double since = now();
	struct ibv_wc wc;

	while (ibv_poll_cq(cq, 1, &wc) < 1)
		keep_waiting(since, "a completion");
	return wc;
}

struct ibv_wc expect_status(enum ibv_wc_status status)
{
	struct ibv_wc wc = next_completion(self.cq);

	if (wc.status != status)
		fail("a completion has status %s, not %s", status_name(wc.status),
		     status_name(status));
	return wc;
}

struct ibv_wc expect_done(enum ibv_wc_opcode opcode)
{
	struct ibv_wc wc = expect_status(IBV_WC_SUCCESS);

	CHECK_EQUAL(wc.opcode, opcode);
	CHECK_EQUAL(wc.qp_num, self.qp->qp_num);
	return wc;
}

void expect_no_completion(void)
{
	struct ibv_wc wc;

	usleep(QUIET_SECONDS * 1e6);
	if (ibv_poll_cq(self.cq, 1, &wc))
		fail("a completion came unasked: opcode %d, %s", wc.opcode, status_name(wc.status));
}

struct ibv_wc expect_message(size_t offset, size_t length)
{
	struct ibv_wc wc = expect_done(IBV_WC_RECV);

	CHECK_EQUAL(wc.wr_id, offset);
	CHECK_EQUAL(wc.byte_len, length);
	expect_data(offset, length, 0);
	return wc;
}

void expect_send_works(void)
{
	const size_t length = 5000;

	ready_to_receive(length);
	if (self.requester) {
		post_request(IBV_WR_SEND, length);
		expect_done(IBV_WC_SEND);
	} else {
		expect_message(0, length);
	}
	meet();
}

static bool event_comes(enum ibv_event_type type, double seconds, struct ibv_async_event *event)
{
	while (wait_readable(self.device.context->async_fd, seconds)) {
		CHECK(!ibv_get_async_event(self.device.context, event));
		ibv_ack_async_event(event);
		if (event->event_type == type)
			return true;
	}
	return false;
}

struct ibv_async_event expect_event(enum ibv_event_type type)
{
	struct ibv_async_event event;

	if (!event_comes(type, self.patience, &event))
		fail("waited in vain for the event '%s'", ibv_event_type_str(type));
	return event;
}

void expect_no_event(enum ibv_event_type type)
{
	struct ibv_async_event event;

	if (event_comes(type, QUIET_SECONDS, &event))
		fail("the event '%s' came unasked", ibv_event_type_str(type));
}

void expect_state(enum ibv_qp_state state)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	CHECK_EQUAL(ibv_query_qp(self.qp, &attr, IBV_QP_STATE, &init), 0);
	CHECK_EQUAL(attr.qp_state, state);
}

void forget(size_t offset, size_t length)
{
	memset(target_at(offset), GUARD_BYTE, length);
}

void expect_data(size_t offset, size_t length, size_t source_offset)
{
	size_t right = pattern_match(target_at(offset), length, !self.requester, source_offset);

	if (right < length)
		fail("byte %zu of the %zu at offset %zu is wrong", right, length, offset);
	forget(offset, length);
}

void expect_word(size_t offset, uint64_t value)
{
	uint64_t word;

	memcpy(&word, target_at(offset), sizeof(word));
	CHECK_EQUAL(word, value);
	forget(offset, sizeof(word));
}

void expect_memory_intact(void)
{
	size_t size = REGION_SIZE + 2 * GUARD_SIZE;
	size_t right = guard_match(target_at(0) - GUARD_SIZE, size);

	if (right < size)
		fail("the guard byte at offset %ld was overwritten", (long)right - GUARD_SIZE);
	CHECK_EQUAL(pattern_match(self.source->addr, REGION_SIZE, self.requester, 0), REGION_SIZE);
}
