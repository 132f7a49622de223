// SPDX-License-Identifier: GPL-2.0
/*
 * The data path of the mesh: frames become packets, packets pass from one neighbour to the next,
 * and at their destination they become frames again. A relay keeps no state for a route, and never
 * waits: what it cannot pass on is dropped, and the two ends repair it.
 */
#include <asm/byteorder.h>
#include <linux/minmax.h>
#include <linux/string.h>

#include "internal.h"

#define FRAME_HEADER sizeof(struct tbv_wire_frame)

/* Packets for one neighbour, which take its lock once. */
struct bundle {
	struct list_head packets;
	unsigned int count; /* with those that found no memory */
};

/* Packets in a row that have the same header, as most do. */
struct run {
	struct tbv_member *from;
	struct tbv_packet_place *places;
	unsigned int count;
	u32 header_size;
	u8 type;
	u8 hosts;
	u64 source;
	u64 previous;
	u64 next; /* 0 at the destination */
	u64 now;
};

/* Keepalives and the like must not keep the relays' CPUs awake. */
static bool is_upkeep(const u8 *bytes, u32 length)
{
	const struct tbv_wire_packet *header = (const void *)bytes;
	u32 size = tbv_packet_header_size(header->hosts);

	if (header->type != TBV_PACKET_FRAME)
		return header->type >= TBV_PACKET_HELLO;
	return length < size + FRAME_HEADER ||
	       tbv_wire_type((const void *)(bytes + size)) != TBV_FRAME_DATA;
}

static struct tbv_packet *add_packet(struct bundle *bundle, u32 length)
{
	struct tbv_packet *packet = tbv_env_packet_alloc(length);

	bundle->count++;
	if (packet) {
		packet->length = length;
		list_add_tail(&packet->node, &bundle->packets);
	}
	return packet;
}

/* Gives the room for the payload, or NULL. */
static u8 *add_own_packet(struct bundle *bundle, const struct tbv_route *route, u8 type, u32 length)
{
	u32 header_size = tbv_packet_header_size(route->hosts);
	struct tbv_packet *packet = add_packet(bundle, header_size + length);
	struct tbv_wire_packet *header;

	if (!packet)
		return NULL;
	header = (void *)packet->bytes;
	*header = (struct tbv_wire_packet){ .type = type, .hosts = route->hosts };
	for (unsigned int i = 0; i < route->hosts; i++)
		header->route[i] = cpu_to_le64(route->ids[i]);
	return packet->bytes + header_size;
}

/* Under the neighbour's lock. A stream that has routes carries only adverts. */
static bool takes(const struct tbv_member *neighbour, u64 host_id, u8 type)
{
	const struct tbv_stream *stream = &neighbour->peer->stream;

	return neighbour->peer->relay.open && stream->host_id == host_id &&
	       (!stream->route_hops || type == TBV_PACKET_ADVERT);
}

/* False if any packet was dropped. */
static bool send_bundle(struct tbv_member *neighbour, u64 host_id, struct bundle *bundle, bool own)
{
	struct tbv_peer *peer = neighbour->peer;
	struct tbv_packet *packet, *next;
	unsigned int offered = 0, queued = 0;

	spin_lock_irq(peer->stream.lock);
	list_for_each_entry_safe(packet, next, &bundle->packets, node) {
		u8 type = ((struct tbv_wire_packet *)packet->bytes)->type;

		packet->urgent = type == TBV_PACKET_HELLO || type == TBV_PACKET_ADVERT;
		packet->upkeep = is_upkeep(packet->bytes, packet->length);
		if (takes(neighbour, host_id, type)) {
			offered++;
			queued += tbv_relay_send(peer, packet);
		} else {
			tbv_env_packet_free(packet);
		}
	}
	peer->counters.relay_dropped += bundle->count - offered;
	peer->counters.relay_originated += own ? bundle->count : 0;
	spin_unlock_irq(peer->stream.lock);

	if (queued)
		tbv_env_member_wake(neighbour);
	return queued == bundle->count;
}

bool tbv_packet_send(struct tbv_member *neighbour, const struct tbv_route *route,
		     enum tbv_packet_type type, const void *payload, u32 length)
{
	struct bundle bundle = { .packets = LIST_HEAD_INIT(bundle.packets) };
	u8 *room = add_own_packet(&bundle, route, type, length);

	if (room)
		memcpy(room, payload, length);
	return send_bundle(neighbour, route->ids[1], &bundle, true);
}

/* A frame that was filled for a cable, or for a shorter route, goes as two packets. */
static void add_frame(struct bundle *bundle, const struct tbv_route *route,
		      const struct tbv_frame *frame)
{
	u32 most = TBV_MAX_PACKET - tbv_packet_header_size(route->hosts);
	u32 start = min(frame->length, most), rest = frame->length - start;
	u8 *room;

	room = add_own_packet(bundle, route, rest ? TBV_PACKET_FRAME_START : TBV_PACKET_FRAME,
			      start);
	if (room)
		memcpy(room, frame->data, start);
	if (!rest)
		return;
	room = add_own_packet(bundle, route, TBV_PACKET_FRAME_REST, FRAME_HEADER + rest);
	if (!room)
		return;
	memcpy(room, frame->data, FRAME_HEADER);
	memcpy(room + FRAME_HEADER, frame->data + start, rest);
}

