/* SPDX-License-Identifier: GPL-2.0 */
/* A cable, and the controller at each of its ends. */
#ifndef MODEL_CABLE_H
#define MODEL_CABLE_H

#include "control.h"
#include "nhi.h"
#include "pci.h"
#include "router.h"
#include "traffic.h"
#include "vfio.h"

#define HOST_NAME_SIZE 32
#define CABLE_ENDS 2

struct controller {
	char host[HOST_NAME_SIZE];
	struct cable *cable;
	struct controller *peer;
	struct faults faults; /* on this controller, and on what it sends */
	struct nhi nhi;
	struct dma dma;
	struct pci pci;
	struct router router;
	struct traffic_counts traffic_counts;
	struct control_counts control_counts;
	uint64_t resets;
	struct control control;
	struct vfio vfio;
};

struct cable {
	const char *name;
	struct cable *next;
	bool plugged;
	enum link_speed next_speed;
	struct link link;
	struct controller ends[CABLE_ENDS];
};

/* Exits on a bad name. */
struct cable *cable_create(const char *name, unsigned int ring_count, const char *dir);
struct cable *cable_find(struct cable *cables, const char *name);
void cable_update_link(struct cable *cable);
/* Does all that can be done now, and asks the loop to wake for the rest. */
void cable_run(struct cable *cable);
const char *cable_speed_name(enum link_speed speed);

void controller_reset(struct controller *controller);
void controller_transmit(struct controller *controller);

#endif
