// SPDX-License-Identifier: GPL-2.0
#include "controller.h"

#define NS_PER_MS 1000000

/* Only a path that starts at the host interface has frames: those of the ring of its number. */
static bool has_frames(const struct controller *controller, unsigned int adapter, unsigned int hop)
{
	return adapter == router_host_adapter(&controller->router) && hop != CONTROL_RING &&
	       ring_running(&controller->nhi.tx[hop]) && ring_posted(&controller->nhi.tx[hop]);
}

static void path_disabled(struct controller *controller, unsigned int adapter, unsigned int hop)
{
	controller->teardown.disabled_at_ns[adapter][hop] = loop_now_ns();
	if (controller->faults.hang_on_teardown && has_frames(controller, adapter, hop))
		controller->nhi.tx[hop].hung_by_teardown = true;
	if (controller->faults.reset_on_teardown)
		nhi_halt_data_rings(&controller->nhi);
}

void teardown_note_write(struct controller *controller, const struct config_range *range,
			 const uint32_t *data)
{
	for (unsigned int i = range->offset % PATH_WORDS; i < range->length; i += PATH_WORDS) {
		unsigned int hop = (range->offset + i) / PATH_WORDS;

		if (data[i] & PATH_VALID)
			controller->teardown.disabled_at_ns[range->adapter][hop] = 0;
		else if (router_path(&controller->router, range->adapter, hop).valid)
			path_disabled(controller, range->adapter, hop);
	}
}

static bool is_draining(const struct controller *controller, unsigned int adapter, unsigned int hop)
{
	uint64_t since_ns = controller->teardown.disabled_at_ns[adapter][hop];

	return since_ns && (loop_now_ns() - since_ns) / NS_PER_MS < controller->faults.drain_ms;
}

void teardown_mark_pending(const struct controller *controller, const struct config_range *range,
			   uint32_t *data)
{
	for (unsigned int i = !(range->offset % PATH_WORDS); i < range->length; i += PATH_WORDS) {
		unsigned int hop = (range->offset + i) / PATH_WORDS;

		data[i] &= ~PATH_PENDING;
		if (has_frames(controller, range->adapter, hop) ||
		    is_draining(controller, range->adapter, hop))
			data[i] |= PATH_PENDING;
	}
}
