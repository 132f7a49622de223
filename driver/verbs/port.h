/* SPDX-License-Identifier: GPL-2.0 */
/* The device's one port, which mirrors the netdev. */
#ifndef TBV_VERBS_PORT_H
#define TBV_VERBS_PORT_H

#include <rdma/ib_verbs.h>

void tbv_port_set_guid(struct ib_device *device);

/* Makes the port of this registered device follow the netdev. NULL: of none. */
void tbv_port_follow(struct ib_device *device);

int tbv_port_init(void);
void tbv_port_exit(void);

#endif
