/* SPDX-License-Identifier: GPL-2.0 */
/* Frames on the data rings, from one controller to the other. */
#ifndef MODEL_TRAFFIC_H
#define MODEL_TRAFFIC_H

#include "util.h"

struct controller;

/* sent = delivered + dropped + no_path + no_buffer + lost_at_unplug */
struct traffic_counts {
	uint64_t sent;
	uint64_t delivered;
	uint64_t dropped;
	uint64_t no_path; /* still waiting for one when the driver stopped their ring */
	uint64_t no_buffer;
	uint64_t lost_at_unplug;
	uint64_t sent_bytes;
	uint64_t delivered_bytes;
	uint64_t corrupted; /* part of delivered */
	uint64_t truncated; /* part of delivered */
	uint64_t bad_mark; /* part of no_buffer */
	uint64_t bad_dma; /* part of no_buffer */
	uint64_t stalls; /* times that a ring began to wait for a path */
};

void traffic_transmit(struct controller *controller);

#endif
