// SPDX-License-Identifier: GPL-2.0
/* What can be said about each cable, for debugfs, netlink and the log. */
#include <linux/ctype.h>

#include "driver/compat.h"
#include "internal.h"

struct tbv_visitor {
	int (*visit)(const struct tbv_cable_status *status, void *data);
	void *data;
};

static unsigned int rails_running(const struct tbv_cable *cable)
{
	unsigned int count = 0;

	for (unsigned int i = 0; i < cable->tb.pairs; i++)
		count += cable->pairs[i].enabled;
	return count;
}

u32 tbv_status_peer_speed(const struct tbv_peer *peer)
{
	const struct tbv_cable *cable;
	u32 total = 0;

	lockdep_assert_held(&tbv_tb_mutex);
	tbv_for_each_cable(cable) {
		if (tbv_cable_peer(cable) == peer && rails_running(cable))
			total += tbv_tb_speed_mbps(cable->tb.xd);
	}
	return total;
}

void tbv_status_far_name(struct tb_xdomain *xd, char name[TBV_NAME_SIZE])
{
	scoped_guard(mutex, &xd->lock)
		strscpy(name, xd->device_name ?: "?", TBV_NAME_SIZE);
	for (char *c = name; *c; c++) {
		if (!isascii(*c) || !isgraph(*c))
			*c = '?';
	}
}

static bool carries(struct tbv_cable *cable)
{
	guard(tbv_cable)(cable);
	return tbv_handshake_carries(&cable->handshake);
}

static void describe_far_host(struct tbv_cable_status *status, struct tb_xdomain *xd,
			      struct tbv_cable *cable)
{
	enum tbv_far_driver driver = tbv_cable_far_driver(xd, cable);

	strscpy(status->id, dev_name(&xd->dev), sizeof(status->id));
	tbv_status_far_name(xd, status->remote_name);
	/* A link can be up before the far host's service is announced, or without that. */
	status->advertised = driver == TBV_FAR_OURS ||
			     (driver == TBV_FAR_NONE && cable && carries(cable));
	status->other_driver = driver == TBV_FAR_OTHER;
	status->speed_mbps = tbv_tb_speed_mbps(xd);
	status->lanes = tbv_tb_lanes(xd);
}

static void describe_controller(struct tbv_cable_status *status, struct tb_xdomain *xd,
				const struct tbv_cable *cable)
{
	struct tbv_share share = tbv_budget_share(xd, cable ? &cable->tb : NULL, tbv_settings.rails,
						  TBV_CABLE_RAILS);

	status->vendor = tbv_nhi_vendor(xd->tb->nhi);
	status->ring_pairs = share.total;
	status->rings_taken = share.taken;
	status->ring_left_for_net = share.left_for_net;
}

static void describe_rails(struct tbv_cable_status *status, const struct tbv_cable *cable)
{
	const struct tbv_handshake *handshake = &cable->handshake;

	status->peer = tbv_cable_peer(cable);
	status->rails_offered = cable->tb.pairs;
	status->rails_agreed = min(cable->agreed, cable->tb.pairs);
	status->rails_running = rails_running(cable);
	status->e2e = status->rails_running && cable->pairs[0].e2e;
	status->error = cable->error;
	status->problem = tbv_cable_problem(cable);
	status->hellos_refused = cable->auth.refused;
	status->remote_relays = handshake->remote.flags & TBV_HELLO_RELAYS;
	status->remote_port_down = handshake->remote.flags & TBV_HELLO_PORT_DOWN;
	status->remote_min_version = handshake->remote.min_version;
	status->remote_max_version = handshake->remote.max_version;
	if (cable->auth.problem && cable->refused_name[0])
		memcpy(status->remote_name, cable->refused_name, sizeof(status->remote_name));
	else if (handshake->remote.host_id)
		memcpy(status->remote_name, handshake->remote.name, sizeof(status->remote_name));
}

/* False if the cable has been pulled. */
static bool describe(struct tbv_cable_status *status, struct tb_xdomain *xd)
{
	struct tbv_cable *cable;

	guard(mutex)(&tbv_tb_mutex);
	if (!tbv_tb_present(xd))
		return false;
	cable = tbv_cable_find(xd);
	describe_far_host(status, xd, cable);
	describe_controller(status, xd, cable);
	if (cable)
		describe_rails(status, cable);
	return true;
}

static int visit_cable(struct tb_xdomain *xd, void *data)
{
	const struct tbv_visitor *visitor = data;
	struct tbv_cable_status status = {};

	return describe(&status, xd) ? visitor->visit(&status, visitor->data) : 0;
}

int tbv_cables_visit(int (*visit)(const struct tbv_cable_status *status, void *data), void *data)
{
	struct tbv_visitor visitor = { .visit = visit, .data = data };

	return tbv_tb_visit_xdomains(visit_cable, &visitor);
}
