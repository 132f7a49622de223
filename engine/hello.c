// SPDX-License-Identifier: GPL-2.0
/* Writing and parsing a HELLO. */
#include <asm/byteorder.h>
#include <linux/string.h>

#include "stream.h"

void tbv_hello_encode(struct tbv_wire_hello *wire, const struct tbv_hello *hello)
{
	wire->min_version = cpu_to_le16(hello->min_version);
	wire->max_version = cpu_to_le16(hello->max_version);
	wire->flags = cpu_to_le32(hello->flags);
	wire->host_id = cpu_to_le64(hello->host_id);
	memcpy(wire->from_router, hello->from_router, TBV_ROUTER_ID_SIZE);
	memcpy(wire->to_router, hello->to_router, TBV_ROUTER_ID_SIZE);
	memcpy(wire->name, hello->name, TBV_NAME_SIZE);
	wire->incarnation = cpu_to_le64(hello->incarnation);
	wire->echo = cpu_to_le64(hello->echo);
	wire->serial = cpu_to_le32(hello->serial);
	wire->heard = cpu_to_le32(hello->heard);
	wire->window = cpu_to_le16(hello->window);
	memcpy(wire->mac, hello->mac, ETH_ALEN);
	for (unsigned int i = 0; i < TBV_CABLE_RAILS; i++) {
		wire->hops[i] = cpu_to_le16(hello->hops[i]);
		wire->listening[i] = cpu_to_le16(hello->listening[i]);
	}
}

bool tbv_hello_compatible(const struct tbv_hello *hello)
{
	return hello->min_version <= TBV_WIRE_VERSION && hello->max_version >= TBV_WIRE_VERSION;
}

/* The name reaches logs, terminals and headings, and must stay one word of text. */
static void parse_name(char *name, const u8 *wire)
{
	name[0] = '?';
	for (unsigned int i = 0; i < TBV_NAME_SIZE - 1 && wire[i]; i++)
		name[i] = wire[i] > ' ' && wire[i] <= '~' && !strchr("()", wire[i]) ? wire[i] : '?';
}

static bool parse_settings(struct tbv_hello *hello, const struct tbv_wire_hello *wire)
{
	hello->incarnation = le64_to_cpu(wire->incarnation);
	hello->echo = le64_to_cpu(wire->echo);
	hello->serial = le32_to_cpu(wire->serial);
	hello->heard = le32_to_cpu(wire->heard);
	hello->window = le16_to_cpu(wire->window);
	memcpy(hello->mac, wire->mac, ETH_ALEN);
	for (unsigned int i = 0; i < TBV_CABLE_RAILS; i++) {
		hello->hops[i] = le16_to_cpu(wire->hops[i]);
		hello->listening[i] = le16_to_cpu(wire->listening[i]);
	}
	return hello->window >= TBV_MIN_WINDOW;
}

bool tbv_hello_parse(struct tbv_hello *hello, const void *bytes, size_t length)
{
	const struct tbv_wire_hello *wire = bytes;

	if (length < offsetof(struct tbv_wire_hello, incarnation))
		return false;

	memset(hello, 0, sizeof(*hello));
	hello->min_version = le16_to_cpu(wire->min_version);
	hello->max_version = le16_to_cpu(wire->max_version);
	hello->flags = le32_to_cpu(wire->flags);
	hello->host_id = le64_to_cpu(wire->host_id);
	memcpy(hello->from_router, wire->from_router, TBV_ROUTER_ID_SIZE);
	memcpy(hello->to_router, wire->to_router, TBV_ROUTER_ID_SIZE);
	parse_name(hello->name, wire->name);
	if (!hello->host_id || hello->min_version > hello->max_version)
		return false;
	if (!tbv_hello_compatible(hello))
		return true;
	return length >= sizeof(*wire) && parse_settings(hello, wire);
}
