// SPDX-License-Identifier: GPL-2.0
/* What ethtool can ask of the netdev. */
#include <linux/ethtool.h>

#include "driver/peer/totals.h"
#include "net.h"

#define PEER_NAME(name, ...) (#name),
#define RAIL_NAME(name, ...) ("rail_" #name),

/* clang-format off */
/* In the order of struct tbv_totals. */
static const char *const stat_names[] = {
	TBV_PEER_COUNTERS(PEER_NAME)
	TBV_RAIL_COUNTERS(RAIL_NAME)
};

/* clang-format on */

static void tbv_get_drvinfo(struct net_device *dev, struct ethtool_drvinfo *info)
{
	strscpy(info->driver, KBUILD_MODNAME);
}

static int tbv_get_link_ksettings(struct net_device *dev, struct ethtool_link_ksettings *settings)
{
	u32 speed = tbv_peers_speed_mbps();

	settings->base.speed = speed ?: SPEED_UNKNOWN;
	settings->base.duplex = speed ? DUPLEX_FULL : DUPLEX_UNKNOWN;
	settings->base.port = PORT_OTHER;
	return 0;
}

static int tbv_get_sset_count(struct net_device *dev, int set)
{
	return set == ETH_SS_STATS ? ARRAY_SIZE(stat_names) : -EOPNOTSUPP;
}

static void tbv_get_strings(struct net_device *dev, u32 set, u8 *names)
{
	if (set != ETH_SS_STATS)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(stat_names); i++)
		ethtool_puts(&names, stat_names[i]);
}

static void tbv_get_ethtool_stats(struct net_device *dev, struct ethtool_stats *stats, u64 *values)
{
	BUILD_BUG_ON(sizeof(struct tbv_totals) != ARRAY_SIZE(stat_names) * sizeof(*values));
	tbv_totals_read((struct tbv_totals *)values, false);
}

const struct ethtool_ops tbv_ethtool_ops = {
	.get_drvinfo = tbv_get_drvinfo,
	.get_ethtool_stats = tbv_get_ethtool_stats,
	.get_link = ethtool_op_get_link,
	.get_link_ksettings = tbv_get_link_ksettings,
	.get_sset_count = tbv_get_sset_count,
	.get_strings = tbv_get_strings,
	.get_ts_info = ethtool_op_get_ts_info,
};
