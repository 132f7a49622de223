/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MAC_IDENTITY_H
#define MAC_IDENTITY_H

#include <linux/miscdevice.h>
#include <linux/thunderbolt.h>

extern struct miscdevice mac_device;

/* The host on the cable, held, if it offers the RDMA service under our key. Otherwise NULL. */
struct tb_xdomain *mac_get_partner(void);

#endif
