// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cable.h"

#define NAME_PATTERN "^([a-z0-9]{1,31})-([a-z0-9]{1,31})(/[0-9]{1,3})?$"
#define DEFAULT_SEED 1

/* FNV-1a. */
static uint64_t hash(const char *text)
{
	uint64_t value = 0xcbf29ce484222325;

	for (; *text; text++)
		value = (value ^ (uint8_t)*text) * 0x100000001b3;
	return value;
}

static void name_hosts(struct cable *cable)
{
	regmatch_t parts[1 + CABLE_ENDS];
	regex_t pattern;

	if (regcomp(&pattern, NAME_PATTERN, REG_EXTENDED) ||
	    regexec(&pattern, cable->name, ARRAY_SIZE(parts), parts, 0))
		errx(2, "%s is not a cable's name, such as a-b or a-b/2", cable->name);
	regfree(&pattern);
	for (unsigned int end = 0; end < CABLE_ENDS; end++) {
		const regmatch_t *host = &parts[1 + end];

		memcpy(cable->ends[end].host, cable->name + host->rm_so, host->rm_eo - host->rm_so);
	}
	if (!strcmp(cable->ends[0].host, cable->ends[1].host))
		errx(2, "cable %s must join two different hosts", cable->name);
}

static void init_end(struct cable *cable, unsigned int end, unsigned int ring_count,
		     const char *dir)
{
	struct controller *controller = &cable->ends[end];
	char name[4 * HOST_NAME_SIZE];
	char *slash;

	snprintf(name, sizeof(name), "%s.%s", cable->name, controller->host);
	slash = strchr(name, '/');
	if (slash)
		*slash = '_';
	controller->cable = cable;
	controller->peer = &cable->ends[!end];
	faults_seed(&controller->faults, DEFAULT_SEED, end);
	faults_clear(&controller->faults);
	pci_reset(&controller->pci);
	nhi_init(&controller->nhi, ring_count, &controller->faults);
	router_init(&controller->router, hash(name), ring_count, &cable->link);
	vfio_listen(&controller->vfio, dir, name);
}

struct cable *cable_create(const char *name, unsigned int ring_count, const char *dir)
{
	struct cable *cable = calloc(1, sizeof(*cable));

	if (!cable)
		err(1, "cable %s", name);
	cable->name = name;
	cable->plugged = true;
	cable->next_speed = SPEED_GEN4;
	cable->link.speed = SPEED_GEN4;
	name_hosts(cable);
	for (unsigned int end = 0; end < CABLE_ENDS; end++)
		init_end(cable, end, ring_count, dir);
	return cable;
}

struct cable *cable_find(struct cable *cables, const char *name)
{
	while (cables && strcmp(cables->name, name) != 0)
		cables = cables->next;
	return cables;
}

void cable_update_link(struct cable *cable)
{
	bool up = cable->plugged && router_wants_link(&cable->ends[0].router) &&
		  router_wants_link(&cable->ends[1].router);

	if (up == cable->link.up)
		return;
	cable->link.up = up;
	if (up)
		cable->link.speed = cable->next_speed;
	/* Slower links start on one lane, and the drivers bond them. */
	cable->link.bonded = cable->link.speed == SPEED_GEN4;
	for (unsigned int end = 0; end < CABLE_ENDS; end++)
		control_link_changed(&cable->ends[end].control, up);
}

void cable_run(struct cable *cable)
{
	for (unsigned int end = 0; end < CABLE_ENDS; end++)
		controller_transmit(&cable->ends[end]);
	for (unsigned int end = 0; end < CABLE_ENDS; end++) {
		struct controller *controller = &cable->ends[end];

		control_receive(controller);
		nhi_interrupt(&controller->nhi, controller->vfio.eventfds);
	}
}

const char *cable_speed_name(enum link_speed speed)
{
	if (speed == SPEED_GEN2)
		return "gen2";
	return speed == SPEED_GEN3 ? "gen3" : "gen4";
}

void controller_reset(struct controller *controller)
{
	controller->resets++;
	pci_reset(&controller->pci);
	nhi_reset(&controller->nhi);
	router_reset(&controller->router);
	cable_update_link(controller->cable);
	control_reset(&controller->control);
}

/* Data first: a frame must not be overtaken by the packet that takes its path away. */
void controller_transmit(struct controller *controller)
{
	traffic_transmit(controller);
	if (!ring_posted(&controller->nhi.tx[CONTROL_RING]))
		return;
	control_transmit(controller);
	/* A new path can release a ring that waits for credits. */
	loop_wake_at_once();
}
