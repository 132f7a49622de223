// SPDX-License-Identifier: GPL-2.0
/* Writes the other hosts' messages, with none of the engine's encoders. */
#include <asm/byteorder.h>
#include <linux/align.h>
#include <linux/string.h>

#include "others.h"

void *message_grow(struct message *message, u32 length)
{
	u8 *room = message->bytes + message->length;

	message->length += length;
	check(message->length <= sizeof(message->bytes));
	return memset(room, 0, length);
}

void message_add(struct message *message, const void *bytes, u32 length)
{
	memcpy(message_grow(message, length), bytes, length);
}

void forge_packet(struct message *packet, u8 type, const struct hosts *route)
{
	struct tbv_wire_packet *header;

	packet->length = 0;
	header = message_grow(packet, tbv_packet_header_size(route->count));
	header->type = type;
	header->hosts = route->count;
	for (unsigned int i = 0; i < route->count; i++)
		header->route[i] = cpu_to_le64(route->ids[i]);
}

struct port *forge_packet_back(struct message *packet, u8 type, const struct member *member,
			       const struct tbv_rail *rail)
{
	const struct tbv_route *out = &member->engine.routes[rail->index].route;
	struct hosts back = { .count = out->hosts };

	for (unsigned int i = 0; i < back.count; i++)
		back.ids[i] = out->ids[back.count - 1 - i];
	forge_packet(packet, type, &back);
	for_each_port(port) {
		if (neighbour_id(port) == out->ids[1])
			return port;
	}
	return NULL;
}

static void forge_name(u8 *name, u64 host_id)
{
	name[0] = 'h';
	for (unsigned int i = 1; i <= 4; i++)
		name[i] = "0123456789abcdef"[host_id >> 4 * (4 - i) & 0xf];
}

static void forge_mac(u8 *mac, u64 host_id)
{
	mac[0] = 2;
	mac[1] = host_id;
	mac[2] = host_id >> 8;
}

struct tbv_wire_advert *forge_advert(struct message *packet, u64 neighbour, u64 host_id,
				     u64 sequence, const struct hosts *links)
{
	struct tbv_wire_advert *advert;

	forge_packet(packet, TBV_PACKET_ADVERT, HOSTS(neighbour, OWN_ID));
	advert = message_grow(packet, sizeof(*advert) + links->count * sizeof(*advert->links));
	advert->host_id = cpu_to_le64(host_id);
	advert->sequence = cpu_to_le64(sequence);
	forge_name(advert->name, host_id);
	forge_mac(advert->mac, host_id);
	advert->link_count = cpu_to_le16(links->count);
	for (unsigned int i = 0; i < links->count; i++) {
		advert->links[i].host_id = cpu_to_le64(links->ids[i]);
		forge_name(advert->links[i].name, links->ids[i]);
		advert->links[i].flags = cpu_to_le32(TBV_LINK_RELAYS);
	}
	return advert;
}

struct tbv_wire_hello forge_hello(const struct tbv_handshake *handshake, u64 host_id)
{
	const struct tbv_stream *stream = handshake->stream;
	struct tbv_wire_hello hello = {
		.min_version = cpu_to_le16(TBV_WIRE_VERSION),
		.max_version = cpu_to_le16(TBV_WIRE_VERSION),
		.flags = cpu_to_le32(TBV_HELLO_BOUND | TBV_HELLO_READS_LENGTH | TBV_HELLO_RELAYS),
		.host_id = cpu_to_le64(host_id),
		.serial = cpu_to_le32(handshake->remote.serial + 1),
		.heard = cpu_to_le32(handshake->serial),
		.window = cpu_to_le16(TBV_MIN_WINDOW),
		.hops = { cpu_to_le16(HOP) },
		.listening = { cpu_to_le16(HOP) },
	};

	forge_name(hello.name, host_id);
	forge_mac(hello.mac, host_id);
	if (stream) {
		bool bound = stream->state != TBV_STREAM_DOWN && stream->host_id == host_id;

		hello.incarnation = cpu_to_le64(bound ? stream->theirs : tbv_env_random());
		hello.echo = cpu_to_le64(bound ? stream->ours : stream->next_incarnation);
	}
	return hello;
}

static struct tbv_wire_frame *forge_header(struct message *frame, const struct tbv_stream *stream)
{
	struct tbv_wire_frame *header;

	frame->length = 0;
	header = message_grow(frame, sizeof(*header));
	header->incarnation = cpu_to_le64(stream->ours);
	header->ack = cpu_to_le32(stream->sender.acked);
	header->rail_seq = cpu_to_le32(stream->receiver.passed[0] + 1);
	return header;
}

void forge_frame(struct message *frame, const struct tbv_stream *stream)
{
	struct tbv_wire_frame *header = forge_header(frame, stream);
	u32 seq = stream->receiver.next;

	while (stream->receiver.window[seq % TBV_MAX_WINDOW])
		seq++;
	header->seq = cpu_to_le32(seq);
	header->type = TBV_FRAME_DATA;
}

/* Gives NULL, or the record with that much room behind it. */
static struct tbv_wire_record *forge_record(struct message *frame, u8 type, u32 room)
{
	u32 size = sizeof(struct tbv_wire_record) + ALIGN(room, TBV_RECORD_ALIGN);
	struct tbv_wire_record *record;

	if (frame->length + size > TBV_FRAME_SIZE)
		return NULL;
	record = message_grow(frame, size);
	record->type = type;
	return record;
}

bool forge_packet_record(struct message *frame, const struct message *packet)
{
	struct tbv_wire_record *record = forge_record(frame, TBV_RECORD_PACKET, packet->length);

	if (!record)
		return false;
	record->length = cpu_to_le16(packet->length);
	memcpy(record + 1, packet->bytes, packet->length);
	return true;
}

bool forge_datagram_record(struct message *frame, enum tbv_datagram_kind kind, u32 length)
{
	struct tbv_wire_record *record =
		forge_record(frame, TBV_RECORD_DATAGRAM, sizeof(struct tbv_wire_message) + length);

	if (!record)
		return false;
	record->flags = TBV_RECORD_FIRST | TBV_RECORD_LAST;
	record->length = cpu_to_le16(length);
	record->dest = cpu_to_le32(kind);
	((struct tbv_wire_message *)(record + 1))->length = cpu_to_le32(length);
	return true;
}

void forge_sack(struct message *frame, const struct tbv_rail *rail)
{
	struct tbv_wire_frame *header = forge_header(frame, rail->stream);
	struct tbv_wire_sack *sack = message_grow(frame, sizeof(*sack));

	header->ack = cpu_to_le32(rail->stream->sender.next);
	header->type = TBV_FRAME_SACK;
	sack->probe_time = cpu_to_le64(now);
	sack->probe_rail = rail->index;
}
