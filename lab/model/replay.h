/* SPDX-License-Identifier: GPL-2.0 */
/* Records the module's HELLOs at one end of a cable, and sends them again in place of new ones. */
#ifndef MODEL_REPLAY_H
#define MODEL_REPLAY_H

#include "control.h"

#define REPLAY_MAX_PACKETS 64

struct replay {
	struct packet packets[REPLAY_MAX_PACKETS];
	unsigned int count;
	unsigned int next;
	uint64_t replayed;
	bool recording;
	bool playing;
};

/* Starting forgets the last recording. */
void replay_set_recording(struct replay *replay, bool on);
/* Starting ends the recording, and goes back to its first packet. */
void replay_set_playing(struct replay *replay, bool on);
/* Takes a packet on its way out, and may overwrite it. Returns false if nothing is to be sent. */
bool replay_filter(struct replay *replay, struct packet *packet);

#endif
