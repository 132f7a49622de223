/* SPDX-License-Identifier: GPL-2.0 */
/* The header of a UD message, which travels as a datagram. These calls need no lock. */
#ifndef TBV_UD_H
#define TBV_UD_H

#include "wire.h"

struct tbv_ud {
	u8 source_gid[16];
	u8 dest_gid[16];
	u32 source_qpn;
	u32 dest_qpn; /* all ones for multicast */
	u32 qkey;
	u32 immediate;
	u32 flow_label;
	u32 length; /* of the payload after the header; set by parsing */
	u8 traffic_class;
	u8 hop_limit;
	u8 flags; /* enum tbv_ud_flags */
};

void tbv_ud_encode(struct tbv_wire_ud *wire, const struct tbv_ud *ud);

/* Takes the whole datagram. False if it is no UD message. */
bool tbv_ud_parse(struct tbv_ud *ud, const void *bytes, size_t length);

#endif
