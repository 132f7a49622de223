// SPDX-License-Identifier: GPL-2.0
/* Queues, cuts and reassembles datagrams, answers echoes, and codes the UD header. */
#include <linux/string.h>
#include <linux/time64.h>

#include "schedule.h"

/* A peer has stalled once it has acknowledged nothing for this part of its timeout. */
#define STALLS_PER_TIMEOUT 10

#define FLOW_LABEL_MASK (BIT(20) - 1)

void tbv_datagram_count_drop(struct tbv_peer *peer, u8 kind, bool received)
{
	struct tbv_peer_counters *counters = &peer->counters;

	if (kind == TBV_DATAGRAM_IP)
		*(received ? &counters->ip_rx_dropped : &counters->ip_tx_dropped) += 1;
	else if (kind == TBV_DATAGRAM_UD)
		*(received ? &counters->ud_rx_dropped : &counters->ud_tx_dropped) += 1;
	else
		counters->echo_dropped++;
}

static void count_sent(struct tbv_peer_counters *counters, const struct tbv_record *record)
{
	bool last = record->flags & TBV_RECORD_LAST;

	if (record->dest == TBV_DATAGRAM_IP) {
		counters->ip_tx_bytes += record->length;
		counters->ip_tx_packets += last;
	} else if (record->dest == TBV_DATAGRAM_UD) {
		counters->verbs_tx_bytes += record->length;
		counters->verbs_tx_messages += last;
	} else {
		counters->echo_tx_bytes += record->length;
	}
}

static void count_received(struct tbv_peer_counters *counters, const struct tbv_record *record)
{
	if (record->dest == TBV_DATAGRAM_IP)
		counters->ip_rx_bytes += record->length;
	else if (record->dest == TBV_DATAGRAM_UD)
		counters->verbs_rx_bytes += record->length;
	else
		counters->echo_rx_bytes += record->length;
}

void tbv_datagram_copied(struct tbv_datagram *datagram)
{
	if (datagram->released && !datagram->copies)
		tbv_env_datagram_free(datagram);
}

static void release(struct tbv_datagram *datagram)
{
	datagram->released = true;
	tbv_datagram_copied(datagram);
}

static u32 longest(u8 kind)
{
	return kind == TBV_DATAGRAM_UD ? sizeof(struct tbv_wire_ud) + TBV_UD_MTU : TBV_MAX_DATAGRAM;
}

static u32 cost(const struct tbv_datagram *datagram)
{
	return datagram->length + TBV_DATAGRAM_COST;
}

static bool fits(const struct tbv_datagram_queue *queue, const struct tbv_datagram *datagram)
{
	if (datagram->urgent)
		return queue->urgent_count < TBV_URGENT_DATAGRAMS;
	return datagram->awaited || queue->queued + cost(datagram) <= TBV_DATAGRAM_QUEUE_BYTES;
}

bool tbv_datagram_send(struct tbv_peer *peer, struct tbv_datagram *datagram)
{
	struct tbv_datagram_queue *queue = &peer->datagrams[datagram->kind];

	lockdep_assert_held(peer->stream.lock);
	datagram->copies = 0;
	datagram->released = false;
	if (peer->stream.state != TBV_STREAM_UP || datagram->length > longest(datagram->kind) ||
	    !fits(queue, datagram)) {
		tbv_datagram_count_drop(peer, datagram->kind, false);
		release(datagram);
		return false;
	}
	if (datagram->urgent) {
		queue->urgent_count++;
		list_add_tail(&datagram->node, &queue->urgent);
	} else {
		queue->queued += cost(datagram);
		list_add_tail(&datagram->node, &queue->normal);
	}
	tbv_schedule(peer, &queue->flow);
	return true;
}

static void dequeue(struct tbv_datagram_queue *queue, struct tbv_datagram *datagram)
{
	WARN_ON_ONCE(datagram->urgent ? !queue->urgent_count : queue->queued < cost(datagram));
	list_del(&datagram->node);
	if (datagram->urgent)
		queue->urgent_count--;
	else
		queue->queued -= cost(datagram);
	if (datagram == queue->leaving) {
		queue->leaving = NULL;
		queue->framed = 0;
	}
	release(datagram);
}

bool tbv_datagrams_stalled(struct tbv_peer *peer, enum tbv_datagram_kind kind, u64 now)
{
	struct tbv_datagram_queue *queue = &peer->datagrams[kind];
	const struct tbv_sender *sender = &peer->stream.sender;

	if (sender->acked != queue->acked || (sender->acked == sender->next && !queue->queued)) {
		queue->acked = sender->acked;
		queue->acked_since = now;
	}
	return !peer->stream.first_rail_up ||
	       tbv_elapsed(now, queue->acked_since) >= (u64)peer->stream.host->peer_timeout_ms *
							       (NSEC_PER_MSEC / STALLS_PER_TIMEOUT);
}

