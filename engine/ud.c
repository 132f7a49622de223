// SPDX-License-Identifier: GPL-2.0
/* The header of a UD message. */
#include <asm/byteorder.h>
#include <linux/string.h>

#include "ud.h"

#define FLOW_LABEL_MASK (BIT(20) - 1)

void tbv_ud_encode(struct tbv_wire_ud *wire, const struct tbv_ud *ud)
{
	memcpy(wire->source_gid, ud->source_gid, sizeof(wire->source_gid));
	memcpy(wire->dest_gid, ud->dest_gid, sizeof(wire->dest_gid));
	wire->source_qpn = cpu_to_le32(ud->source_qpn & TBV_QPN_MASK);
	wire->dest_qpn = cpu_to_le32(ud->dest_qpn & TBV_QPN_MASK);
	wire->qkey = cpu_to_le32(ud->qkey);
	wire->immediate = cpu_to_le32(ud->immediate);
	wire->flow_label = cpu_to_le32(ud->flow_label & FLOW_LABEL_MASK);
	wire->traffic_class = ud->traffic_class;
	wire->hop_limit = ud->hop_limit;
	wire->flags = ud->flags;
	wire->reserved = 0;
}

bool tbv_ud_parse(struct tbv_ud *ud, const void *bytes, size_t length)
{
	const struct tbv_wire_ud *wire = bytes;

	if (length < sizeof(*wire) || length - sizeof(*wire) > TBV_UD_MTU)
		return false;

	memcpy(ud->source_gid, wire->source_gid, sizeof(ud->source_gid));
	memcpy(ud->dest_gid, wire->dest_gid, sizeof(ud->dest_gid));
	ud->source_qpn = le32_to_cpu(wire->source_qpn);
	ud->dest_qpn = le32_to_cpu(wire->dest_qpn);
	ud->qkey = le32_to_cpu(wire->qkey);
	ud->immediate = le32_to_cpu(wire->immediate);
	ud->flow_label = le32_to_cpu(wire->flow_label);
	ud->length = length - sizeof(*wire);
	ud->traffic_class = wire->traffic_class;
	ud->hop_limit = wire->hop_limit;
	ud->flags = wire->flags;

	return ud->source_qpn <= TBV_QPN_MASK && ud->dest_qpn <= TBV_QPN_MASK &&
	       ud->flow_label <= FLOW_LABEL_MASK &&
	       !(ud->flags & ~(TBV_UD_IMMEDIATE | TBV_UD_SOLICITED));
}
