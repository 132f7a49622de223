// SPDX-License-Identifier: GPL-2.0
/*
 * The libFuzzer target of the mesh and the cluster key. An input is a script for a host in a ring
 * of four, and any bytes make one. Each step writes a good message and may then spoil it, so that
 * short inputs get deep and no seeds are needed. With TRACE set, it prints the engine's trace.
 */
#include <asm/byteorder.h>
#include <linux/array_size.h>
#include <linux/limits.h>
#include <linux/minmax.h>
#include <linux/string.h>
#include <linux/tracepoint.h>

#include "others.h"
#include "tests/fuzz/datagram.h"

#define RECORDED_HELLOS 4
#define FLOOD (TBV_RELAY_QUEUE_PACKETS + 1024)

static const u8 *input, *input_end;
static struct sealed recorded[RECORDED_HELLOS];
static unsigned int hellos;
static u64 sequence;
static bool flooded;

/* Past the input's end it gives zeros. */
static u8 take(void)
{
	return input < input_end ? *input++ : 0;
}

static u32 take_below(u32 limit)
{
	u32 low = take();

	return (limit > 256 ? take() << 8 | low : low) % limit;
}

static bool take_one_in(u8 times)
{
	return take() % times == times - 1;
}

/* Mostly the ring's own hosts, and a few more. */
static u64 take_id(void)
{
	u8 byte = take();

	return byte < 224 ? (byte + LEFT) % 8 : byte - 224 + 8;
}

static struct hosts take_hosts(void)
{
	struct hosts hosts = { .count = take_below(take_one_in(16) ? TBV_MAX_HOSTS + 2 : 5) };

	for (unsigned int i = 0; i < hosts.count; i++)
		hosts.ids[i] = take_id();
	return hosts;
}

static struct port *take_port(void)
{
	return &node.ports[take_below(PORTS)];
}

/* Any set but that of all three, which is more than a host can hold. */
static u8 take_keys(void)
{
	return take_below(KEY_A | KEY_B | KEY_C);
}

static struct member *take_member(void)
{
	return member_at(take_below(node.mesh.member_count));
}

/* Changes a few bytes and cuts the end, or more often does neither. Gives the new length. */
static u32 spoil(void *bytes, u32 length)
{
	u8 how = take();

	if (how < 160 || !length)
		return length;
	for (unsigned int i = 0; i < how % 4; i++) {
		u32 at = take_below(length);

		((u8 *)bytes)[at] ^= take();
	}
	return how % 4 && how < 224 ? length : take_below(length);
}

static void send_spoiled(struct port *port, struct message *packet, u32 count)
{
	packet->length = spoil(packet->bytes, min_t(u32, packet->length, TBV_MAX_PACKET));
	if (port)
		send_packets(port, packet, count);
}

static void step_connect(void)
{
	struct port *port = take_port();
	u64 host_id = take_id();

	connect_neighbour(port, host_id, take_keys());
}

static void send_recorded(struct port *port, struct sealed *sealed)
{
	struct tbv_wire_keyed_hello copy = sealed->message;

	send_hello(port, sealed, &copy, spoil(&copy, sealed->length));
}

/* A host with the key can say anything, so this is spoiled before it is sealed as well as after. */
static void step_hello(void)
{
	struct sealed *sealed = &recorded[hellos++ % RECORDED_HELLOS];
	struct port *port = take_port();
	struct tbv_wire_hello hello = forge_hello(&port->handshake, take_id());

	hello.flags ^= cpu_to_le32(take());
	spoil(&hello, sizeof(hello));
	*sealed = seal_hello(port, &hello, take_keys());
	send_recorded(port, sealed);
}

static void step_replay(void)
{
	struct sealed *sealed = &recorded[take_below(RECORDED_HELLOS)];
	struct port *port = take_port();

	for (u32 times = 1 + take_below(10); times; times--)
		send_recorded(port, sealed);
}

static void step_advert(void)
{
	static const u64 odd_sequences[] = { 0, 1, U64_MAX / 2 - 1, U64_MAX / 2, U64_MAX };
	struct port *port = take_port();
	u64 host_id = take_id();
	struct hosts links = take_hosts();
	u8 odd = 15 - take_below(16);
	struct message packet;

	forge_advert(&packet, neighbour_id(port), host_id,
		     odd < ARRAY_SIZE(odd_sequences) ? odd_sequences[odd] : ++sequence, &links);
	send_spoiled(port, &packet, 1);
}

