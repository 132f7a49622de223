/* SPDX-License-Identifier: GPL-2.0 */
/* A device's one port, which mirrors a netdev. */
#ifndef TBV_VERBS_PORT_H
#define TBV_VERBS_PORT_H

#include "adapter.h"

void tbv_port_set_guid(struct ib_device *device);

/* Between these two, the port of a registered device announces its netdev's changes. */
void tbv_port_follow(struct ib_device *device);
void tbv_port_unfollow(struct ib_device *device);

/* Whether the netdev is up and has a carrier. */
bool tbv_port_active(struct tbv_adapter *adapter);

int tbv_port_init(void);
void tbv_port_exit(void);

#endif
