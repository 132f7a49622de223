// SPDX-License-Identifier: GPL-2.0
#include <linux/limits.h>

#include "ends.h"
#include "engine/rdma/env.h"

#define SLOT_SIZE (sizeof(struct tbv_send) + sizeof(struct tbv_key_change))
#define RESPONSES 16
#define FIRST_QPN 2

struct end a, b;

static struct ib_pd domain;

/* No two of a's words are alike, so a frame that is misplaced or overwritten shows. */
static void fill_memory(struct end *end, size_t size)
{
	u64 *words = (u64 *)end->memory;

	for (size_t i = 0; i < size / sizeof(*words); i++)
		words[i] = end == &a ? ~i : 0;
}

static void register_memory(struct end *end, size_t size)
{
	struct tbv_region *region = &end->region;
	struct tbv_key *key;

	end->memory = aligned_alloc(TBV_BLOCK_SIZE, size);
	region->block_count = size / TBV_BLOCK_SIZE;
	region->blocks = calloc(region->block_count, sizeof(void *));
	check(end->memory && region->blocks);
	fill_memory(end, size);
	for (size_t i = 0; i < region->block_count; i++)
		region->blocks[i] = end->memory + i * TBV_BLOCK_SIZE;
	tbv_region_init(region);
	key = tbv_key_create(&domain, TBV_KEY_REGION, region);
	tbv_key_open(key, 0, size, IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE);
	end->key = key->grant.value;
}

static void connect_qps(struct end *end, u32 count)
{
	end->qps = calloc(count, sizeof(*end->qps));
	check(end->qps);
	for (u32 i = 0; i < count; i++) {
		struct tbv_qp *qp = &end->qps[i].engine;
		void *slots = calloc(SEND_SLOTS, SLOT_SIZE);
		struct tbv_connection to = {
			.remote_qpn = FIRST_QPN + i,
			.responses = calloc(RESPONSES, sizeof(struct tbv_response)),
			.response_count = RESPONSES,
		};

		check(slots && to.responses);
		end->qps[i].ib.pd = &domain;
		tbv_qp_init(qp, &tbv_connection_ops, FIRST_QPN + i, true, slots, SLOT_SIZE,
			    SEND_SLOTS);
		qp->attr.access = TBV_ACCESS_REMOTE_WRITE;
		tbv_qp_set_state(qp, TBV_QP_INIT);
		check(tbv_qp_connect(qp, &end->station.peer, &to));
		tbv_qp_start(qp, 0);
	}
}

static void open_rail(struct end *end, unsigned int index)
{
	struct ring *inward = &end->other->rings[index];
	struct tbv_frame *frame;

	ring_init(inward);
	while ((frame = tbv_rail_take_buffer(&end->station.peer.stream.rails[index])))
		ring_refill(inward, &frame, 1);
}

static void open_end(struct end *end, struct end *other, u32 qp_count, size_t size)
{
	end->other = other;
	/* However long the host keeps a thread waiting, the stream must outlast it. */
	end->station.host.peer_timeout_ms = U32_MAX;
	check(!pthread_spin_init(&end->lock, PTHREAD_PROCESS_PRIVATE));
	for (unsigned int i = 0; i < end->station.rails; i++)
		open_rail(end, i);
	register_memory(end, size);
	connect_qps(end, qp_count);
}

void ends_open(unsigned int rails, u32 qp_count, size_t size)
{
	a.station.window = TBV_MAX_WINDOW;
	a.station.depth = RAIL_DEPTH;
	a.station.rails = rails;
	b.station = a.station;
	stations_connect(&a.station, &b.station);
	open_end(&a, &b, qp_count, size);
	open_end(&b, &a, qp_count, size);
}

static struct end *end_of(const struct tbv_qp *qp)
{
	return container_of(qp->peer, struct end, station.peer);
}

bool tbv_env_claim_recv(struct tbv_qp *qp, struct tbv_recv *recv)
{
	recv->length = TBV_BLOCK_SIZE;
	recv->status = TBV_SUCCESS;
	recv->sge_count = 1;
	recv->sges[0] = (struct tbv_sge){ 0, recv->length, end_of(qp)->key };
	return true;
}

void tbv_env_complete_recv(struct tbv_qp *qp, const struct tbv_recv *recv,
			   const struct tbv_message *message, enum tbv_status status)
{
	check(status == TBV_SUCCESS);
	end_of(qp)->recvs_done++;
}

void tbv_env_complete_send(struct tbv_qp *qp, const struct tbv_send *send, enum tbv_status status)
{
	check(status == TBV_SUCCESS);
	end_of(qp)->sends_done++;
}

void tbv_env_qp_event(struct tbv_qp *qp, enum tbv_qp_event event)
{
	check_failed("no QP has an event", __FILE__, __LINE__);
}

bool tbv_env_qp_unready(struct tbv_peer *peer, u32 number)
{
	return false;
}