/* A chain that hangs from a neighbour, and may be longer than the map. It arrives all at once. */
static void step_made_up_hosts(void)
{
	struct port *port = take_port();
	u64 previous = neighbour_id(port);
	u64 first = take_one_in(4) ? take_id() : STRANGER + take();
	u32 count = take_below(take_one_in(16) ? 2 * TBV_MAP_ENTRIES : 4);
	bool paused = node.updates_paused;

	node.updates_paused = true;
	send_advert(port, previous, ++sequence, HOSTS(OWN_ID, first));
	for (u64 id = first; id <= first + count; previous = id++)
		send_advert(port, id, ++sequence, HOSTS(previous, id + 1));
	node.updates_paused = paused;
}

/* One flood in an input is enough to fill a queue, and takes long. */
static u32 take_count(const struct message *packet)
{
	u8 byte = take();

	if (byte == 255 && !flooded && packet->length <= 64) {
		flooded = true;
		return FLOOD;
	}
	return byte < 192 ? 1 : byte - 191;
}

static void add_filler(struct message *packet)
{
	u32 room = TBV_MAX_PACKET - packet->length;

	message_grow(packet, take_one_in(4) ? room - take_below(room) : take_below(64));
}

static void forge_any_packet(struct message *packet, u64 sender)
{
	struct hosts route = take_hosts();
	u32 at = take();

	if (route.count > 1 && at < 224) {
		at %= route.count - 1;
		route.ids[at] = sender;
		route.ids[at + 1] = OWN_ID;
	}
	forge_packet(packet, take_below(TBV_PACKET_ADVERT + 2), &route);
	add_filler(packet);
}

static void step_packet(void)
{
	struct port *port = take_port();
	struct message packet;

	forge_any_packet(&packet, neighbour_id(port));
	send_spoiled(port, &packet, take_count(&packet));
}

static void step_transit(void)
{
	struct port *port = take_port();
	struct hosts route = { 3, { neighbour_id(port), OWN_ID, neighbour_id(take_port()) } };
	struct message packet;

	for (u32 more = take_below(3); more; more--)
		route.ids[route.count++] = take_one_in(2) ? route.ids[take_below(3)] : take_id();
	forge_packet(&packet, TBV_PACKET_FRAME + take_below(TBV_PACKET_ADVERT), &route);
	add_filler(&packet);
	send_spoiled(port, &packet, take_count(&packet));
}

/* Packets of different kinds in one batch, in a frame that is itself open to damage. */
static void step_frame(void)
{
	struct port *port = take_port();
	struct message frame, packet;

	if (!port->handshake.stream)
		return;
	forge_frame(&frame, port->handshake.stream);
	for (u32 count = 1 + take_below(4); count; count--) {
		forge_any_packet(&packet, neighbour_id(port));
		forge_packet_record(&frame, &packet);
	}
	port_receive(port, frame.bytes, spoil(frame.bytes, frame.length));
}

static struct tbv_rail *take_route(struct member **member)
{
	*member = take_member();
	return (*member)->engine.handshake.rails[take_below(TBV_MAX_ROUTES)];
}

static void step_routed_hello(void)
{
	struct member *member;
	struct tbv_rail *rail = take_route(&member);
	struct tbv_wire_hello hello;
	struct message packet;
	struct port *port;

	if (!rail)
		return;
	hello = forge_hello(&member->engine.handshake, member->engine.routed_to);
	hello.flags ^= cpu_to_le32(take());
	port = forge_packet_back(&packet, TBV_PACKET_HELLO, member, rail);
	message_add(&packet, &hello, sizeof(hello));
	send_spoiled(port, &packet, 1);
}

static void forge_any_frame(struct message *frame, const struct tbv_rail *rail)
{
	struct message packet;

	forge_frame(frame, rail->stream);
	switch (take_below(3)) {
	case 0:
		forge_datagram_record(frame, TBV_DATAGRAM_ECHO, take_below(TBV_FRAME_SIZE));
		break;
	case 1:
		forge_any_packet(&packet, rail->stream->host_id);
		forge_packet_record(frame, &packet);
		break;
	default:
		forge_sack(frame, rail);
		/* It may show the frames in flight to be lost. */
		if (take_one_in(2))
			((struct tbv_wire_frame *)frame->bytes)->ack =
				cpu_to_le32(rail->stream->sender.acked);
	}
}