void tbv_mesh_send(struct tbv_member *member, const struct tbv_tx_batch *batch)
{
	struct bundle bundle = { .packets = LIST_HEAD_INIT(bundle.packets) };
	spinlock_t *lock = member->peer->stream.lock;
	struct tbv_route_rail way;

	spin_lock_irq(lock);
	way = member->routes[batch->rail->index];
	spin_unlock_irq(lock);

	for (unsigned int i = 0; i < batch->count; i++)
		add_frame(&bundle, &way.route, batch->frames[i]);
	send_bundle(way.first_relay, way.route.ids[1], &bundle, true);

	spin_lock_irq(lock);
	for (unsigned int i = 0; i < batch->count; i++)
		tbv_rail_sent(batch->frames[i], false);
	spin_unlock_irq(lock);
}

/* This host must stand in the route once, right after the sender. So no packet can loop. */
static bool parse_header(struct run *run)
{
	const struct tbv_wire_packet *header = (const void *)run->places->bytes;
	u64 own_id = run->from->mesh->host->id;
	unsigned int at = 0;

	if (run->places->length < sizeof(*header))
		return false;
	run->type = header->type;
	run->hosts = header->hosts;
	run->header_size = tbv_packet_header_size(run->hosts);
	if (run->hosts > TBV_MAX_HOSTS || run->places->length < run->header_size)
		return false;
	if (run->type == TBV_PACKET_ADVERT ? run->hosts != 2 : run->hosts == 2)
		return false;

	for (unsigned int i = 0; i < run->hosts; i++) {
		u64 id = le64_to_cpu(header->route[i]);

		if (!id || (id == own_id && (at || !i)))
			return false;
		if (id == own_id)
			at = i;
	}
	if (!at || le64_to_cpu(header->route[at - 1]) != run->previous)
		return false;
	run->source = le64_to_cpu(header->route[0]);
	run->next = at + 1 < run->hosts ? le64_to_cpu(header->route[at + 1]) : 0;
	return true;
}

static const u8 *payload_of(const struct run *run, unsigned int index)
{
	return run->places[index].bytes + run->header_size;
}

static u32 payload_length(const struct run *run, unsigned int index)
{
	return run->places[index].length - run->header_size;
}

static void forward(const struct run *run)
{
	struct tbv_member *neighbour = tbv_mesh_find(run->from->mesh, run->next);
	struct bundle bundle = { .packets = LIST_HEAD_INIT(bundle.packets) };

	if (!neighbour || !READ_ONCE(neighbour->peer->relay.open))
		return;
	for (unsigned int i = 0; i < run->count; i++) {
		struct tbv_packet_place *place = &run->places[i];
		struct tbv_packet *packet = add_packet(&bundle, place->length);

		if (packet)
			memcpy(packet->bytes, place->bytes, place->length);
		place->fate = TBV_FATE_FORWARDED;
	}
	send_bundle(neighbour, run->next, &bundle, false);
}

/* Under the source's lock. A probe's answer leaves by this rail, so it should lead back. */
static struct tbv_rail *rail_back(const struct tbv_member *source, const struct run *run)
{
	struct tbv_rail *found = NULL;

	if (source->routed_to != run->source)
		return NULL;
	for (unsigned int slot = 0; slot < TBV_MAX_ROUTES; slot++) {
		struct tbv_rail *rail = source->handshake.rails[slot];

		if (rail && (!found || source->routes[rail->index].first_relay == run->from))
			found = rail;
	}
	return found;
}

static void take_frames(struct tbv_member *source, const struct run *run)
{
	spinlock_t *lock = source->peer->stream.lock;
	struct tbv_frame *frames[TBV_BATCH_PACKETS];
	unsigned int count = 0;
	struct tbv_rail *rail;

	spin_lock_irq(lock);
	rail = rail_back(source, run);
	while (rail && count < run->count && (frames[count] = tbv_rail_take_buffer(rail)))
		count++;
	spin_unlock_irq(lock);

	for (unsigned int i = 0; i < count; i++) {
		frames[i]->length = payload_length(run, i);
		memcpy(frames[i]->data, payload_of(run, i), frames[i]->length);
		run->places[i].fate = TBV_FATE_DELIVERED;
	}

	spin_lock_irq(lock);
	for (unsigned int i = 0; i < count; i++)
		tbv_rail_receive(frames[i], TBV_RX_ROUTED, run->now);
	spin_unlock_irq(lock);
}

