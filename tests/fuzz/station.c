// SPDX-License-Identifier: GPL-2.0
#include <linux/string.h>
#include <linux/time64.h>
#include <sanitizer/asan_interface.h>
#include <stdlib.h>

#include "check.h"
#include "engine/rdma/env.h"
#include "station.h"

#define FIRST_HOP 8
#define HANDSHAKE_ROUNDS 32

u64 now;

static u64 draws;

/* A stream's numbers start from the low word, so they wrap after a few frames. */
u64 tbv_env_random(void)
{
	return ++draws << 32 | 0xfffffffa;
}

void tbv_env_stream_changed(struct tbv_stream *stream)
{
}

static u32 tx_frames(const struct station *station)
{
	return tbv_rail_tx_frames(&station->host, station->depth);
}

static u32 rail_frames(const struct station *station)
{
	return tx_frames(station) + tbv_rail_rx_frames(&station->host);
}

static void fill_pools(struct station *station)
{
	u32 each = rail_frames(station);

	if (!station->frames)
		station->frames = calloc(station->rails * each, sizeof(*station->frames));
	check(station->frames);
	for (u32 i = 0; i < station->rails * each; i++) {
		struct tbv_frame *frame = &station->frames[i];
		u8 *data = frame->data ?: aligned_alloc(TBV_FRAME_SIZE, TBV_FRAME_SIZE);

		check(data);
		*frame = (struct tbv_frame){ .data = data };
		tbv_rail_add_frame(&station->peer.stream.rails[i / each], frame,
				   i % each >= tx_frames(station));
	}
}

static void open_station(struct station *station, u8 id, u8 other)
{
	static const u16 hops[STATION_RAILS] = { FIRST_HOP, FIRST_HOP + 1 };
	u8 local[TBV_ROUTER_ID_SIZE] = { id }, remote[TBV_ROUTER_ID_SIZE] = { other };

	station->host = (struct tbv_host){
		.id = id,
		.mac = { 2, id },
		.name = { id },
		.window = station->window,
		.peer_timeout_ms = 10000,
		.uc_rnr_budget_ms = 100,
		.supplemental_poll = true,
		.e2e = true,
	};
	memset(&station->peer, 0, sizeof(station->peer));
	tbv_peer_init(&station->peer, &station->host, NULL);
	fill_pools(station);
	tbv_handshake_init(&station->handshake, &station->host, local, remote);
	tbv_handshake_offer(&station->handshake, hops, station->rails);
	tbv_handshake_join(&station->handshake, &station->peer.stream);
}

static void follow_plan(struct station *station)
{
	struct tbv_handshake *handshake = &station->handshake;
	struct tbv_plan plan;

	if (!tbv_handshake_plan(handshake, &plan))
		return;
	check(plan.rails <= station->rails);
	for (unsigned int i = 0; i < station->rails; i++) {
		struct tbv_rail *rail = &station->peer.stream.rails[i];

		if (rail->in_hop != plan.in_hops[i] || rail->e2e != plan.e2e)
			tbv_handshake_stop_rail(handshake, i);
		if (i >= plan.rails || handshake->rails[i])
			continue;
		rail->depth = station->depth;
		rail->in_hop = plan.in_hops[i];
		rail->e2e = plan.e2e;
		tbv_handshake_start_rail(handshake, i, rail, now);
	}
}

bool station_hear(struct station *station, const void *bytes, size_t length)
{
	struct tbv_hello hello;

	if (!tbv_hello_parse(&hello, bytes, length))
		return false;
	tbv_handshake_receive(&station->handshake, &hello, now);
	follow_plan(station);
	return true;
}

void station_receive(struct station *station, unsigned int rail, const void *bytes, u32 length,
		     unsigned int flags)
{
	struct tbv_frame *frame = tbv_rail_take_buffer(&station->peer.stream.rails[rail]);

	if (!frame)
		return;
	ASAN_POISON_MEMORY_REGION(frame->data, TBV_FRAME_SIZE);
	ASAN_UNPOISON_MEMORY_REGION(frame->data, length);
	memcpy(frame->data, bytes, length);
	frame->length = length;
	tbv_rail_receive(frame, flags, now);
}

/* Before the stream is up there are no records, and so nothing to copy or deliver. */
static void exchange(struct station *from, struct station *to)
{
	struct tbv_batch *batch = &from->batch;
	struct tbv_wire_hello hello;

	while (tbv_handshake_next_hello(&from->handshake, &hello, now))
		check(station_hear(to, &hello, sizeof(hello)));
	while (tbv_peer_fill(&from->peer, batch, now)) {
		for (unsigned int i = 0; i < batch->tx.count; i++) {
			struct tbv_frame *frame = batch->tx.frames[i];

			station_receive(to, frame->rail->index, frame->data, frame->length, 0);
			tbv_rail_sent(frame, false);
		}
		tbv_peer_filled(&from->peer, batch);
	}
}

static bool all_rails_up(const struct station *station)
{
	for (unsigned int i = 0; i < station->rails; i++) {
		if (station->peer.stream.rails[i].state != TBV_RAIL_UP)
			return false;
	}
	return true;
}

void stations_connect(struct station *a, struct station *b)
{
	now = NSEC_PER_SEC;
	draws = 0;
	open_station(a, 'a', 'b');
	open_station(b, 'b', 'a');
	for (unsigned int round = 0; !all_rails_up(a) || !all_rails_up(b); round++) {
		check(round < HANDSHAKE_ROUNDS);
		now += 8 * NSEC_PER_USEC;
		exchange(a, b);
		exchange(b, a);
	}
}

bool station_pools_full(struct station *station)
{
	for (unsigned int i = 0; i < station->rails; i++) {
		struct tbv_rail *rail = &station->peer.stream.rails[i];

		if (list_count_nodes(&rail->tx_pool) + list_count_nodes(&rail->rx_pool) !=
		    rail_frames(station))
			return false;
	}
	return true;
}
