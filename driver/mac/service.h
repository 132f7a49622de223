/* SPDX-License-Identifier: GPL-2.0 */
/* Apple's RDMA service, which a Mac offers and wants to see offered. */
#ifndef TBV_MAC_SERVICE_H
#define TBV_MAC_SERVICE_H

#include <linux/thunderbolt.h>

#define TBV_MAC_PROTOCOL_ID 0xfa57
#define TBV_MAC_PROTOCOL_VERSION 1
#define TBV_MAC_PROTOCOL_REVISION 0

/* Another Linux host offers the service too, once it has a Mac of its own. */
bool tbv_mac_is_apple(struct tb_xdomain *xd);

/* The key to offer the service under, to a Mac that offers it under this one. */
const char *tbv_mac_answering_key(const char *key);

/* Offers the service under such a key until the withdrawal. The caller serialises these. */
int tbv_mac_advertise(const char *key);
void tbv_mac_withdraw(void);

#endif
