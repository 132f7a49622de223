// SPDX-License-Identifier: GPL-2.0
/* Sends the other hosts' messages, and keeps their streams alive. */
#include <linux/string.h>

#include "others.h"

#define HELLOS_TO_BIND 2
#define ANSWER_ROUNDS 32

u8 silent_ports;

static struct tbv_auth far_ends[PORTS];

void others_open(void)
{
	node_open();
	silent_ports = 0;
	for (unsigned int i = 0; i < PORTS; i++)
		tbv_auth_init(&far_ends[i]);
}

void others_open_ring(u8 keys)
{
	struct member *opposite;

	others_open();
	ports_set_keys(keys, keys);
	connect_neighbour(&node.ports[0], LEFT, keys);
	connect_neighbour(&node.ports[1], RIGHT, keys);
	send_advert(&node.ports[0], LEFT, 1, HOSTS(OWN_ID, OPPOSITE));
	send_advert(&node.ports[1], RIGHT, 1, HOSTS(OWN_ID, OPPOSITE));
	send_advert(&node.ports[0], OPPOSITE, 1, HOSTS(LEFT, RIGHT));
	opposite = member_of(tbv_mesh_find(&node.mesh, OPPOSITE));
	check(opposite);
	connect_distant(opposite);
	check(opposite->peer.stream.rails[0].state == TBV_RAIL_UP);
	check(opposite->peer.stream.rails[1].state == TBV_RAIL_UP);
	check(!total(relay_refused) && !total(relay_no_route) && !total(relay_dropped));
}

u64 neighbour_id(const struct port *port)
{
	return port->handshake.stream ? port->handshake.stream->host_id : 0;
}

struct sealed seal_hello(struct port *port, const struct tbv_wire_hello *hello, u8 keys)
{
	struct sealed sealed = { .message.hello = *hello, .keys = keys };
	struct tbv_auth *far = &far_ends[port - node.ports];
	struct tbv_keyring keyring = {};

	keyring_fill(&keyring, keys, false);
	far->remote_challenge = port->auth.challenge;
	sealed.length = tbv_auth_seal(far, &keyring, &sealed.message);
	return sealed;
}

bool send_hello(struct port *port, struct sealed *origin, const void *bytes, u32 length)
{
	bool intact = length == sizeof(origin->message) &&
		      !memcmp(bytes, &origin->message, offsetof(struct tbv_wire_keyed_hello, tags));
	u8 *alone = malloc(length);
	bool accepted;

	check(alone);
	accepted = port_hear(port, memcpy(alone, bytes, length), length);
	free(alone);
	if (accepted)
		port->proved = intact ? origin->keys & node.keys : 0;
	if (accepted && node.key_required) {
		check(port->proved && !origin->used);
		origin->used = true;
	}
	node_run();
	return accepted;
}

void connect_neighbour(struct port *port, u64 host_id, u8 keys)
{
	for (unsigned int i = 0; i < HELLOS_TO_BIND; i++) {
		struct tbv_wire_hello hello = forge_hello(&port->handshake, host_id);
		struct sealed sealed = seal_hello(port, &hello, keys);

		send_hello(port, &sealed, &sealed.message, sealed.length);
	}
	others_answer();
}

static void send_back(struct member *member, const struct tbv_rail *rail, u8 type,
		      const void *payload, u32 length)
{
	struct message packet;
	struct port *port = forge_packet_back(&packet, type, member, rail);

	message_add(&packet, payload, length);
	if (port)
		send_packets(port, &packet, 1);
}

void connect_distant(struct member *member)
{
	const struct tbv_handshake *handshake = &member->engine.handshake;
	const struct tbv_rail *rail = handshake->rails[0] ?: handshake->rails[1];
	struct tbv_wire_hello hello;

	if (!rail)
		return;
	hello = forge_hello(handshake, member->engine.routed_to);
	send_back(member, rail, TBV_PACKET_HELLO, &hello, sizeof(hello));
	others_answer();
}

void send_packets(struct port *port, const struct message *packet, u32 count)
{
	struct message frame;

	check(packet->length <= TBV_MAX_PACKET);
	while (count && port->handshake.stream) {
		forge_frame(&frame, port->handshake.stream);
		while (count && forge_packet_record(&frame, packet))
			count--;
		port_receive(port, frame.bytes, frame.length);
		node_run();
	}
}

void send_advert(struct port *port, u64 host_id, u64 sequence, const struct hosts *links)
{
	struct message packet;

	forge_advert(&packet, neighbour_id(port), host_id, sequence, links);
	send_packets(port, &packet, 1);
}

static bool awaits_answer(const struct tbv_rail *rail)
{
	return rail && rail->state != TBV_RAIL_DOWN &&
	       (rail->probed_at || !list_empty(&rail->in_flight));
}

static bool answer_cables(void)
{
	struct message sack;
	bool any = false;

	for_each_port(port) {
		if (silent_ports & BIT(port - node.ports) || !awaits_answer(*port->handshake.rails))
			continue;
		forge_sack(&sack, *port->handshake.rails);
		port_receive(port, sack.bytes, sack.length);
		node_run();
		any = true;
	}
	return any;
}

static void answer_routes(struct member *member)
{
	struct message sack;

	for (unsigned int slot = 0; slot < TBV_MAX_ROUTES; slot++) {
		const struct tbv_rail *rail = member->engine.handshake.rails[slot];

		if (!awaits_answer(rail))
			continue;
		forge_sack(&sack, rail);
		send_back(member, rail, TBV_PACKET_FRAME, sack.bytes, sack.length);
	}
}

void others_answer(void)
{
	for_each_member(member)
		answer_routes(member);
	for (unsigned int round = 0; round < ANSWER_ROUNDS && answer_cables(); round++)
		;
}
