// SPDX-License-Identifier: GPL-2.0
/* Adverts that are malformed or forged, or claim what the rest of the map does not bear out. */
#include <linux/limits.h>

#include "cases.h"

#define RING 4

static struct message packet;

/* One that would take a link of the ring away if it were believed. */
static struct tbv_wire_advert *begin_advert(const char *name)
{
	begin(name);
	return forge_advert(&packet, LEFT, OPPOSITE, 2, HOSTS(LEFT, STRANGER));
}

static const struct hosts *many_links(unsigned int count)
{
	static struct hosts links;

	for (links.count = 0; links.count < count; links.count++)
		links.ids[links.count] = STRANGER + links.count;
	return &links;
}

static void test_malformed_adverts(void)
{
	struct tbv_wire_advert *advert;

	begin_advert("a good advert is taken, and passed on");
	check_fate(&packet, TBV_FATE_DELIVERED);
	check(entry_of(OPPOSITE)->sequence == 2 && last_sent_to);
	check(peer_with(OPPOSITE)->peer.stream.rails[0].is_route !=
	      peer_with(OPPOSITE)->peer.stream.rails[1].is_route);

	begin_advert("an advert that is cut");
	while (packet.length-- > tbv_packet_header_size(2))
		check_dropped(&packet, TBV_FATE_REFUSED);

	begin_advert("no host ID")->host_id = 0;
	check_dropped(&packet, TBV_FATE_REFUSED);

	begin_advert("a sequence number of 0")->sequence = 0;
	check_dropped(&packet, TBV_FATE_REFUSED);

	begin_advert("a sequence number of 64 bits")->sequence = cpu_to_le64(U64_MAX / 2 + 1);
	check_dropped(&packet, TBV_FATE_REFUSED);

	begin_advert("a link to no host")->links[1].host_id = 0;
	check_dropped(&packet, TBV_FATE_REFUSED);

	begin_advert("a link to itself")->links[1].host_id = cpu_to_le64(OPPOSITE);
	check_dropped(&packet, TBV_FATE_REFUSED);

	begin("one link too many");
	forge_advert(&packet, LEFT, OPPOSITE, 2, many_links(TBV_MAX_LINKS + 1));
	check_dropped(&packet, TBV_FATE_REFUSED);
	forge_advert(&packet, LEFT, OPPOSITE, 2, many_links(TBV_MAX_LINKS));
	check_fate(&packet, TBV_FATE_DELIVERED);

	advert = begin_advert("names with control codes and no end");
	memset(advert->name, '\n', TBV_NAME_SIZE);
	memset(advert->links[0].name, '\033', TBV_NAME_SIZE);
	check_fate(&packet, TBV_FATE_DELIVERED);
	check(strspn(entry_of(OPPOSITE)->advert.name, "?") == TBV_NAME_SIZE - 1);
	check(strspn(entry_of(OPPOSITE)->advert.links[0].name, "?") == TBV_NAME_SIZE - 1);
}

static void test_rerouted(const char *name, const struct hosts *route)
{
	const struct tbv_wire_advert *advert = begin_advert(name);
	struct message rerouted;

	forge_packet(&rerouted, TBV_PACKET_ADVERT, route);
	message_add(&rerouted, advert, packet.length - tbv_packet_header_size(2));
	check_dropped(&rerouted, TBV_FATE_REFUSED);
}

static void test_own_name(void)
{
	const struct tbv_wire_advert *answer =
		(const void *)(last_sent.bytes + tbv_packet_header_size(2));
	u64 sequence;

	begin("an advert in this host's name is answered with a true one");
	sequence = entry_of(OWN_ID)->sequence + 100;
	forge_advert(&packet, LEFT, OWN_ID, sequence, HOSTS(STRANGER));
	check_fate(&packet, TBV_FATE_REFUSED);
	check(last_sent_to && le64_to_cpu(answer->host_id) == OWN_ID);
	check(le64_to_cpu(answer->sequence) == sequence + 1);
	check(le16_to_cpu(answer->link_count) == 2 && !strcmp((char *)answer->name, "own"));
	check_ring_works();
}

