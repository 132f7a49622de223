// SPDX-License-Identifier: GPL-2.0
#include "discovery.h"
#include "driver/compat.h"
#include "manager.h"
#include "share.h"

enum tbv_shortage {
	SHORTAGE_NONE,
	SHORTAGE_LEFT_FOR_NET,
	SHORTAGE_NONE_FOR_NET,
	SHORTAGE_NO_RINGS,
};

/* The claims on one controller's ring pairs. */
struct tbv_claims {
	const struct tb *domain;
	int cables; /* to hosts, whatever they run */
	int held; /* by all plugs */
	int promised; /* to other plugs: what they hold, and at least one each */
};

static int count_cable(struct device *device, void *data)
{
	const struct tb_xdomain *xd = tb_to_xdomain(device);
	struct tbv_claims *claims = data;

	claims->cables += xd && xd->tb == claims->domain && !READ_ONCE(xd->is_unplugged);
	return 0;
}

static struct tbv_claims count_claims(const struct tb_xdomain *xd)
{
	struct tbv_claims claims = { .domain = xd->tb };
	const struct tbv_plug *plug;

	bus_for_each_dev(tbv_discovery_bus(), NULL, &claims, count_cable);
	tbv_for_each_plug(plug) {
		if (plug->xd->tb != xd->tb || plug->gone)
			continue;
		claims.held += plug->rail_count;
		if (plug->xd != xd)
			claims.promised += max(plug->rail_count, 1U);
	}
	return claims;
}

struct tbv_share tbv_share_compute(struct tb_xdomain *xd, unsigned int asked)
{
	bool net_loaded = driver_find("thunderbolt-net", xd->dev.bus);
	struct tbv_claims claims = count_claims(xd);
	struct tbv_share share = {
		.total = tbv_rings_total(xd->tb->nhi),
		.taken = tbv_rings_used(xd->tb->nhi) - claims.held,
	};
	int available = share.total - share.taken - claims.promised;
	int most = tbv_single_tunnel(xd) ? 1 : asked ?: TBV_CABLE_RAILS;
	/* It may carry the user's only login, and takes a pair for a cable only once that is up. */
	int net_needs = net_loaded ? max(claims.cables - share.taken, 0) : 0;

	lockdep_assert_held(&tbv_link_mutex);
	share.rails = clamp(asked ? available : available - net_needs, 0, most);
	share.left_for_net = net_loaded && share.rails < most && (!asked || share.taken);
	share.none_for_net = asked && available - share.rails < net_needs;
	return share;
}

static enum tbv_shortage shortage(const struct tbv_share *share)
{
	if (!share->rails)
		return SHORTAGE_NO_RINGS;
	if (share->none_for_net)
		return SHORTAGE_NONE_FOR_NET;
	return share->left_for_net ? SHORTAGE_LEFT_FOR_NET : SHORTAGE_NONE;
}

void tbv_share_log(struct tbv_plug *plug, const struct tbv_share *share)
{
	if (plug->logged_share == shortage(share))
		return;
	plug->logged_share = shortage(share);
	if (plug->logged_share == SHORTAGE_LEFT_FOR_NET) {
		tbv_plug_log(notice, plug, "using %u of %u ring pairs beside thunderbolt-net\n",
			     share->rails, share->total);
		tbv_plug_log(notice, plug, "for full bandwidth, unload thunderbolt_net\n");
	} else if (plug->logged_share == SHORTAGE_NONE_FOR_NET) {
		tbv_plug_log(warn, plug, "rails=%u leaves thunderbolt-net no ring pair\n",
			     tbv_settings.rails);
		tbv_plug_log(warn, plug, "to use both drivers, set rails=0\n");
	} else if (plug->logged_share == SHORTAGE_NO_RINGS) {
		tbv_plug_log(err, plug, "none of the controller's %u ring pairs is free\n",
			     share->total);
		tbv_plug_log(err, plug, "unload thunderbolt_net, or set rails=1 for two cables\n");
	}
}
