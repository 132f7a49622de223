/* SPDX-License-Identifier: GPL-2.0 */
/* HELLO on the Thunderbolt control channel. */
#ifndef TBV_CONTROL_H
#define TBV_CONTROL_H

#include "plug.h"

/* Names the protocol in a packet, and the service's property directory. */
extern const uuid_t tbv_protocol_uuid;

int tbv_control_init(void);
void tbv_control_exit(void);

/* Takes the next HELLO that has arrived, and gives its cable, or NULL. Needs tbv_link_mutex. */
struct tbv_plug *tbv_control_listen(struct tbv_hello *hello);

/* Sends the HELLOs that are due, and returns when the next is, in ns. Needs tbv_link_mutex. */
u64 tbv_control_speak(struct tbv_plug *plug);

#endif
