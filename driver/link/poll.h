/* SPDX-License-Identifier: GPL-2.0 */
/* The NAPI contexts that do a peer's work: one for each rail, its timer and its inbox. */
#ifndef TBV_POLL_H
#define TBV_POLL_H

#include "peers.h"

int tbv_poll_init(void);
void tbv_poll_exit(void);

void tbv_poll_add_link(struct tbv_link *link);
void tbv_poll_add_channel(struct tbv_link *link, struct tbv_channel *channel);

/* Waits for the peer's contexts, which never run again. */
void tbv_poll_stop(struct tbv_link *link);

/* A grace period must pass before the link is freed. */
void tbv_poll_remove_link(struct tbv_link *link);

/* There is more to copy than one CPU should do alone. With bottom halves off. */
void tbv_poll_wake_helpers(struct tbv_link *link);

#endif
