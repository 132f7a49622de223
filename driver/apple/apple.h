/* SPDX-License-Identifier: GPL-2.0 */
/* What the rest of the module asks of the path to a Mac. See docs/mac.md. */
#ifndef TBV_APPLE_H
#define TBV_APPLE_H

#include <linux/netdevice.h>

#include "driver/tb/tb.h"
#include "engine/apple/apple.h"

/* A snapshot of one Mac, for debugfs and netlink. */
struct tbv_apple_status {
	char cable[32]; /* its name on the Thunderbolt bus */
	char netdev[IFNAMSIZ]; /* thunderbolt-net's, or empty */
	u64 found_at_us; /* since boot; its counters start there */
	bool refused; /* because this host requires a key */
	bool netdev_up;
	bool logged_in;
	int error; /* of the last attempt to make the device or start a rail, or 0 */
	u32 max_qps;
	u32 qps;
	u32 sending_qps; /* with frames in their ring */
	u32 waiting_qps; /* with a frame that waits for a receive */
	struct tbv_apple_counters counters;
};

extern const struct tbv_tb_client tbv_apple_client;

/* After tbv_verbs_init(), and before tbv_verbs_exit(). The exit removes every Mac's device. */
int tbv_apple_init(void);
void tbv_apple_exit(void);

/* Follows a change of tbv_peers_key_required(). Sleeps. */
void tbv_apple_follow_key(void);

/* False if there are not that many Macs. Sleeps. */
bool tbv_apple_read_status(unsigned int index, struct tbv_apple_status *status);

#endif
