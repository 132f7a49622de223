/* SPDX-License-Identifier: GPL-2.0 */
/* What follows when the driver disables a path: a slow drain, a hang, or a reset of the rings. */
#ifndef MODEL_TEARDOWN_H
#define MODEL_TEARDOWN_H

#include "router.h"

struct controller;

struct teardown {
	uint64_t disabled_at_ns[ROUTER_ADAPTERS][ROUTER_HOPS]; /* 0: enabled, or never used */
};

/* Call before the router takes a write to its path space. */
void teardown_note_write(struct controller *controller, const struct config_range *range,
			 const uint32_t *data);
/* Fills in the pending bits of what was read from the path space. */
void teardown_mark_pending(const struct controller *controller, const struct config_range *range,
			   uint32_t *data);

#endif
