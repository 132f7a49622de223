// SPDX-License-Identifier: GPL-2.0
/* Queues packets for a neighbour, puts them into frames, and takes them out of its frames. */
#include <linux/string.h>

#include "schedule.h"

void tbv_relay_init(struct tbv_relay *relay)
{
	INIT_LIST_HEAD(&relay->urgent);
	INIT_LIST_HEAD(&relay->normal);
	INIT_LIST_HEAD(&relay->dropped);
}

static bool fits(const struct tbv_relay *relay, const struct tbv_packet *packet)
{
	if (packet->urgent)
		return relay->urgent_count < TBV_URGENT_PACKETS;
	return relay->queued - relay->urgent_count < TBV_RELAY_QUEUE_PACKETS;
}

bool tbv_relay_send(struct tbv_peer *peer, struct tbv_packet *packet)
{
	struct tbv_relay *relay = &peer->relay;

	lockdep_assert_held(peer->stream.lock);
	if (!relay->open || !fits(relay, packet)) {
		peer->counters.relay_dropped++;
		tbv_env_packet_free(packet);
		return false;
	}
	list_add_tail(&packet->node, packet->urgent ? &relay->urgent : &relay->normal);
	relay->queued++;
	relay->urgent_count += packet->urgent;
	peer->stream.records_pending = true;
	return true;
}

void tbv_relay_flush(struct tbv_peer *peer)
{
	struct tbv_relay *relay = &peer->relay;

	lockdep_assert_held(peer->stream.lock);
	list_splice_tail_init(&relay->urgent, &relay->dropped);
	list_splice_tail_init(&relay->normal, &relay->dropped);
	peer->counters.relay_dropped += relay->queued;
	relay->queued = 0;
	relay->urgent_count = 0;
	relay->flushes++;
	tbv_schedule_update(peer);
}

static void hold_place(const struct tbv_frame_ctx *ctx, const struct tbv_record *record,
		       struct tbv_packet *leaving)
{
	ctx->frame->copies++;
	ctx->batch->packets[ctx->batch->packet_count++] = (struct tbv_packet_place){
		.frame = ctx->frame,
		.bytes = record->payload,
		.length = record->length,
		.leaving = leaving,
	};
}

static void copy_out(u8 *to, struct tbv_packet *packet)
{
	memcpy(to, packet->bytes, packet->length);
	tbv_env_packet_free(packet);
}

enum tbv_turn tbv_relay_fill(const struct tbv_frame_ctx *ctx)
{
	struct tbv_relay *relay = &ctx->peer->relay;

	while (relay->queued) {
		struct list_head *queue = relay->urgent_count ? &relay->urgent : &relay->normal;
		struct tbv_packet *packet = list_first_entry(queue, struct tbv_packet, node);
		struct tbv_record record = { .type = TBV_RECORD_PACKET };

		if (!tbv_record_begin(ctx, &record, packet->length) ||
		    record.length != packet->length)
			return TBV_TURN_FRAME_FULL;
		record.flags = 0;
		tbv_record_commit(ctx, &record);

		list_del(&packet->node);
		relay->queued--;
		relay->urgent_count -= packet->urgent;
		relay->upkeep += packet->upkeep;
		ctx->peer->counters.relay_tx_packets++;
		ctx->peer->counters.relay_tx_bytes += packet->length;
		if (packet->length > TBV_SHORT_COPY && ctx->batch->packet_count < TBV_BATCH_PACKETS)
			hold_place(ctx, &record, packet);
		else
			copy_out(record.payload, packet);
	}
	return TBV_TURN_DONE;
}

/* A route keeps order, so only one batch at a time may hold a neighbour's packets. */
bool tbv_relay_receive(const struct tbv_frame_ctx *ctx, const struct tbv_record *record)
{
	struct tbv_relay *relay = &ctx->peer->relay;
	struct tbv_batch *batch = ctx->batch;

	if (record->flags) {
		ctx->peer->counters.rx_bad_records++;
		return true;
	}
	if (relay->arriving != batch->packet_count || batch->packet_count == TBV_BATCH_PACKETS)
		return false;
	relay->arriving++;
	batch->packets_from = ctx->peer->stream.host_id;
	hold_place(ctx, record, NULL);
	return true;
}

void tbv_relay_copy(struct tbv_batch *batch)
{
	for (unsigned int i = 0; i < batch->packet_count; i++) {
		if (batch->packets[i].leaving)
			copy_out(batch->packets[i].bytes, batch->packets[i].leaving);
	}
}

static void count_arrival(struct tbv_peer *peer, const struct tbv_packet_place *place)
{
	struct tbv_peer_counters *counters = &peer->counters;

	peer->relay.arriving--;
	peer->relay.upkeep += place->upkeep;
	counters->relay_rx_packets++;
	counters->relay_rx_bytes += place->length;
	counters->relay_no_route += place->fate == TBV_FATE_NO_ROUTE;
	counters->relay_forwarded += place->fate == TBV_FATE_FORWARDED;
	counters->relay_delivered += place->fate == TBV_FATE_DELIVERED;
	counters->relay_refused += place->fate == TBV_FATE_REFUSED;
}

void tbv_relay_finish(struct tbv_peer *peer, struct tbv_batch *batch)
{
	for (unsigned int i = 0; i < batch->packet_count; i++) {
		struct tbv_frame *frame = batch->packets[i].frame;

		if (frame->receives)
			count_arrival(peer, &batch->packets[i]);
		frame->copies--;
		tbv_frame_release(frame);
	}
	batch->packet_count = 0;
}
