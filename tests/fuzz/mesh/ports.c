// SPDX-License-Identifier: GPL-2.0
/* The host's ends of its cables, and its keys, by the rules of driver/peer/cable.c. */
#include <linux/minmax.h>
#include <linux/string.h>

#include "node.h"

void port_open(struct port *port)
{
	u8 local[TBV_ROUTER_ID_SIZE] = { 1, port - node.ports };
	u8 remote[TBV_ROUTER_ID_SIZE] = { 2, port - node.ports };

	tbv_handshake_init(&port->handshake, &node.host, local, remote);
	tbv_handshake_offer(&port->handshake, &(u16){ HOP }, 1);
	tbv_auth_init(&port->auth);
	port->proved = 0;
	node.update_due = true;
}

static void stop_rail(struct port *port)
{
	struct tbv_rail *rail = port->handshake.rails[0];

	if (!rail)
		return;
	tbv_handshake_stop_rail(&port->handshake, 0);
	if (rail->filling)
		node_finish_held();
	port->member->rails_with_rings &= ~BIT(rail->index);
}

static void start_rail(struct port *port, u16 in_hop)
{
	struct tbv_rail *rail = member_idle_rail(port->member);

	if (!rail)
		return;
	if (rail->filling)
		node_finish_held();
	rail->in_hop = in_hop;
	port->member->rails_with_rings |= BIT(rail->index);
	tbv_handshake_start_rail(&port->handshake, 0, rail, now);
}

void port_close(struct port *port)
{
	stop_rail(port);
	if (port->handshake.stream)
		tbv_handshake_leave(&port->handshake);
	node.update_due = true;
}

void port_sleep(struct port *port)
{
	stop_rail(port);
	tbv_auth_forget(&port->auth);
	port->proved = 0;
	node.update_due = true;
}

static void follow_plan(struct port *port)
{
	struct tbv_rail *const *rail = port->handshake.rails;
	struct tbv_plan plan;

	if (!tbv_handshake_plan(&port->handshake, &plan))
		return;
	check(plan.rails <= 1);
	if (*rail && (*rail)->in_hop != plan.in_hops[0])
		stop_rail(port);
	if (!*rail && plan.rails)
		start_rail(port, plan.in_hops[0]);
}

u64 port_update(struct port *port)
{
	u64 next = tbv_auth_update(&port->auth, &port->handshake, now);
	struct tbv_wire_keyed_hello message;

	if (port->handshake.stream && !tbv_auth_admitted(&port->auth, &node.keyring))
		port_close(port);
	follow_plan(port);
	while (tbv_handshake_next_hello(&port->handshake, &message.hello, now))
		tbv_auth_seal(&port->auth, &node.keyring, &message);
	return min(next, tbv_handshake_deadline(&port->handshake));
}

static void take_hello(struct port *port, const struct tbv_hello *hello)
{
	struct member *member = member_choose(port, hello);

	if (!member)
		return;
	if (member != port->member)
		port_close(port);
	port->member = member;
	if (!port->handshake.stream)
		tbv_handshake_join(&port->handshake, &member->peer.stream);
	tbv_handshake_receive(&port->handshake, hello, now);
}

bool port_hear(struct port *port, const void *bytes, size_t length)
{
	struct tbv_hello hello;

	if (!tbv_hello_parse(&hello, bytes, length))
		return false;
	node.update_due = true;
	if (!tbv_auth_check(&port->auth, &node.keyring, bytes, length)) {
		tbv_handshake_refused(&port->handshake, &hello);
		return false;
	}
	take_hello(port, &hello);
	return true;
}

void port_receive(struct port *port, const void *bytes, u32 length)
{
	struct tbv_rail *rail = port->handshake.rails[0];
	struct tbv_frame *frame = rail ? tbv_rail_take_buffer(rail) : NULL;

	if (!frame)
		return;
	memcpy(frame->data, bytes, length);
	frame->length = length;
	tbv_rail_receive(frame, 0, now);
}

void ports_announce(void)
{
	for_each_port(port)
		tbv_handshake_host_changed(&port->handshake, now);
	node.update_due = true;
}

void keyring_fill(struct tbv_keyring *keyring, u8 keys, bool required)
{
	u8 bytes[TBV_MAX_KEYS][TBV_KEY_SIZE];
	const u8 *const each[] = { bytes[0], bytes[1] };
	unsigned int count = 0;

	for (u8 key = KEY_A; key <= KEY_C; key <<= 1) {
		if (keys & key)
			memset(bytes[count++], key, TBV_KEY_SIZE);
	}
	tbv_keyring_set(keyring, each, count, required);
}

void ports_set_keys(u8 keys, bool required)
{
	node.keys = keys;
	node.key_required = required;
	keyring_fill(&node.keyring, keys, required);
	ports_announce();
}
