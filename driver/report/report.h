/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the module tells its operator: named fields, which debugfs and netlink lay out. All calls
 * may sleep.
 */
#ifndef TBV_REPORT_H
#define TBV_REPORT_H

#include "driver/apple/apple.h"
#include "driver/peer/peer.h"

void tbv_debugfs_init(void);
void tbv_debugfs_exit(void);

int tbv_netlink_init(void);
void tbv_netlink_exit(void);

/* An output format embeds this. A field belongs to the latest rail, once there has been one. */
struct tbv_writer {
	void (*number)(struct tbv_writer *writer, const char *name, u64 value);
	void (*text)(struct tbv_writer *writer, const char *name, const char *value);
	void (*begin)(struct tbv_writer *writer, const char *kind, const char *name);
	void (*begin_rail)(struct tbv_writer *writer, unsigned int index);
};

void tbv_describe_device(struct tbv_writer *writer);

/* Every field is from one instant. */
int tbv_describe_peer(struct tbv_writer *writer, struct tbv_peer *peer);

void tbv_describe_host(struct tbv_writer *writer, const struct tbv_map_entry *host);
void tbv_describe_link(struct tbv_writer *writer, const struct tbv_advert *from,
		       const struct tbv_link *link);
void tbv_describe_cable(struct tbv_writer *writer, const struct tbv_cable_status *cable);
void tbv_describe_apple(struct tbv_writer *writer, const struct tbv_apple_status *apple);

#endif
