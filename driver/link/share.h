/* SPDX-License-Identifier: GPL-2.0 */
/* How a controller's ring pairs are shared with other drivers. These need tbv_link_mutex. */
#ifndef TBV_SHARE_H
#define TBV_SHARE_H

#include "plug.h"

struct tbv_share {
	u8 total; /* the controller's ring pairs */
	u8 taken; /* by other drivers */
	u8 rails; /* for this cable */
	bool left_for_net; /* that would be one more without thunderbolt-net */
	bool none_for_net; /* the rails that were asked for leave it no pair */
};

/* asked is the rails parameter. */
struct tbv_share tbv_share_compute(struct tb_xdomain *xd, unsigned int asked);

/* Says what the user can do about a share that is short, once. */
void tbv_share_log(struct tbv_plug *plug, const struct tbv_share *share);

#endif
