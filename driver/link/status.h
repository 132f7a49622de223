/* SPDX-License-Identifier: GPL-2.0 */
/* What the link can say about its cables. */
#ifndef TBV_STATUS_H
#define TBV_STATUS_H

#include "link.h"

/* The total of the cables that have a rail to the peer, in Mbit/s. Needs tbv_link_mutex. */
u32 tbv_status_peer_speed(const struct tbv_peer *peer);

/* In Mbit/s, of all lanes together. */
u32 tbv_status_cable_speed(const struct tb_xdomain *xd);

/* The name in the far host's properties: printable, with no spaces, and terminated. */
void tbv_status_far_name(struct tb_xdomain *xd, char name[TBV_NAME_SIZE]);

#endif
