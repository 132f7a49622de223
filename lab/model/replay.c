// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "replay.h"

#define WORD_PROTOCOL 3 /* after the route and the length */

/* The UUID of docs/protocol.md, as the control channel carries it. */
static const uint32_t protocol[] = { 0x367a1f5c, 0x0e4bd492, 0xc83e61a7, 0x14b2590d };

static bool is_ours(const struct packet *packet)
{
	return packet->length >= WORD_PROTOCOL + ARRAY_SIZE(protocol) &&
	       !memcmp(&packet->words[WORD_PROTOCOL], protocol, sizeof(protocol));
}

void replay_set_recording(struct replay *replay, bool on)
{
	replay->recording = on;
	if (on) {
		replay->playing = false;
		replay->count = 0;
	}
}

void replay_set_playing(struct replay *replay, bool on)
{
	replay->playing = on;
	if (on) {
		replay->recording = false;
		replay->next = 0;
	}
}

bool replay_filter(struct replay *replay, struct packet *packet)
{
	if (!is_ours(packet))
		return true;
	if (replay->recording && replay->count < REPLAY_MAX_PACKETS)
		replay->packets[replay->count++] = *packet;
	if (!replay->playing)
		return true;
	if (!replay->count)
		return false;
	*packet = replay->packets[replay->next];
	replay->next = (replay->next + 1) % replay->count;
	replay->replayed++;
	return true;
}
