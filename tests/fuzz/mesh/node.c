// SPDX-License-Identifier: GPL-2.0
/* The host's life, and the work that its CPUs do. */
#include <linux/string.h>
#include <linux/time64.h>

#include "engine/rdma/record.h"
#include "node.h"
#include "tests/fuzz/datagram.h"

/* With nothing arriving, the host must come to rest. */
#define MOST_ROUNDS 64

/* One CPU's batch. */
struct work {
	struct member *member; /* NULL while it is idle */
	u64 host_id; /* these two are the stream's, when the batch began */
	u32 first_new;
	struct tbv_batch batch;
};

struct node node;
u64 now;

static u64 draws;

/* A stream's numbers start from the low word, so they wrap after a few frames. */
u64 tbv_env_random(void)
{
	return ++draws << 32 | 0xfffffffa;
}

void tbv_env_stream_changed(struct tbv_stream *stream)
{
	node.update_due = true;
}

void tbv_env_mesh_changed(struct tbv_mesh *mesh)
{
	node.update_due = true;
}

void tbv_env_member_wake(struct tbv_member *member)
{
	node.woken = true;
}

void node_open(void)
{
	now = NSEC_PER_SEC;
	draws = 0;
	packets = (struct packet_tally){};
	datagrams = (struct datagram_tally){};
	memset(&node, 0, sizeof(node));
	node.host = (struct tbv_host){
		.id = OWN_ID,
		.mac = { 2, OWN_ID },
		.name = "own",
		.window = TBV_MIN_WINDOW,
		.peer_timeout_ms = 10000,
		.relays = true,
	};
	tbv_mesh_init(&node.mesh, &node.host);
	for_each_port(port)
		port_open(port);
	node_run();
}

/* In its frame a packet has padding and others behind it. Alone, ASan guards both of its ends. */
static void receive_packets(struct member *member, struct tbv_batch *batch)
{
	for (unsigned int i = 0; i < batch->packet_count; i++) {
		struct tbv_packet_place *place = &batch->packets[i];
		u8 *alone = malloc(place->length);

		check(alone);
		place->bytes = memcpy(alone, place->bytes, place->length);
		member->received.packets++;
		member->received.bytes += place->length;
	}
	tbv_mesh_receive(&member->engine, batch, now);
	for (unsigned int i = 0; i < batch->packet_count; i++)
		free(batch->packets[i].bytes);
}

static void finish_delivering(struct work *work)
{
	tbv_batch_copy(&work->batch);
	if (work->batch.packet_count)
		receive_packets(work->member, &work->batch);
	tbv_peer_delivered(&work->member->peer, &work->batch);
	datagrams_take(&work->batch);
	work->member = NULL;
}

static void watch_frame(const struct work *work, const struct tbv_frame *frame)
{
	struct tbv_record record;
	u32 size;

	check(frame->length > sizeof(struct tbv_wire_frame) && frame->length <= TBV_FRAME_SIZE);
	if (tbv_wire_type(tbv_frame_header(frame)) != TBV_FRAME_DATA ||
	    tbv_before(frame->seq, work->first_new))
		return;
	for (u32 at = sizeof(struct tbv_wire_frame); at < frame->length; at += size) {
		size = tbv_record_parse(&record, frame->data + at, frame->length - at);
		check(size);
		if (record.type != TBV_RECORD_PACKET)
			continue;
		check_sent_packet(work->host_id, record.payload, record.length);
		work->member->sent.packets++;
		work->member->sent.bytes += record.length;
		if (node.tap)
			node.tap(work->member, record.payload, record.length);
	}
}

static void finish_filling(struct work *work)
{
	struct tbv_tx_batch *tx = &work->batch.tx;
	struct member *member = work->member;

	tbv_batch_copy(&work->batch);
	for (unsigned int i = 0; i < tx->count; i++)
		watch_frame(work, tx->frames[i]);
	if (member->rails_with_rings & BIT(tx->rail->index)) {
		for (unsigned int i = 0; i < tx->count; i++)
			tbv_rail_sent(tx->frames[i], false);
	} else {
		tbv_mesh_send(&member->engine, tx);
	}
	tbv_peer_filled(&member->peer, &work->batch);
	work->member = NULL;
}

/* One direction of the data path. */
struct direction {
	bool (*take)(struct tbv_peer *peer, struct tbv_batch *batch, u64 time);
	void (*finish)(struct work *work);
	struct work held;
	struct work prompt;
};

static struct direction delivering = { .take = tbv_peer_deliver, .finish = finish_delivering };
static struct direction filling = { .take = tbv_peer_fill, .finish = finish_filling };

static bool begin_work(const struct direction *direction, struct work *work, struct member *member)
{
	work->host_id = member->peer.stream.host_id;
	work->first_new = member->peer.stream.sender.next;
	if (direction->take(&member->peer, &work->batch, now))
		work->member = member;
	return work->member;
}

static void run_direction(struct direction *direction, struct member *member)
{
	if (node.holding && !direction->held.member)
		begin_work(direction, &direction->held, member);
	while (begin_work(direction, &direction->prompt, member))
		direction->finish(&direction->prompt);
}

void node_finish_held(void)
{
	if (delivering.held.member)
		finish_delivering(&delivering.held);
	if (filling.held.member)
		finish_filling(&filling.held);
}

void node_hold_batches(bool hold)
{
	node.holding = hold;
	if (!hold)
		node_finish_held();
}

static bool must_update(void)
{
	return !node.updates_paused && (node.update_due || now >= node.update_at);
}

static void update(void)
{
	u64 next = TBV_NEVER;

	node.update_due = false;
	for_each_port(port)
		next = min(next, port_update(port));
	node.update_at = min(next, tbv_mesh_update(&node.mesh, now));
}

void node_run(void)
{
	unsigned int rounds = 0;

	do {
		check(++rounds <= MOST_ROUNDS);
		if (must_update())
			update();
		node.woken = false;
		for_each_member(member) {
			run_direction(&delivering, member);
			if (now >= tbv_peer_deadline(&member->peer))
				tbv_peer_tick(&member->peer, now);
			run_direction(&filling, member);
		}
	} while (node.woken || must_update());
	check_laws();
}

void node_close(void)
{
	node_hold_batches(false);
	check_map();
	tbv_mesh_leave(&node.mesh, now);
	for_each_port(port)
		port_close(port);
	for_each_member(member)
		tbv_stream_end(&member->peer.stream);
	tbv_mesh_stop(&node.mesh);

	check_laws();
	for_each_member(member) {
		while (tbv_datagrams_discard(&member->peer))
			;
		check(member_pools_full(member) && list_empty(&member->peer.stream.handshakes));
	}
	check(!packets.live && !datagrams.live);
}
