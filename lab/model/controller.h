/* SPDX-License-Identifier: GPL-2.0 */
/* A controller: one PCI device of a guest, with its router and the cable ends in its ports. */
#ifndef MODEL_CONTROLLER_H
#define MODEL_CONTROLLER_H

#include "control.h"
#include "nhi.h"
#include "pci.h"
#include "router.h"
#include "teardown.h"
#include "vfio.h"

#define HOST_NAME_SIZE 32

struct cable_end;

struct controller_kind {
	const char *name;
	uint32_t pci_ids; /* device, vendor */
	unsigned int ring_count;
	unsigned int port_count;
};

struct controller {
	char host[HOST_NAME_SIZE];
	struct controller *next;
	struct cable_end *ends[ROUTER_MAX_PORTS]; /* by port; the first always has one */
	unsigned int end_count;
	struct controller_faults faults;
	struct nhi nhi;
	struct dma dma;
	struct pci pci;
	struct router router;
	struct teardown teardown;
	struct control_counts control_counts;
	uint64_t resets;
	struct control control;
	struct vfio vfio;
};

/* NULL if no kind has that name. */
const struct controller_kind *controller_find_kind(const char *name);
/* Puts @end in its host's first free port, which may be on a new controller. */
void controller_attach(struct cable_end *end, const char *host, const struct controller_kind *kind,
		       const char *dir);
/* The cable end on that lane adapter, or NULL. */
struct cable_end *controller_end_at(const struct controller *controller, unsigned int adapter);
void controller_update_links(struct controller *controller);
void controller_reset(struct controller *controller);
void controller_transmit(struct controller *controller);
/* Does all that can be done now, and asks the loop to wake for the rest. */
void controller_run_all(void);

#endif
