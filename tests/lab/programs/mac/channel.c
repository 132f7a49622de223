// SPDX-License-Identifier: GPL-2.0
#include "channel.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "support/pattern.h"
#include "support/tcp.h"

#define MAC_PORT 18515
#define ADDRESS_SIZE sizeof("0000:000000:000000:00000000000000000000000000000000")
#define NUMBER_AT 5
#define GID_AT 19

struct ibv_qp *create_qp(enum ibv_qp_type type, struct ibv_cq *sent, struct ibv_cq *received)
{
	struct ibv_qp_init_attr init = {
		.send_cq = sent,
		.recv_cq = received,
		.cap = { MAX_DEPTH, MAX_DEPTH, 1, 1, .max_inline_data = 64 },
		.qp_type = type,
		.sq_sig_all = 1,
	};

	return ibv_create_qp(device.pd, &init);
}

static struct ibv_mr *new_region(size_t size)
{
	return register_memory(device.pd, map_memory(size + 1), size + 1,
			       IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE);
}

void channel_create(struct channel *channel, size_t size)
{
	struct ibv_qp_attr attr = qp_default_attr(IBV_QPT_UC);

	*channel = (struct channel){
		.sent = ibv_create_cq(device.context, MAX_DEPTH, NULL, NULL, 0),
		.received = ibv_create_cq(device.context, MAX_DEPTH, NULL, NULL, 0),
		.out = new_region(size),
		.in = new_region(size),
		.seed = random(),
	};
	CHECK(channel->sent && channel->received);
	channel->qp = create_qp(IBV_QPT_UC, channel->sent, channel->received);
	CHECK(channel->qp);
	qp_move(channel->qp, &attr, IBV_QPS_INIT);
}

void channel_connect(struct channel *channel)
{
	struct qp_address ours = qp_address(&device, channel->qp), theirs = { 0 };
	struct ibv_qp_attr attr = qp_default_attr(IBV_QPT_UC);
	char text[ADDRESS_SIZE];

	snprintf(text, sizeof(text), "0000:%06x:000000:", ours.number & 0xffffff);
	for (size_t i = 0; i < sizeof(ours.gid); i++)
		sprintf(text + GID_AT + 2 * i, "%02x", ours.gid.raw[i]);
	channel->orders = tcp_connect(mac_host, MAC_PORT);
	tcp_send(channel->orders, text, sizeof(text));

	tcp_receive(channel->orders, text, sizeof(text));
	theirs.number = strtoul(text + NUMBER_AT, NULL, 16);
	for (size_t i = 0; i < sizeof(theirs.gid); i++) {
		int fields = sscanf(text + GID_AT + 2 * i, "%2hhx", &theirs.gid.raw[i]);

		CHECK_EQUAL(fields, 1);
	}
	channel->partner = theirs.number;
	qp_aim(&attr, &ours, &theirs);
	qp_move(channel->qp, &attr, IBV_QPS_RTR);
	qp_move(channel->qp, &attr, IBV_QPS_RTS);
	tcp_send(channel->orders, "done", sizeof("done"));
}

void channel_open(struct channel *channel, size_t size)
{
	channel_create(channel, size);
	channel_connect(channel);
}

void channel_close(struct channel *channel)
{
	char nothing;

	CHECK(!ibv_destroy_qp(channel->qp));
	CHECK(!shutdown(channel->orders, SHUT_WR));
	CHECK_EQUAL(read(channel->orders, &nothing, 1), 0);
	close(channel->orders);
}

void order_echoes(const struct channel *channel, size_t size, unsigned int count)
{
	CHECK(dprintf(channel->orders, "%zu %u\n", size, count) > 0);
}

static struct ibv_sge slice(const struct ibv_mr *region, size_t size, unsigned int index)
{
	return (struct ibv_sge){ (uintptr_t)region->addr + index * size, size, region->lkey };
}

int post_one(const struct channel *channel, enum ibv_wr_opcode opcode, struct ibv_sge sge,
	     unsigned int flags)
{
	struct ibv_send_wr wr = { .sg_list = &sge, .num_sge = 1, .opcode = opcode }, *bad;

	wr.send_flags = flags;
	return ibv_post_send(channel->qp, &wr, &bad);
}

void post_sends(struct channel *channel, size_t size, unsigned int count)
{
	pattern_fill(channel->out->addr, size * count, channel->seed++, 0);
	for (unsigned int i = 0; i < count; i++) {
		unsigned int flags = size <= 64 && size % 2 ? IBV_SEND_INLINE : 0;

		CHECK_EQUAL(post_one(channel, IBV_WR_SEND, slice(channel->out, size, i), flags), 0);
	}
}

void post_receives(const struct channel *channel, size_t size, unsigned int count)
{
	memset(channel->in->addr, GUARD_BYTE, size * count + 1);
	for (unsigned int i = 0; i < count; i++) {
		struct ibv_sge sge = slice(channel->in, size, i);
		struct ibv_recv_wr wr = { .wr_id = i, .sg_list = &sge, .num_sge = 1 }, *bad;

		CHECK_EQUAL(ibv_post_recv(channel->qp, &wr, &bad), 0);
	}
}

struct ibv_wc next_completion(struct ibv_cq *cq)
{
	struct ibv_wc wc;
	int found;

	while (!(found = ibv_poll_cq(cq, 1, &wc)))
		;
	CHECK_EQUAL(found, 1);
	return wc;
}

static struct ibv_wc next_success(struct ibv_cq *cq)
{
	struct ibv_wc wc = next_completion(cq);

	if (wc.status)
		fail("a work request ended with %s", status_name(wc.status));
	return wc;
}

void check_echoes(const struct channel *channel, size_t size, unsigned int count)
{
	const uint8_t *in = channel->in->addr, *out = channel->out->addr;

	for (unsigned int i = 0; i < count; i++) {
		struct ibv_wc wc = next_success(channel->received);

		CHECK_EQUAL(wc.wr_id, i);
		CHECK_EQUAL(wc.byte_len, size);
		CHECK(!memcmp(in + i * size, out + i * size, size));
		next_success(channel->sent);
	}
	CHECK_EQUAL(in[count * size], GUARD_BYTE);
}
