// SPDX-License-Identifier: GPL-2.0
#include "manager.h"
#include "share.h"

enum tbv_shortage {
	SHORTAGE_NONE,
	SHORTAGE_LEFT_FOR_NET,
	SHORTAGE_NONE_FOR_NET,
	SHORTAGE_NO_RINGS,
};

static unsigned int held_by_plugs(const struct tb *domain)
{
	const struct tbv_plug *plug;
	unsigned int count = 0;

	tbv_for_each_plug(plug) {
		if (plug->xd->tb == domain)
			count += plug->rail_count;
	}
	return count;
}

struct tbv_share tbv_share_compute(struct tb_xdomain *xd, const struct tbv_plug *plug,
				   unsigned int asked)
{
	bool net_loaded = driver_find("thunderbolt-net", xd->dev.bus);
	unsigned int used = tbv_rings_used(xd->tb->nhi);
	struct tbv_share share = {
		.total = tbv_rings_total(xd->tb->nhi),
		.taken = used - held_by_plugs(xd->tb),
	};
	int available = share.total - (int)used + (plug ? (int)plug->rail_count : 0);
	int most = asked ?: TBV_CABLE_RAILS;

	lockdep_assert_held(&tbv_link_mutex);
	/* It may carry the user's only login, and takes its rings only when its interface is up. */
	if (net_loaded && !asked && !share.taken)
		available--;
	share.rails = clamp(available, 0, most);
	share.left_for_net = net_loaded && share.rails < most && (!asked || share.taken);
	share.none_for_net = net_loaded && asked && !share.taken && share.rails == available;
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
