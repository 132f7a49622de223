/* SPDX-License-Identifier: GPL-2.0 */
/* The peer that is this host. Its one rail has no rings. */
#ifndef TBV_LOOPBACK_H
#define TBV_LOOPBACK_H

#include "peers.h"

int tbv_loopback_open(struct tbv_link *link);

/* Stands in for tbv_channel_post(). */
void tbv_loopback_post(struct tbv_link *link, struct tbv_batch *batch);

#endif
