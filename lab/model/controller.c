// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cable.h"

#define AMD_IDS 0x158d1022
/* No product has this device ID. One that the driver knows would make it talk to firmware. */
#define INTEL_IDS 0xfff08086

static const struct controller_kind kinds[] = {
	{ "amd", AMD_IDS, .ring_count = 3, .port_count = 1 },
	{ "intel", INTEL_IDS, .ring_count = NHI_MAX_RINGS, .port_count = 1 },
	{ "intel-2port", INTEL_IDS, .ring_count = NHI_MAX_RINGS, .port_count = 2 },
};

static struct controller *controllers;

const struct controller_kind *controller_find_kind(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (!strcmp(kinds[i].name, name))
			return &kinds[i];
	return NULL;
}

/* FNV-1a. */
static uint64_t hash(const char *text)
{
	uint64_t value = 0xcbf29ce484222325;

	for (; *text; text++)
		value = (value ^ (uint8_t)*text) * 0x100000001b3;
	return value;
}

/* Its socket and its unique ID are named after its first cable. */
static struct controller *create(const char *cable, const char *host,
				 const struct controller_kind *kind, const char *dir)
{
	struct controller *controller = calloc(1, sizeof(*controller));
	char name[4 * HOST_NAME_SIZE];
	char *slash;

	if (!controller)
		err(1, "cable %s", cable);
	snprintf(controller->host, sizeof(controller->host), "%s", host);
	snprintf(name, sizeof(name), "%s.%s", cable, host);
	slash = strchr(name, '/');
	if (slash)
		*slash = '_';
	pci_init(&controller->pci, kind->pci_ids);
	nhi_init(&controller->nhi, kind->ring_count, &controller->faults);
	router_init(&controller->router, hash(name), kind->ring_count, kind->port_count);
	vfio_listen(&controller->vfio, dir, name);
	controller->next = controllers;
	controllers = controller;
	return controller;
}

static struct controller *find_free_port(const char *host)
{
	for (struct controller *each = controllers; each; each = each->next)
		if (!strcmp(each->host, host) && each->end_count < each->router.port_count)
			return each;
	return NULL;
}

void controller_attach(struct cable_end *end, const char *host, const struct controller_kind *kind,
		       const char *dir)
{
	struct controller *controller = find_free_port(host);
	unsigned int port;

	if (!controller)
		controller = create(end->cable->name, host, kind, dir);
	port = controller->end_count++;
	controller->ends[port] = end;
	controller->router.links[port] = &end->cable->link;
	end->controller = controller;
	end->adapter = router_lane_adapter(port);
	end->faults.controller = &controller->faults;
}

struct cable_end *controller_end_at(const struct controller *controller, unsigned int adapter)
{
	for (unsigned int port = 0; port < controller->end_count; port++)
		if (controller->ends[port]->adapter == adapter)
			return controller->ends[port];
	return NULL;
}

void controller_update_links(struct controller *controller)
{
	for (unsigned int port = 0; port < controller->end_count; port++)
		cable_update_link(controller->ends[port]->cable);
}

void controller_reset(struct controller *controller)
{
	controller->resets++;
	controller->teardown = (struct teardown){ 0 };
	pci_reset(&controller->pci);
	nhi_reset(&controller->nhi);
	router_reset(&controller->router);
	controller_update_links(controller);
	control_reset(&controller->control);
}

/* Data first: a frame must not be overtaken by the packet that takes its path away. */
void controller_transmit(struct controller *controller)
{
	if (pci_suspended(&controller->pci))
		return;
	traffic_transmit(controller);
	if (!ring_posted(&controller->nhi.tx[CONTROL_RING]))
		return;
	/* A new path can release a ring that waits for it, or for credits. */
	if (control_transmit(controller))
		loop_wake_at_once();
}

static void tell_driver(struct controller *controller)
{
	if (!pci_suspended(&controller->pci)) {
		control_receive(controller);
		nhi_interrupt(&controller->nhi, controller->vfio.eventfds);
		return;
	}
	control_discard_packets(controller);
	if (control_has_event(&controller->control))
		pci_request_wake(&controller->pci);
}

void controller_run_all(void)
{
	for (struct controller *each = controllers; each; each = each->next)
		controller_transmit(each);
	for (struct controller *each = controllers; each; each = each->next)
		tell_driver(each);
}
