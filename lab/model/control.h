/* SPDX-License-Identifier: GPL-2.0 */
/* The control channel: the packets on ring 0. */
#ifndef MODEL_CONTROL_H
#define MODEL_CONTROL_H

#include "util.h"

#define CONTROL_MAX_WORDS 64 /* with the CRC */
#define CONTROL_QUEUE_SIZE 256

struct controller;

struct packet {
	unsigned int type;
	unsigned int length; /* in words, without the CRC */
	uint32_t words[CONTROL_MAX_WORDS];
};

/* What waits for the driver to post a buffer. */
struct control {
	struct packet queue[CONTROL_QUEUE_SIZE];
	unsigned int first;
	unsigned int count;
	uint32_t unplug_events; /* a bit for each adapter */
	uint32_t plug_events;
};

struct control_counts {
	uint64_t xdomain_sent;
	uint64_t dropped;
	uint64_t repeated;
	uint64_t undelivered; /* malformed, or with no link or no running ring to take it */
	uint64_t paths_refused;
};

void control_reset(struct control *control);
void control_link_changed(struct control *control, unsigned int adapter, bool up);
bool control_has_event(const struct control *control);
/* Acts on what the driver has sent, and returns whether there was anything. */
bool control_transmit(struct controller *controller);
/* A suspended or unloaded driver misses packets, but learns of a plug later. */
void control_discard_packets(struct controller *controller);
/* Gives the driver what waits for it. */
void control_receive(struct controller *controller);

#endif
