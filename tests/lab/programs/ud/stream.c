// SPDX-License-Identifier: GPL-2.0
/* Streams of full messages. Each QP numbers what it sends to each destination. */
#include <stdio.h>
#include <stdlib.h>

#include "support/pattern.h"
#include "ud.h"

#define DEPTH 128
#define MAX_QPS 64
#define MAX_DESTINATIONS 8
#define RECEIVE_SIZE (sizeof(struct ibv_grh) + MTU)

static uint32_t next_number_from(uint32_t qp)
{
	static uint32_t qps[MAX_QPS], counts[MAX_QPS];
	unsigned int i = 0;

	while (qps[i] && qps[i] != qp)
		CHECK(++i < MAX_QPS);
	qps[i] = qp;
	return counts[i]++;
}

/* Every receive is posted first, so no message is lost for want of one. */
void stream_receive(uint32_t count, const char *group)
{
	size_t size = count * RECEIVE_SIZE;
	uint8_t *bytes = map_memory(size);
	struct ibv_mr *mr = register_memory(device.pd, bytes, size, IBV_ACCESS_LOCAL_WRITE);
	struct ibv_qp *qp = create_ud_qp(1, count);

	for (size_t offset = 0; offset < size; offset += RECEIVE_SIZE) {
		struct ibv_sge sge = { (uintptr_t)bytes + offset, RECEIVE_SIZE, mr->lkey };
		struct ibv_recv_wr *bad, wr = { .wr_id = offset, .sg_list = &sge, .num_sge = 1 };

		CHECK_EQUAL(ibv_post_recv(qp, &wr, &bad), 0);
	}
	if (group) {
		union ibv_gid gid = route_to_address(group).grh.dgid;

		CHECK_EQUAL(ibv_attach_mcast(qp, &gid, 0), 0);
	}
	printf("%u is ready\n", qp->qp_num);

	while (count--) {
		struct ibv_wc wc;
		uint32_t number;

		while (!ibv_poll_cq(qp->recv_cq, 1, &wc))
			rest();
		CHECK_EQUAL(wc.status, IBV_WC_SUCCESS);
		CHECK_EQUAL(wc.byte_len, RECEIVE_SIZE);
		number = next_number_from(wc.src_qp);
		if (pattern_match(bytes + wc.wr_id + sizeof(struct ibv_grh), MTU, number, 0) != MTU)
			fail("message %u of QP %u is lost or wrong", number, wc.src_qp);
	}
}

void stream_send(uint32_t qps, uint32_t count, char **names, int name_count)
{
	struct destination destinations[MAX_DESTINATIONS];
	uint32_t total = count * name_count;
	uint64_t left = (uint64_t)total * qps;
	struct sender senders[MAX_QPS];

	CHECK(qps <= MAX_QPS && name_count <= MAX_DESTINATIONS);
	for (int i = 0; i < name_count; i++)
		destinations[i] = destination_named(names[i]);
	for (uint32_t i = 0; i < qps; i++)
		sender_open(&senders[i], DEPTH);

	while (left) {
		uint64_t left_before = left;

		for (struct sender *sender = senders; sender < senders + qps; sender++) {
			enum ibv_wc_status status;

			while (sender->posted < total && sender->posted - sender->completed < DEPTH)
				sender_post(sender, destinations[sender->posted % name_count], MTU,
					    sender->posted / name_count);
			for (; sender_poll(sender, &status); left--)
				if (status != IBV_WC_SUCCESS)
					fail("a send ended with %s", status_name(status));
		}
		if (left == left_before)
			rest();
	}
}