u32 tbv_datagram_room(struct tbv_peer *peer, enum tbv_datagram_kind kind, u64 now)
{
	u32 used = tbv_datagrams_stalled(peer, kind, now) ? 0 : peer->datagrams[kind].queued;

	return TBV_DATAGRAM_PACED_BYTES - min_t(u32, used, TBV_DATAGRAM_PACED_BYTES);
}

void tbv_datagram_abandon(struct tbv_peer *peer, struct tbv_datagram *datagram)
{
	struct tbv_datagram_queue *queue = &peer->datagrams[datagram->kind];

	lockdep_assert_held(peer->stream.lock);
	datagram->awaited = false;
	if (datagram->released || datagram == queue->leaving ||
	    queue->queued <= TBV_DATAGRAM_QUEUE_BYTES)
		return;
	/* It may belong to a stream that has ended, and then it is in no queue's total. */
	if (!list_empty(&peer->deferred.stale_datagrams))
		return;
	tbv_datagram_count_drop(peer, datagram->kind, false);
	dequeue(queue, datagram);
}

/* The peer puts together one datagram of a kind at a time, so none may cut into another. */
static struct tbv_datagram *next_to_leave(struct tbv_datagram_queue *queue)
{
	if (queue->leaving)
		return queue->leaving;
	if (queue->urgent_count)
		return list_first_entry(&queue->urgent, struct tbv_datagram, node);
	return list_first_entry_or_null(&queue->normal, struct tbv_datagram, node);
}

enum tbv_turn tbv_datagram_fill(const struct tbv_frame_ctx *ctx, struct tbv_datagram_queue *queue)
{
	struct tbv_datagram *datagram;

	while ((datagram = next_to_leave(queue))) {
		struct tbv_record record = {
			.type = TBV_RECORD_DATAGRAM,
			.flags = queue->framed ? 0 : TBV_RECORD_FIRST,
			.dest = datagram->kind,
			.message.length = datagram->length,
		};

		if (!tbv_record_begin(ctx, &record, datagram->length - queue->framed))
			return TBV_TURN_FRAME_FULL;
		tbv_transfer_datagram(ctx, &record, datagram, queue->framed);
		tbv_record_commit(ctx, &record);
		count_sent(&ctx->peer->counters, &record);
		queue->leaving = datagram;
		queue->framed += record.length;
		if (record.flags & TBV_RECORD_LAST)
			dequeue(queue, datagram);
	}
	return TBV_TURN_DONE;
}

static void drop_arriving(struct tbv_peer *peer, struct tbv_datagram_queue *queue)
{
	if (!queue->arriving)
		return;
	tbv_datagram_count_drop(peer, queue->arriving->kind, true);
	release(queue->arriving);
	queue->arriving = NULL;
}

static void begin_arriving(struct tbv_peer *peer, u8 kind, u32 length)
{
	struct tbv_datagram_queue *queue = &peer->datagrams[kind];
	struct tbv_datagram *datagram;

	drop_arriving(peer, queue);
	if (length > longest(kind)) {
		peer->counters.rx_bad_records++;
		return;
	}
	datagram = tbv_env_datagram_alloc(peer, kind, length);
	if (!datagram) {
		tbv_datagram_count_drop(peer, kind, true);
		return;
	}
	*datagram = (struct tbv_datagram){ .length = length, .kind = kind };
	queue->arriving = datagram;
	queue->arrived = 0;
}

void tbv_datagram_receive(const struct tbv_frame_ctx *ctx, const struct tbv_record *record)
{
	struct tbv_datagram_queue *queue;
	struct tbv_peer *peer = ctx->peer;
	struct tbv_datagram *datagram;

	if (record->dest >= TBV_DATAGRAM_KINDS) {
		peer->counters.rx_bad_records++;
		return;
	}
	queue = &peer->datagrams[record->dest];
	count_received(&peer->counters, record);
	if (record->flags & TBV_RECORD_FIRST)
		begin_arriving(peer, record->dest, record->message.length);
	datagram = queue->arriving;
	if (!datagram)
		return;
	if (!tbv_record_fits(record, datagram->length - queue->arrived)) {
		peer->counters.rx_bad_records++;
		drop_arriving(peer, queue);
		return;
	}

	tbv_transfer_datagram(ctx, record, datagram, queue->arrived);
	queue->arrived += record->length;
	if (!(record->flags & TBV_RECORD_LAST))
		return;

	queue->arriving = NULL;
	peer->counters.ip_rx_packets += datagram->kind == TBV_DATAGRAM_IP;
	peer->counters.verbs_rx_messages += datagram->kind == TBV_DATAGRAM_UD;
	if (datagram->kind == TBV_DATAGRAM_ECHO) {
		datagram->kind = TBV_DATAGRAM_ECHO_REPLY;
		tbv_datagram_send(peer, datagram);
	} else {
		list_add_tail(&datagram->node, &ctx->batch->datagrams);
	}
}

