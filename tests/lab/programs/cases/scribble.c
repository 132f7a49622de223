// SPDX-License-Identifier: GPL-2.0
/*
 * A program overwrites its own mapped queues. It may spoil its own QPs, and fill the regions that
 * it has keys for, but the kernel stays sound and no other byte changes.
 */
#include <rdma/ib_user_verbs.h>
#include <rdma/rdma_user_rxe.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "case.h"

#define ROUNDS 12
#define REQUESTS 16
#define MAX_QUEUES 8

static struct queue {
	struct rxe_queue_buf *ring;
	size_t size;
} queues[MAX_QUEUES];

static int queue_count;

static void find_queues(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[256];

	CHECK(maps);
	for (queue_count = 0; fgets(line, sizeof(line), maps);) {
		void *start, *end;

		if (!strstr(line, "/dev/infiniband/") || sscanf(line, "%p-%p", &start, &end) != 2)
			continue;
		CHECK(queue_count < MAX_QUEUES);
		queues[queue_count++] = (struct queue){ start, (char *)end - (char *)start };
	}
	fclose(maps);
	CHECK(queue_count >= 3);
}

/* The provider would trip over a spoilt ring, so make its system call here. */
static void ring_doorbell(void)
{
	struct ib_uverbs_post_send_resp response;
	struct ib_uverbs_post_send body = {
		.response = (uintptr_t)&response,
		.qp_handle = self.qp->handle,
		.wqe_size = sizeof(struct ib_uverbs_send_wr),
	};
	uint8_t command[sizeof(struct ib_uverbs_cmd_hdr) + sizeof(body)];
	struct ib_uverbs_cmd_hdr header = { IB_USER_VERBS_CMD_POST_SEND, sizeof(command) / 4,
					    sizeof(response) / 4 };

	memcpy(command, &header, sizeof(header));
	memcpy(command + sizeof(header), &body, sizeof(body));
	CHECK(write(self.device.context->cmd_fd, command, sizeof(command)) > 0 || errno == EINVAL);
}

static void overwrite_everything(const struct queue *queue)
{
	pattern_fill((uint8_t *)queue->ring, queue->size, lrand48(), 0);
}

static void overwrite_the_header(const struct queue *queue)
{
	pattern_fill((uint8_t *)queue->ring, sizeof(*queue->ring), lrand48(), 0);
}

/* Entries that are nearly right get past more checks than noise does. */
static void damage_and_repeat_entries(const struct queue *queue)
{
	struct rxe_queue_buf *ring = queue->ring;
	size_t slot_size = (size_t)1 << ring->log2_elem_size;

	for (size_t slot = 0; slot <= ring->index_mask; slot++) {
		uint8_t *entry = ring->data + slot * slot_size;

		if (slot >= REQUESTS)
			memcpy(entry, ring->data + slot % REQUESTS * slot_size, slot_size);
	}
	for (size_t slot = 0; slot <= ring->index_mask; slot++)
		for (int i = 0; i < 4; i++)
			ring->data[slot * slot_size + lrand48() % slot_size] ^= 1 << lrand48() % 8;
	ring->producer_index = (ring->consumer_index - 1) & ring->index_mask;
}

static void post_good_requests(void)
{
	static const enum ibv_wr_opcode opcodes[] = { IBV_WR_SEND, IBV_WR_RDMA_WRITE,
						      IBV_WR_RDMA_READ };
	enum ibv_qp_type type = self.init.qp_type;
	int kinds = type == IBV_QPT_RC ? 3 : type == IBV_QPT_UC ? 2 : 1;

	for (int i = 0; i < REQUESTS; i++)
		post_receive(REGION_SIZE - 4000, 4000);
	meet();
	for (int i = 0; i < REQUESTS; i++)
		post_request(opcodes[i % kinds], 3000);
}

static void use_new_cq(void)
{
	CHECK_EQUAL(ibv_destroy_cq(self.cq), 0);
	self.cq = ibv_create_cq(self.device.context, 4 * QUEUE_DEPTH, NULL, NULL, 0);
	CHECK(self.cq);
	self.init.send_cq = self.cq;
	self.init.recv_cq = self.cq;
}

static void survive(void (*spoil)(const struct queue *queue))
{
	for (int round = 0; round < ROUNDS; round++) {
		srand48(round * 2 + self.requester);
		connect_qps();
		find_queues();
		post_good_requests();
		/* One end at a time, so that good requests meet the spoilt queues too. */
		if (self.requester == round % 2) {
			for (int i = 0; i < queue_count; i++)
				spoil(&queues[i]);
			ring_doorbell();
		}
		meet();
		if (self.requester != round % 2)
			post_request(IBV_WR_SEND, 3000);
		meet();
		set_state(IBV_QPS_ERR);
		CHECK_EQUAL(ibv_destroy_qp(self.qp), 0);
		use_new_cq();
	}
	forget(0, REGION_SIZE);
	self.init.qp_type = IBV_QPT_RC;
	connect_qps();
	expect_send_works();
}

CASE(whole_queues, RC | UC | UD)
{
	survive(overwrite_everything);
}

CASE(sizes_and_indices, RC | UC | UD)
{
	survive(overwrite_the_header);
}

CASE(single_bits, RC | UC | UD)
{
	survive(damage_and_repeat_entries);
}
