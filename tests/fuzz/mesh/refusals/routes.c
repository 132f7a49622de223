// SPDX-License-Identifier: GPL-2.0
/* Packets whose route or payload is malformed, forged or leads nowhere. */
#include "cases.h"

#define FRAME_HEADER sizeof(struct tbv_wire_frame)

static struct message packet, frame;

static void begin_packet(const char *name, u8 type, const struct hosts *route)
{
	begin(name);
	forge_packet(&packet, type, route);
	message_grow(&packet, SHORT);
}

static void test_route(const char *name, const struct hosts *route, enum tbv_packet_fate fate)
{
	begin_packet(name, TBV_PACKET_FRAME, route);
	check_dropped(&packet, fate);
}

static const struct hosts *route_of_length(unsigned int count)
{
	static struct hosts route = { .ids = { LEFT, OWN_ID, RIGHT } };

	for (route.count = 3; route.count < count; route.count++)
		route.ids[route.count] = STRANGER + route.count;
	return &route;
}

static void test_malformed_routes(void)
{
	begin_packet("a packet that is shorter than its route", TBV_PACKET_FRAME,
		     HOSTS(LEFT, OWN_ID, RIGHT));
	for (packet.length = 0; packet.length < tbv_packet_header_size(3); packet.length++)
		check_dropped(&packet, TBV_FATE_REFUSED);

	begin_packet("a cut packet behind a whole one of the same route", TBV_PACKET_FRAME,
		     HOSTS(LEFT, OWN_ID, RIGHT));
	forge_frame(&frame, left->handshake.stream);
	forge_packet_record(&frame, &packet);
	packet.length = tbv_packet_header_size(3) - 1;
	forge_packet_record(&frame, &packet);
	port_receive(left, frame.bytes, frame.length);
	node_run();
	check(total(relay_forwarded) == 1 && total(relay_refused) == 1);

	test_route("a route of no host", &(struct hosts){}, TBV_FATE_REFUSED);
	test_route("a route of this host alone", HOSTS(OWN_ID), TBV_FATE_REFUSED);
	test_route("a frame from a neighbour, with no relay", HOSTS(LEFT, OWN_ID),
		   TBV_FATE_REFUSED);
	test_route("a route with an ID of 0 first", HOSTS(0, LEFT, OWN_ID), TBV_FATE_REFUSED);
	test_route("a route with an ID of 0 last", HOSTS(LEFT, OWN_ID, RIGHT, 0), TBV_FATE_REFUSED);
	test_route("a route of one host too many", route_of_length(TBV_MAX_HOSTS + 1),
		   TBV_FATE_REFUSED);

	begin_packet("the longest route is taken", TBV_PACKET_FRAME,
		     route_of_length(TBV_MAX_HOSTS));
	check_fate(&packet, TBV_FATE_FORWARDED);

	begin_packet("a packet's record with a flag", TBV_PACKET_FRAME, HOSTS(LEFT, OWN_ID, RIGHT));
	forge_frame(&frame, left->handshake.stream);
	forge_packet_record(&frame, &packet);
	((struct tbv_wire_record *)(frame.bytes + FRAME_HEADER))->flags = TBV_RECORD_LAST;
	port_receive(left, frame.bytes, frame.length);
	node_run();
	check(total(rx_bad_records) == 1 && !total(relay_forwarded));
}

static void test_forged_routes(void)
{
	test_route("a route without this host", HOSTS(OPPOSITE, LEFT, RIGHT), TBV_FATE_REFUSED);
	test_route("a route that starts here", HOSTS(OWN_ID, LEFT, RIGHT), TBV_FATE_REFUSED);
	test_route("a route that starts here and comes back", HOSTS(OWN_ID, LEFT, OWN_ID, RIGHT),
		   TBV_FATE_REFUSED);
	test_route("a route that loops", HOSTS(LEFT, OWN_ID, LEFT, OWN_ID, RIGHT),
		   TBV_FATE_REFUSED);
	test_route("a route that names the other neighbour as the sender",
		   HOSTS(OPPOSITE, RIGHT, OWN_ID), TBV_FATE_REFUSED);
	test_route("a route with the sender too early", HOSTS(LEFT, OPPOSITE, OWN_ID, RIGHT),
		   TBV_FATE_REFUSED);
}

static void test_dead_ends(void)
{
	struct tbv_wire_hello hello;
	struct sealed sealed;

	test_route("a next host that is unknown", HOSTS(LEFT, OWN_ID, STRANGER), TBV_FATE_NO_ROUTE);
	test_route("a next host that is distant", HOSTS(LEFT, OWN_ID, OPPOSITE), TBV_FATE_NO_ROUTE);

	begin_packet("a next host that does not relay", TBV_PACKET_FRAME,
		     HOSTS(LEFT, OWN_ID, STRANGER));
	connect_neighbour(spare, STRANGER, 0);
	check_fate(&packet, TBV_FATE_FORWARDED);
	hello = forge_hello(&spare->handshake, STRANGER);
	hello.flags &= ~cpu_to_le32(TBV_HELLO_RELAYS);
	sealed = seal_hello(spare, &hello, 0);
	check(send_hello(spare, &sealed, &sealed.message, sealed.length));
	check_dropped(&packet, TBV_FATE_NO_ROUTE);

	begin_packet("a next host that is unplugged", TBV_PACKET_FRAME, HOSTS(LEFT, OWN_ID, RIGHT));
	port_close(right);
	node_run();
	check_fate(&packet, TBV_FATE_NO_ROUTE);

	begin_packet("a host with relaying off", TBV_PACKET_FRAME, HOSTS(LEFT, OWN_ID, RIGHT));
	node.host.relays = false;
	ports_announce();
	node_run();
	check_fate(&packet, TBV_FATE_NO_ROUTE);
	forge_packet(&packet, TBV_PACKET_FRAME, HOSTS(OPPOSITE, LEFT, OWN_ID));
	check_fate(&packet, TBV_FATE_NO_ROUTE);
}

void test_routes(void)
{
	test_malformed_routes();
	test_forged_routes();
	test_dead_ends();
}
