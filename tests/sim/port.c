// SPDX-License-Identifier: GPL-2.0
/* A cable's end: the lossy control channel, and rings that follow the agreed plan. */
#include "world.h"

#define HELLO_FLIGHT (20 * US)
#define FIRST_HOP 8
#define START_RETRY (100 * MS)

struct hello {
	struct timer arrive;
	struct port *to;
	u32 unplugs;
	size_t length;
	struct tbv_wire_keyed_hello wire;
};

static void hello_arrives(struct timer *timer)
{
	struct hello *hello = container_of(timer, struct hello, arrive);
	struct port *port = hello->to;
	struct tbv_hello parsed;

	if (hello->unplugs != port->unplugs || host_asleep(port->host, timer))
		return;
	check_true(tbv_hello_parse(&parsed, &hello->wire, hello->length));
	note("hello from %s: flags=%#x incarnation=%llx echo=%llx serial=%u heard=%u", parsed.name,
	     parsed.flags, parsed.incarnation, parsed.echo, parsed.serial, parsed.heard);
	if (world.keyed &&
	    !tbv_auth_check(&port->auth, &port->host->keyring, &hello->wire, hello->length)) {
		note("the hello is refused: problem=%u", port->auth.problem);
		tbv_handshake_refused(&port->engine, &parsed);
		timer_arm(&port->work, now);
		return;
	}
	if (port->peer->member)
		port->peer->member->host_id = parsed.host_id;
	if (!port->engine.stream)
		tbv_handshake_join(&port->engine, &port->peer->engine->stream);
	tbv_handshake_receive(&port->engine, &parsed, now);
	timer_arm(&port->work, now);
}

static void send_message(struct port *port, const struct tbv_wire_keyed_hello *wire, size_t length,
			 u64 delay)
{
	struct hello *hello = arena_raw(sizeof(*hello));

	*hello = (struct hello){ .arrive.fire = hello_arrives,
				 .to = port->far,
				 .unplugs = port->far->unplugs,
				 .length = length,
				 .wire = *wire };
	if (port->host->version) {
		hello->wire.hello.min_version = cpu_to_le16(port->host->version);
		hello->wire.hello.max_version = cpu_to_le16(port->host->version);
	}
	timer_arm(&hello->arrive, now + HELLO_FLIGHT + delay);
}

void port_send_hello(struct port *port, const struct tbv_wire_hello *wire, u64 delay)
{
	send_message(port, &(struct tbv_wire_keyed_hello){ .hello = *wire }, sizeof(*wire), delay);
}

static void speak(struct port *port)
{
	struct tbv_wire_keyed_hello wire = {};

	for (int count = 0; tbv_handshake_next_hello(&port->engine, &wire.hello, now); count++) {
		size_t length = tbv_auth_seal(&port->auth, &port->host->keyring, &wire);

		check(count < 8, "the cable never stops speaking");
		port->peer->tally.hellos++;
		port->said = wire.hello;
		trace_bytes("hello_bytes", port->peer, &wire, length);
		if (world.hello_tap)
			world.hello_tap(port, &wire);
		if (one_in(world.weather.drop_hello))
			continue;
		send_message(port, &wire, length, 0);
		if (one_in(world.weather.repeat_hello))
			send_message(port, &wire, length, skewed(5 * MS));
	}
}

static void stop_rail(struct port *port, unsigned int index)
{
	struct ring *ring = &port->rings[index];

	if (!ring->rail)
		return;
	tbv_handshake_stop_rail(&port->engine, index);
	if (ring->rail->filling)
		peer_finish_contexts(port->peer);
	ring_stop(ring);
}

static void start_rail(struct port *port, unsigned int index, const struct tbv_plan *plan)
{
	struct ring *ring = &port->rings[index];
	struct peer *peer = port->peer;
	struct tbv_rail *rail = peer_idle_rail(peer);

	/* Routes have the last rails, and close once this cable carries. */
	if (!rail) {
		port->retry_at = now + START_RETRY;
		return;
	}
	if (rail->filling)
		peer_finish_contexts(peer);
	if (peer->last_ports[rail->index] && peer->last_ports[rail->index] != port)
		peer->rail_moved = true;
	peer->last_ports[rail->index] = port;
	rail->depth = world.physics.depth;
	rail->in_hop = plan->in_hops[index];
	rail->e2e = plan->e2e;
	ring->in_hop = rail->in_hop;
	ring->e2e = rail->e2e;
	ring_start(ring, rail);
	tbv_handshake_start_rail(&port->engine, index, rail, now);
}