static void test_sequences(void)
{
	begin("the highest sequence number in this host's name leaves it numbers to use");
	forge_advert(&packet, LEFT, OWN_ID, U64_MAX / 2, HOSTS(STRANGER));
	check_fate(&packet, TBV_FATE_REFUSED);
	check(entry_of(OWN_ID)->sequence < BIT_ULL(32));
	check_ring_works();

	begin_advert("in another's name, that host can answer it")->sequence =
		cpu_to_le64(U64_MAX / 2);
	check_fate(&packet, TBV_FATE_DELIVERED);
	check(last_sent_to == RIGHT);
	send_advert(right, OPPOSITE, entry_of(OPPOSITE)->sequence + 1, HOSTS(LEFT, RIGHT));
	check(entry_of(OPPOSITE)->advert.links[1].host_id == RIGHT);
	check_ring_works();

	begin("an older advert draws the newer one");
	send_advert(left, LEFT, 2, HOSTS(OWN_ID, OPPOSITE));
	send_advert(left, LEFT, 1, HOSTS(OWN_ID));
	check(last_sent_to == LEFT && entry_of(LEFT)->sequence == 2);
	check_ring_works();
}

static void test_forged_adverts(void)
{
	test_rerouted("an advert from the other neighbour, by its route", HOSTS(RIGHT, OWN_ID));
	test_rerouted("an advert that was relayed", HOSTS(OPPOSITE, LEFT, OWN_ID));
	test_rerouted("an advert to relay", HOSTS(LEFT, OWN_ID, RIGHT));
	test_own_name();
	test_sequences();

	/* Flooding brings such copies in the normal course, so they are no refusals. */
	begin_advert("an advert that is no newer is ignored")->sequence = cpu_to_le64(1);
	check_dropped(&packet, TBV_FATE_DELIVERED);
	forge_advert(&packet, LEFT, OWN_ID, entry_of(OWN_ID)->sequence, HOSTS(STRANGER));
	check_dropped(&packet, TBV_FATE_DELIVERED);
}

static void check_no_peer(unsigned int hosts_in_graph)
{
	check(entry_of(STRANGER) && !peer_with(STRANGER));
	check(node.mesh.graph.count == hosts_in_graph && node.mesh.member_count == RING - 1);
	check_ring_works();
}

static void test_taken_address(const char *name, u64 owner)
{
	struct tbv_wire_advert *advert;

	begin(name);
	send_advert(left, LEFT, 2, HOSTS(OWN_ID, OPPOSITE, STRANGER));
	advert = forge_advert(&packet, LEFT, STRANGER, 1, HOSTS(LEFT));
	memcpy(advert->mac, entry_of(owner)->advert.mac, ETH_ALEN);
	check_fate(&packet, TBV_FATE_DELIVERED);
	check(entry_of(STRANGER)->problem == TBV_HOST_SAME_ADDRESS);
	check_no_peer(RING + 1);
}

static void test_claims(void)
{
	begin("a stranger that claims cables to the ring");
	send_advert(left, STRANGER, 1, HOSTS(OWN_ID, LEFT, OPPOSITE));
	check(!last_sent_to);
	check_no_peer(RING);

	begin("a neighbour that claims a cable which the far host does not list");
	send_advert(left, LEFT, 2, HOSTS(OWN_ID, OPPOSITE, STRANGER));
	send_advert(left, STRANGER, 1, HOSTS(RIGHT));
	check_no_peer(RING);

	begin("a link that does not relay at its far end");
	send_advert(left, LEFT, 2, HOSTS(OWN_ID, OPPOSITE, STRANGER));
	forge_advert(&packet, LEFT, STRANGER, 1, HOSTS(LEFT))->links[0].flags = 0;
	check_fate(&packet, TBV_FATE_DELIVERED);
	check_no_peer(RING);

	test_taken_address("a host with this host's address", OWN_ID);
	test_taken_address("a host with a neighbour's address", RIGHT);
	test_taken_address("a host with a distant host's address", OPPOSITE);
}

void test_adverts(void)
{
	test_malformed_adverts();
	test_forged_adverts();
	test_claims();
}
