/* SPDX-License-Identifier: GPL-2.0 */
/* A cable, and the link over it. */
#ifndef MODEL_CABLE_H
#define MODEL_CABLE_H

#include "controller.h"
#include "replay.h"
#include "traffic.h"

#define CABLE_ENDS 2

struct cable_end {
	struct cable *cable;
	struct cable_end *peer;
	struct controller *controller;
	unsigned int adapter; /* its port's first lane adapter */
	struct faults faults;
	struct replay replay;
	struct traffic_counts traffic_counts;
};

struct cable {
	const char *name;
	struct cable *next;
	bool plugged;
	enum link_speed next_speed;
	struct link link;
	struct cable_end ends[CABLE_ENDS];
};

/* Exits on a bad name. */
struct cable *cable_create(const char *name, const struct controller_kind *kind, const char *dir);
struct cable *cable_find(struct cable *cables, const char *name);
void cable_update_link(struct cable *cable);
const char *cable_speed_name(enum link_speed speed);

#endif