static void follow_plan(struct port *port)
{
	struct tbv_plan plan;

	if (!port->engine.stream || !tbv_handshake_plan(&port->engine, &plan))
		return;
	check_true(plan.rails <= port->ring_count);
	for (unsigned int i = 0; i < port->ring_count; i++) {
		struct ring *ring = &port->rings[i];

		if (i >= plan.rails || ring->in_hop != plan.in_hops[i] || ring->e2e != plan.e2e)
			stop_rail(port, i);
		if (i < plan.rails && !ring->rail)
			start_rail(port, i, &plan);
	}
}

static void leave_stream(struct port *port)
{
	for (unsigned int i = 0; i < port->ring_count; i++)
		stop_rail(port, i);
	if (port->engine.stream)
		tbv_handshake_leave(&port->engine);
}

static void port_works(struct timer *timer)
{
	struct port *port = container_of(timer, struct port, work);
	u64 next;

	if (host_asleep(port->host, timer))
		return;
	next = tbv_auth_update(&port->auth, &port->engine, now);
	if (world.keyed && !tbv_auth_admitted(&port->auth, &port->host->keyring))
		leave_stream(port);
	port->retry_at = NEVER;
	follow_plan(port);
	next = min(next, port->retry_at);
	speak(port);
	timer_arm(timer, min(next, tbv_handshake_deadline(&port->engine)));
	peer_wake_soon(port->peer);
	mesh_update_soon(port->host);
}

void port_open(struct port *port)
{
	u16 hops[TBV_CABLE_RAILS];
	u16 first = FIRST_HOP + (one_in(3) ? below(3) : 0);

	for (unsigned int i = 0; i < port->ring_count; i++) {
		hops[i] = first + i;
		port->rings[i].out_hop = hops[i];
	}
	memset(&port->engine, 0, sizeof(port->engine));
	tbv_handshake_init(&port->engine, &port->host->engine, port->router, port->far->router);
	port->engine.speed_mbps = world.physics.cable_mbit;
	if (world.keyed)
		tbv_auth_init(&port->auth);
	/* Serials that all start near the wrap would meet those of the port's earlier lives. */
	if (port->said.serial)
		port->engine.serial = random_bits();
	tbv_handshake_offer(&port->engine, hops, port->ring_count);
	timer_arm(&port->work, now + below(50 * US));
}

void port_close(struct port *port)
{
	leave_stream(port);
	timer_arm(&port->work, NEVER);
	peer_wake_soon(port->peer);
}

void ports_announce(struct host *host)
{
	for (unsigned int i = 0; i < 2 * world.cable_count; i++) {
		struct port *port = world.cables[i / 2] + i % 2;

		if (port->host != host || !port->plugged)
			continue;
		tbv_handshake_host_changed(&port->engine, now);
		timer_arm(&port->work, now);
	}
}

void cable_plug(struct port *port)
{
	note("cable plugged");
	port->plugged = true;
	port->far->plugged = true;
	port_open(port);
	port_open(port->far);
}

static void unplug(struct port *port)
{
	actor = port->host->engine.name;
	port->plugged = false;
	port->unplugs++;
	port_close(port);
	for (unsigned int i = 0; i < port->ring_count; i++)
		ring_cut_wire(&port->rings[i]);
}

void cable_unplug(struct port *port)
{
	note("cable unplugged");
	world.disturbed = true;
	unplug(port);
	unplug(port->far);
}

static void port_init(struct port *port, struct port *far, struct peer *peer, u32 rings)
{
	port->host = peer->host;
	port->peer = peer;
	port->far = far;
	port->ring_count = rings;
	port->router[0] = peer->host->index + 1;
	port->router[1] = world.cable_count;
	port->work.fire = port_works;
	peer->ports[peer->port_count++] = port;
	for (unsigned int i = 0; i < TBV_CABLE_RAILS; i++) {
		port->rings[i].port = port;
		ring_init(&port->rings[i], peer, &far->rings[i]);
	}
}

struct port *cable_add(struct host *a, struct host *b, u32 a_rings, u32 b_rings)
{
	struct port *ends = arena_zeroed(2 * sizeof(*ends));

	world.cables[world.cable_count++] = ends;
	port_init(&ends[0], &ends[1], host_peer(a, b), a_rings);
	port_init(&ends[1], &ends[0], host_peer(b, a), b_rings);
	cable_plug(ends);
	return ends;
}