/* Whole, or as a start and a rest, either of which may be missing. The rest may be too long. */
static void step_routed_frame(void)
{
	struct member *member;
	struct tbv_rail *rail = take_route(&member);
	struct message frame, packets[2];
	u8 pieces = take_below(4);
	struct port *port;
	u32 cut;

	if (!rail)
		return;
	forge_any_frame(&frame, rail);
	port = forge_packet_back(&packets[0], pieces ? TBV_PACKET_FRAME_START : TBV_PACKET_FRAME,
				 member, rail);
	forge_packet_back(&packets[1], TBV_PACKET_FRAME_REST, member, rail);
	cut = pieces ? frame.length - take_below(frame.length) : frame.length;
	cut = min_t(u32, cut, TBV_MAX_PACKET - packets[0].length);
	message_add(&packets[0], frame.bytes, cut);
	message_add(&packets[1], frame.bytes, sizeof(struct tbv_wire_frame));
	message_add(&packets[1], frame.bytes + cut,
		    min_t(u32, frame.length - cut, TBV_MAX_PACKET - packets[1].length));
	if (take_one_in(4))
		message_grow(&packets[1], TBV_MAX_PACKET - packets[1].length);
	if (pieces != 2)
		send_spoiled(port, &packets[0], take_count(&packets[0]));
	if (pieces >= 2)
		send_spoiled(port, &packets[1], 1);
}

static void step_connect_distant(void)
{
	connect_distant(take_member());
}

static void step_silence(void)
{
	silent_ports = take();
}

static void step_replug(void)
{
	struct port *port = take_port();

	port_close(port);
	port_open(port);
}

static void step_sleep(void)
{
	port_sleep(take_port());
}

static void step_keys(void)
{
	u8 keys = take_keys();

	ports_set_keys(keys, !take_one_in(4));
}

static void step_settings(void)
{
	node.host.relays = !take_one_in(4);
	node.host.port_down = take_one_in(4);
	node.host.mac[1] = take_one_in(4) ? take_id() : OWN_ID;
	ports_announce();
}

static void step_wait(void)
{
	now += BIT_ULL(20 + take_below(16));
}

static void step_stall(void)
{
	u8 bits = take();

	node_hold_batches(bits & BIT(0));
	node.updates_paused = bits & BIT(1);
}

static void step_no_memory(void)
{
	u8 bits = take();

	packets.no_memory = bits & BIT(0);
	node.no_members = bits & BIT(1);
	node.no_rails = bits & BIT(2);
}

static void step_datagram(void)
{
	struct member *member = take_member();

	datagram_send(&member->peer, TBV_DATAGRAM_IP, 1 + take_below(4 * TBV_FRAME_SIZE));
}

static void (*const steps[])(void) = {
	/* From the cables. */
	others_answer,
	step_connect,
	step_hello,
	step_replay,
	step_advert,
	step_made_up_hosts,
	step_packet,
	step_transit,
	step_frame,
	step_routed_hello,
	step_routed_frame,
	step_connect_distant,
	step_silence,
	step_replug,
	/* At the host. */
	step_sleep,
	step_keys,
	step_settings,
	step_wait,
	step_stall,
	step_no_memory,
	step_datagram,
};

/* The inputs that got each thing to happen. A run with a zero here has shown little. */
static struct {
	u64 forwarded, no_route, refused, dropped, new_hosts, key_refusals;
} reached;

static void print_reached(void)
{
	fprintf(stderr,
		"reached: forwarded=%llu no_route=%llu refused=%llu dropped=%llu new_hosts=%llu key_refusals=%llu\n",
		reached.forwarded, reached.no_route, reached.refused, reached.dropped,
		reached.new_hosts, reached.key_refusals);
}

static void note_reached(void)
{
	reached.forwarded += !!total(relay_forwarded);
	reached.no_route += !!total(relay_no_route);
	reached.refused += !!total(relay_refused);
	reached.dropped += !!total(relay_dropped);
	reached.new_hosts += node.mesh.member_count > OPPOSITE - OWN_ID;
	reached.key_refusals += !!node.ports[0].auth.refused;
}

int LLVMFuzzerInitialize(int *count, char ***arguments)
{
	trace_enabled = getenv("TRACE");
	return atexit(print_reached);
}

int LLVMFuzzerTestOneInput(const u8 *bytes, size_t size)
{
	input = bytes;
	input_end = bytes + size;
	memset(recorded, 0, sizeof(recorded));
	hellos = 0;
	sequence = 1;
	flooded = false;

	others_open_ring(take_one_in(2) ? KEY_A : 0);
	while (input < input_end) {
		steps[take_below(ARRAY_SIZE(steps))]();
		node_run();
	}
	note_reached();
	node_close();
	return 0;
}