void tbv_datagrams_init(struct tbv_peer *peer)
{
	for (unsigned int kind = 0; kind < TBV_DATAGRAM_KINDS; kind++) {
		peer->datagrams[kind].flow.kind = TBV_FLOW_DATAGRAMS;
		INIT_LIST_HEAD(&peer->datagrams[kind].flow.node);
		INIT_LIST_HEAD(&peer->datagrams[kind].normal);
		INIT_LIST_HEAD(&peer->datagrams[kind].urgent);
	}
}

bool tbv_datagrams_discard(struct tbv_peer *peer)
{
	struct list_head *stale = &peer->deferred.stale_datagrams;

	for (unsigned int i = 0; i < TBV_BUDGET && !list_empty(stale); i++) {
		struct tbv_datagram *datagram = list_first_entry(stale, struct tbv_datagram, node);

		list_del(&datagram->node);
		tbv_datagram_count_drop(peer, datagram->kind, false);
		release(datagram);
	}
	return !list_empty(stale);
}

void tbv_datagrams_reset(struct tbv_peer *peer)
{
	for (unsigned int kind = 0; kind < TBV_DATAGRAM_KINDS; kind++) {
		struct tbv_datagram_queue *queue = &peer->datagrams[kind];

		list_splice_tail_init(&queue->urgent, &peer->deferred.stale_datagrams);
		list_splice_tail_init(&queue->normal, &peer->deferred.stale_datagrams);
		queue->urgent_count = 0;
		queue->queued = 0;
		queue->leaving = NULL;
		queue->framed = 0;
		list_del_init(&queue->flow.node);
		drop_arriving(peer, queue);
	}
	tbv_datagrams_discard(peer);
}

void tbv_ud_encode(struct tbv_wire_ud *wire, const struct tbv_ud *ud)
{
	memcpy(wire->source_gid, ud->source_gid, sizeof(wire->source_gid));
	memcpy(wire->dest_gid, ud->dest_gid, sizeof(wire->dest_gid));
	wire->source_qpn = cpu_to_le32(ud->source_qpn & TBV_QPN_MASK);
	wire->dest_qpn = cpu_to_le32(ud->dest_qpn & TBV_QPN_MASK);
	wire->qkey = cpu_to_le32(ud->qkey);
	wire->immediate = cpu_to_le32(ud->immediate);
	wire->flow_label = cpu_to_le32(ud->flow_label & FLOW_LABEL_MASK);
	wire->traffic_class = ud->traffic_class;
	wire->hop_limit = ud->hop_limit;
	wire->flags = ud->flags;
	wire->source_place = ud->source_place;
}

bool tbv_ud_parse(struct tbv_ud *ud, const void *bytes, size_t length)
{
	const struct tbv_wire_ud *wire = bytes;

	if (length < sizeof(*wire) || length - sizeof(*wire) > TBV_UD_MTU)
		return false;

	memcpy(ud->source_gid, wire->source_gid, sizeof(ud->source_gid));
	memcpy(ud->dest_gid, wire->dest_gid, sizeof(ud->dest_gid));
	ud->source_qpn = le32_to_cpu(wire->source_qpn);
	ud->dest_qpn = le32_to_cpu(wire->dest_qpn);
	ud->qkey = le32_to_cpu(wire->qkey);
	ud->immediate = le32_to_cpu(wire->immediate);
	ud->flow_label = le32_to_cpu(wire->flow_label);
	ud->length = length - sizeof(*wire);
	ud->traffic_class = wire->traffic_class;
	ud->hop_limit = wire->hop_limit;
	ud->flags = wire->flags;
	ud->source_place = wire->source_place;

	return ud->source_qpn <= TBV_QPN_MASK && ud->dest_qpn <= TBV_QPN_MASK &&
	       ud->flow_label <= FLOW_LABEL_MASK &&
	       !(ud->flags & ~(TBV_UD_IMMEDIATE | TBV_UD_SOLICITED));
}
