// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "check.h"
#include "packet.h"

struct packet_tally packets;

struct tbv_packet *tbv_env_packet_alloc(u32 length)
{
	struct tbv_packet *packet;

	check(length <= TBV_MAX_PACKET);
	if (packets.no_memory)
		return NULL;
	packet = malloc(sizeof(*packet) + length);
	check(packet);
	packets.live++;
	return packet;
}

void tbv_env_packet_free(struct tbv_packet *packet)
{
	check(packets.live--);
	free(packet);
}