static enum tbv_packet_fate take_start(struct tbv_route_rail *way, struct tbv_rail *rail,
				       const u8 *bytes, u32 length)
{
	tbv_route_drop_incomplete(way);
	way->incomplete = tbv_rail_take_buffer(rail);
	if (!way->incomplete)
		return TBV_FATE_NO_ROUTE;
	memcpy(way->incomplete->data, bytes, length);
	way->incomplete->length = length;
	return TBV_FATE_DELIVERED;
}

/* No two transmissions have the same header, so a rest cannot join another frame's start. */
static enum tbv_packet_fate take_rest(struct tbv_route_rail *way, const u8 *bytes, u32 length,
				      u64 now)
{
	struct tbv_frame *frame = way->incomplete;
	u32 rest = length - FRAME_HEADER;

	if (!frame || memcmp(frame->data, bytes, FRAME_HEADER))
		return TBV_FATE_NO_ROUTE;
	if (frame->length + rest > TBV_FRAME_SIZE)
		return TBV_FATE_REFUSED;
	memcpy(frame->data + frame->length, bytes + FRAME_HEADER, rest);
	frame->length += rest;
	way->incomplete = NULL;
	tbv_rail_receive(frame, TBV_RX_ROUTED, now);
	return TBV_FATE_DELIVERED;
}

static enum tbv_packet_fate take_piece(struct tbv_member *source, const struct run *run,
				       const u8 *bytes, u32 length)
{
	struct tbv_rail *rail = rail_back(source, run);

	if (length <= FRAME_HEADER)
		return TBV_FATE_REFUSED;
	if (!rail)
		return TBV_FATE_NO_ROUTE;
	if (run->type == TBV_PACKET_FRAME_START)
		return take_start(&source->routes[rail->index], rail, bytes, length);
	return take_rest(&source->routes[rail->index], bytes, length, run->now);
}

static enum tbv_packet_fate take_hello(struct tbv_member *source, const struct run *run,
				       const u8 *bytes, u32 length)
{
	struct tbv_hello hello;

	if (!tbv_hello_parse(&hello, bytes, length) || hello.host_id != run->source)
		return TBV_FATE_REFUSED;
	/* Only the advert's address is known to be free. After a change, one of the two lags. */
	if (source->routed_to != run->source || memcmp(hello.mac, source->mac, ETH_ALEN))
		return TBV_FATE_NO_ROUTE;
	tbv_handshake_receive(&source->handshake, &hello, run->now);
	tbv_env_mesh_changed(source->mesh);
	return TBV_FATE_DELIVERED;
}

/* These are rare or short, so each is copied under the lock. */
static void take_singly(struct tbv_member *source, const struct run *run)
{
	for (unsigned int i = 0; i < run->count; i++) {
		const u8 *bytes = payload_of(run, i);
		u32 length = payload_length(run, i);

		spin_lock_irq(source->peer->stream.lock);
		if (run->type == TBV_PACKET_HELLO)
			run->places[i].fate = take_hello(source, run, bytes, length);
		else
			run->places[i].fate = take_piece(source, run, bytes, length);
		spin_unlock_irq(source->peer->stream.lock);
	}
}

static void take_adverts(const struct run *run)
{
	struct tbv_mesh *mesh = run->from->mesh;

	for (unsigned int i = 0; i < run->count; i++) {
		bool honest = tbv_map_learn(&mesh->map, payload_of(run, i), payload_length(run, i),
					    run->from->index, run->now);

		run->places[i].fate = honest ? TBV_FATE_DELIVERED : TBV_FATE_REFUSED;
	}
	tbv_env_mesh_changed(mesh);
}

static void refuse(const struct run *run)
{
	for (unsigned int i = 0; i < run->count; i++)
		run->places[i].fate = TBV_FATE_REFUSED;
}

static void take(const struct run *run)
{
	struct tbv_member *source = tbv_mesh_find(run->from->mesh, run->source);

	if (run->type == TBV_PACKET_ADVERT) {
		take_adverts(run);
	} else if (run->type < TBV_PACKET_FRAME || run->type > TBV_PACKET_HELLO) {
		refuse(run);
	} else if (source) {
		if (run->type == TBV_PACKET_FRAME)
			take_frames(source, run);
		else
			take_singly(source, run);
		tbv_env_member_wake(source);
	}
}

static void extend(struct run *run, unsigned int most)
{
	for (run->count = 0; run->count < most; run->count++) {
		struct tbv_packet_place *place = &run->places[run->count];

		if (place->length < run->header_size ||
		    memcmp(place->bytes, run->places->bytes, run->header_size))
			break;
		place->upkeep = is_upkeep(place->bytes, place->length);
	}
}

void tbv_mesh_receive(struct tbv_member *from, struct tbv_batch *batch, u64 now)
{
	struct run run = { .from = from, .previous = batch->packets_from, .now = now };

	for (unsigned int done = 0; done < batch->packet_count; done += run.count) {
		run.places = &batch->packets[done];
		run.count = 1;
		if (!parse_header(&run)) {
			refuse(&run);
			continue;
		}
		extend(&run, batch->packet_count - done);
		if (run.next)
			forward(&run);
		else
			take(&run);
	}
}
