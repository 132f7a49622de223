// SPDX-License-Identifier: GPL-2.0
/* Packets that come by a good route, with a payload that must not reach the source's stream. */
#include "cases.h"

#define FRAME_HEADER sizeof(struct tbv_wire_frame)
#define START 2048
#define ECHO                                                              \
	(TBV_FRAME_SIZE - FRAME_HEADER - sizeof(struct tbv_wire_record) - \
	 sizeof(struct tbv_wire_message))

static struct message frame; /* the opposite host's next, of the greatest length */

static void begin_frame(const char *name)
{
	begin(name);
	forge_frame(&frame, &peer_with(OPPOSITE)->peer.stream);
	check(forge_datagram_record(&frame, TBV_DATAGRAM_ECHO, ECHO));
}

static struct message *routed(u64 source, u8 type, const void *payload, u32 length)
{
	static struct message packet;

	forge_packet(&packet, type, HOSTS(source, LEFT, OWN_ID));
	message_add(&packet, payload, length);
	return &packet;
}

static struct message *start(void)
{
	return routed(OPPOSITE, TBV_PACKET_FRAME_START, frame.bytes, START);
}

static struct message *rest(void)
{
	struct message *packet = routed(OPPOSITE, TBV_PACKET_FRAME_REST, frame.bytes, FRAME_HEADER);

	message_add(packet, frame.bytes + START, frame.length - START);
	return packet;
}

static void test_sources_and_types(void)
{
	begin_frame("an unknown type");
	check_dropped(routed(OPPOSITE, 0, frame.bytes, SHORT), TBV_FATE_REFUSED);
	check_dropped(routed(OPPOSITE, TBV_PACKET_ADVERT + 1, frame.bytes, SHORT),
		      TBV_FATE_REFUSED);

	for (u8 type = TBV_PACKET_FRAME; type <= TBV_PACKET_FRAME_REST; type++) {
		begin_frame("a source that is in no map, or is a neighbour");
		check_dropped(routed(STRANGER, type, frame.bytes, SHORT), TBV_FATE_NO_ROUTE);
		check_dropped(routed(RIGHT, type, frame.bytes, SHORT), TBV_FATE_NO_ROUTE);
	}

	begin_frame("a frame in a distant host's name, without the incarnation");
	frame.bytes[0] ^= 1;
	check_fate(start(), TBV_FATE_DELIVERED);
	check_fate(rest(), TBV_FATE_DELIVERED);
	check(peer_with(OPPOSITE)->peer.counters.rx_stale == 1 && !total(echo_rx_bytes));
	check_ring_works();

	begin_frame("a frame of no bytes");
	check_fate(routed(OPPOSITE, TBV_PACKET_FRAME, frame.bytes, 0), TBV_FATE_DELIVERED);
	check(peer_with(OPPOSITE)->peer.counters.rx_overruns == 1);
	check_ring_works();
}

static void test_pieces(void)
{
	struct message *packet;

	begin_frame("a start and its rest are taken, once");
	check_fate(start(), TBV_FATE_DELIVERED);
	check_fate(rest(), TBV_FATE_DELIVERED);
	check(total(echo_rx_bytes) == ECHO);
	check_dropped(rest(), TBV_FATE_NO_ROUTE);

	for (u8 type = TBV_PACKET_FRAME_START; type <= TBV_PACKET_FRAME_REST; type++) {
		begin_frame("a piece with no more than a frame's header");
		check_fate(start(), TBV_FATE_DELIVERED);
		check_dropped(routed(OPPOSITE, type, frame.bytes, FRAME_HEADER), TBV_FATE_REFUSED);
		check_dropped(routed(OPPOSITE, type, frame.bytes, 0), TBV_FATE_REFUSED);
	}

	begin_frame("the rest of another frame");
	check_fate(start(), TBV_FATE_DELIVERED);
	frame.bytes[offsetof(struct tbv_wire_frame, rail_seq)]++;
	check_dropped(rest(), TBV_FATE_NO_ROUTE);

	begin_frame("a rest that is a byte too long");
	check_fate(start(), TBV_FATE_DELIVERED);
	packet = rest();
	message_grow(packet, 1);
	check_dropped(packet, TBV_FATE_REFUSED);

	begin_frame("more starts than there are buffers, and no rest");
	for (unsigned int i = 0; i <= RX_FRAMES; i++)
		check_fate(start(), TBV_FATE_DELIVERED);
	check_ring_works();
}

/* One that would end the stream if it were believed. */
static struct tbv_wire_hello begin_hello(const char *name)
{
	struct tbv_wire_hello hello;

	begin(name);
	hello = forge_hello(&peer_with(OPPOSITE)->engine.handshake, OPPOSITE);
	hello.flags |= cpu_to_le32(TBV_HELLO_REFUSE);
	return hello;
}

static void test_routed_hellos(void)
{
	struct tbv_wire_hello hello = begin_hello("a good HELLO is taken");
	const u32 size = sizeof(hello);

	check_fate(routed(OPPOSITE, TBV_PACKET_HELLO, &hello, size), TBV_FATE_DELIVERED);
	check(peer_with(OPPOSITE)->peer.stream.state == TBV_STREAM_DOWN);

	hello = begin_hello("a HELLO that is cut");
	check_dropped(routed(OPPOSITE, TBV_PACKET_HELLO, &hello, size - 1), TBV_FATE_REFUSED);

	hello = begin_hello("a HELLO of another host than its source");
	hello.host_id = cpu_to_le64(STRANGER);
	check_dropped(routed(OPPOSITE, TBV_PACKET_HELLO, &hello, size), TBV_FATE_REFUSED);

	hello = begin_hello("a HELLO with another address than its advert");
	hello.mac[ETH_ALEN - 1]++;
	check_dropped(routed(OPPOSITE, TBV_PACKET_HELLO, &hello, size), TBV_FATE_NO_ROUTE);

	begin("a HELLO from a host that is in no map");
	hello = forge_hello(&spare->handshake, STRANGER);
	check_dropped(routed(STRANGER, TBV_PACKET_HELLO, &hello, size), TBV_FATE_NO_ROUTE);
	check(!peer_with(STRANGER));

	begin("a HELLO by a route, in a neighbour's name");
	hello = forge_hello(&right->handshake, RIGHT);
	hello.flags |= cpu_to_le32(TBV_HELLO_REFUSE);
	check_dropped(routed(RIGHT, TBV_PACKET_HELLO, &hello, size), TBV_FATE_NO_ROUTE);
	/* A neighbour's member has no advert's address to compare. */
	memset(hello.mac, 0, ETH_ALEN);
	check_dropped(routed(RIGHT, TBV_PACKET_HELLO, &hello, size), TBV_FATE_NO_ROUTE);
}

void test_routed(void)
{
	test_sources_and_types();
	test_pieces();
	test_routed_hellos();
}
