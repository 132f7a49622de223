// SPDX-License-Identifier: GPL-2.0
/* However much a neighbour sends, the host holds no more than its limits, and the ring lives on. */
#include <linux/time64.h>
#include <sanitizer/allocator_interface.h>

#include "cases.h"

#define MADE_UP 1000
#define FAN (TBV_MAX_LINKS - 2)
#define EXCESS 1000

static struct message packet;

static void test_strangers(void)
{
	size_t heap;

	begin("made-up hosts that nobody lists");
	heap = __sanitizer_get_current_allocated_bytes();
	for (u64 id = STRANGER; id < STRANGER + MADE_UP; id++) {
		now += NSEC_PER_USEC;
		send_advert(left, id, 1, HOSTS(LEFT, id + 1));
		check(entry_of(id));
	}
	check(__sanitizer_get_current_allocated_bytes() == heap && !last_sent_to);
	check(!entry_of(STRANGER) && node.mesh.graph.count == OPPOSITE);
	check_ring_works();
}

static void test_chain(void)
{
	const u64 first_left_out = TBV_MAX_HOSTS + 1;
	u64 previous = LEFT;

	begin("a chain of made-up hosts, far longer than a cluster");
	send_advert(left, LEFT, 2, HOSTS(OWN_ID, OPPOSITE, STRANGER));
	for (u64 id = STRANGER; id < STRANGER + MADE_UP; previous = id++) {
		now += NSEC_PER_USEC;
		send_advert(left, id, 1, HOSTS(previous, id + 1));
		if (id == first_left_out)
			check(entry_of(id)->problem == TBV_HOST_NO_ROOM);
	}
	check(node.mesh.graph.count == TBV_MAX_HOSTS &&
	      node.mesh.member_count == TBV_MAX_HOSTS - 1);
	check(peer_with(first_left_out - 1) && !peer_with(first_left_out));
	check_ring_works();
}

/* The neighbour drops its last made-up hosts, and lists new ones. */
static void replace_hosts(u32 round)
{
	struct hosts links = { 2, { OWN_ID, OPPOSITE } };

	while (links.count < 2 + FAN) {
		links.ids[links.count] = STRANGER + round * TBV_MAX_LINKS + links.count;
		links.count++;
	}
	now += NSEC_PER_USEC;
	send_advert(left, LEFT, 2 + round, &links);
	for (unsigned int i = 2; i < links.count; i++)
		send_advert(left, links.ids[i], 1, HOSTS(LEFT));
	others_answer();
	check(node.mesh.graph.count == TBV_MAX_HOSTS && peer_with(links.ids[2])->engine.routed_to);
}

static void test_turnover(void)
{
	size_t heap;

	begin("made-up hosts that come and go");
	replace_hosts(0);
	replace_hosts(1);
	check(node.mesh.member_count == TBV_MAX_MEMBERS);
	heap = __sanitizer_get_current_allocated_bytes();
	for (u32 round = 2; round < MADE_UP / FAN; round++)
		replace_hosts(round);
	check(__sanitizer_get_current_allocated_bytes() == heap);
	check_ring_works();

	connect_neighbour(spare, STRANGER, 0);
	check(tbv_handshake_carries(&spare->handshake));
}

/* Sends more than the window and the queue can hold together, and gives the number dropped. */
static u64 fill_queue(const char *name, u8 type, u32 room)
{
	const struct tbv_peer_counters *counters;
	u64 sent, count = room + EXCESS + TBV_MIN_WINDOW * TBV_FRAME_SIZE / SHORT;

	begin(name);
	counters = &right->member->peer.counters;
	sent = counters->relay_tx_packets;
	forge_packet(&packet, type, HOSTS(LEFT, OWN_ID, RIGHT));
	message_grow(&packet, SHORT);
	send_packets(left, &packet, count);
	sent = counters->relay_tx_packets - sent;
	check(total(relay_forwarded) == count && packets.live == room);
	check(counters->relay_dropped == count - sent - room);
	return counters->relay_dropped;
}

static void check_drains(u64 dropped)
{
	for (unsigned int round = 0; round < 4; round++)
		others_answer();
	check(!packets.live && total(relay_dropped) == dropped);
	check_ring_works();
}

static void test_queues(void)
{
	u64 dropped;

	dropped = fill_queue("frames for a neighbour that takes none", TBV_PACKET_FRAME,
			     TBV_RELAY_QUEUE_PACKETS);
	send_advert(left, LEFT, 2, HOSTS(OWN_ID, OPPOSITE));
	check(right->member->peer.relay.urgent_count == 1);
	check_drains(dropped);

	check_drains(fill_queue("HELLOs for a neighbour that takes none", TBV_PACKET_HELLO,
				TBV_URGENT_PACKETS));

	dropped = fill_queue("a full queue whose cable is pulled", TBV_PACKET_FRAME,
			     TBV_RELAY_QUEUE_PACKETS);
	port_close(right);
	node_run();
	others_answer();
	check(!packets.live && total(relay_dropped) == dropped + TBV_RELAY_QUEUE_PACKETS);

	begin("packets that find no memory");
	packets.no_memory = true;
	send_packets(left, &packet, EXCESS);
	check(right->member->peer.counters.relay_dropped == EXCESS && !last_sent_to);
	packets.no_memory = false;
	check_ring_works();
}

void test_floods(void)
{
	test_strangers();
	test_chain();
	test_turnover();
	test_queues();
}
