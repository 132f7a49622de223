// SPDX-License-Identifier: GPL-2.0
/* Runs a group of cases, and gives them their checks. */
#include <linux/array_size.h>
#include <stdio.h>

#include "cases.h"

struct message last_sent;
u64 last_sent_to;

static bool opened;

static void note_sent(const struct member *to, const u8 *bytes, u32 length)
{
	last_sent.length = 0;
	message_add(&last_sent, bytes, length);
	last_sent_to = to->peer.stream.host_id;
}

void begin_keyed(const char *name, u8 keys)
{
	if (opened)
		node_close();
	opened = true;
	puts(name);
	fflush(stdout);
	others_open_ring(keys);
	node.tap = note_sent;
	last_sent_to = 0;
}

void begin(const char *name)
{
	begin_keyed(name, 0);
}

struct member *peer_with(u64 host_id)
{
	return member_of(tbv_mesh_find(&node.mesh, host_id));
}

const struct tbv_map_entry *entry_of(u64 host_id)
{
	for (unsigned int i = 0; i < TBV_MAP_ENTRIES; i++) {
		const struct tbv_map_entry *entry = &node.mesh.map.entries[i];

		if (entry->sequence && entry->advert.host_id == host_id)
			return entry;
	}
	return NULL;
}

void check_fate(const struct message *packet, enum tbv_packet_fate fate)
{
	const struct tbv_peer_counters *after = &left->member->peer.counters, before = *after;

	send_packets(left, packet, 1);
	check(after->relay_refused - before.relay_refused == (fate == TBV_FATE_REFUSED));
	check(after->relay_no_route - before.relay_no_route == (fate == TBV_FATE_NO_ROUTE));
	check(after->relay_forwarded - before.relay_forwarded == (fate == TBV_FATE_FORWARDED));
	check(after->relay_delivered - before.relay_delivered == (fate == TBV_FATE_DELIVERED));
}

void check_dropped(const struct message *packet, enum tbv_packet_fate fate)
{
	static struct tbv_map map;
	const struct tbv_handshake *handshake = &peer_with(OPPOSITE)->engine.handshake;
	u64 frames = total(routed_rx_frames), made = total(relay_originated);
	u32 heard = handshake->heard;

	memcpy(&map, &node.mesh.map, sizeof(map));
	check_fate(packet, fate);
	check(!memcmp(&map, &node.mesh.map, sizeof(map)) && handshake->heard == heard);
	check(total(routed_rx_frames) == frames && total(relay_originated) == made);
	check_ring_works();
}

void check_ring_works(void)
{
	struct tbv_peer *opposite = &peer_with(OPPOSITE)->peer;
	u64 echoed = opposite->counters.echo_tx_bytes;
	struct message frame, packet;

	others_answer();
	forge_packet(&packet, TBV_PACKET_FRAME, HOSTS(LEFT, OWN_ID, RIGHT));
	message_add(&packet, "in transit", sizeof("in transit"));
	check_fate(&packet, TBV_FATE_FORWARDED);
	check(last_sent_to == RIGHT && last_sent.length == packet.length);
	check(!memcmp(last_sent.bytes, packet.bytes, packet.length));

	forge_frame(&frame, &opposite->stream);
	forge_datagram_record(&frame, TBV_DATAGRAM_ECHO, SHORT);
	forge_packet(&packet, TBV_PACKET_FRAME, HOSTS(OPPOSITE, LEFT, OWN_ID));
	message_add(&packet, frame.bytes, frame.length);
	check_fate(&packet, TBV_FATE_DELIVERED);
	check(opposite->counters.echo_tx_bytes == echoed + SHORT && opposite->counters.binds == 1);
}

int main(int count, char **arguments)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} groups[] = {
		{ "routes", test_routes }, { "routed", test_routed }, { "adverts", test_adverts },
		{ "floods", test_floods }, { "keys", test_keys },
	};

	for (size_t i = 0; count == 2 && i < ARRAY_SIZE(groups); i++) {
		if (!strcmp(groups[i].name, arguments[1])) {
			groups[i].run();
			node_close();
			return EXIT_SUCCESS;
		}
	}
	fprintf(stderr, "usage: %s GROUP\n", arguments[0]);
	return EXIT_FAILURE;
}
