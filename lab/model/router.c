// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "router.h"

#define ROUTER_IDS 0x020a0438
#define LANE_MAX_HOP 19

enum router_word {
	ROUTER_ID = 0,
	ROUTER_LAYOUT = 1,
	ROUTER_ROUTE_HIGH = 3,
	ROUTER_VERSION = 4,
	ROUTER_STATUS = 6,
	ROUTER_UID_HIGH = 7,
	ROUTER_UID_LOW = 8,
	ROUTER_DATA = 9,
	ROUTER_METADATA = 25,
	ROUTER_OPERATION = 26,
	ROUTER_TMU = 32,
};

#define ROUTE_CONFIGURED BIT(31)
#define VERSION_USB4_V1 0x20000000
#define STATUS_SLEEP_READY BIT(0)
#define STATUS_ROUTER_READY BIT(24)
#define OPERATION_UNSUPPORTED BIT(30)
#define OPERATION_PENDING BIT(31)
#define OPERATION_BUFFER_ALLOCATION 0x33
#define HOST_DMA_CREDITS (32 << 16 | 5)

enum adapter_word {
	ADAPTER_ID = 0,
	ADAPTER_FIRST_CAPABILITY = 1,
	ADAPTER_TYPE = 2,
	ADAPTER_NUMBER = 3,
	ADAPTER_BUFFERS = 4,
	ADAPTER_MAX_HOPS = 5,
	LANE_CAPABILITY = 16,
	LANE_STATUS = LANE_CAPABILITY + 1,
	PORT_CAPABILITY = 32,
	PORT_SIDEBAND = PORT_CAPABILITY + 1,
	PORT_CONTROL = PORT_CAPABILITY + 19,
};

enum capability {
	CAPABILITY_LANE = 1,
	CAPABILITY_TMU = 3,
	CAPABILITY_PORT = 6
};

enum adapter_type {
	TYPE_LANE = 1,
	TYPE_HOST = 2
};

enum lane_state {
	LANE_UP = 2,
	LANE_UNPLUGGED = 7
};

#define BUFFER_COUNT 60
#define LANE_WIDTHS_AND_SPEEDS 0x003c0000
#define LANE_BOND BIT(15)
#define SIDEBAND_NO_RESPONSE BIT(25)
#define SIDEBAND_PENDING BIT(31)
#define PORT_RESET BIT(0)
#define PATH_VALID BIT(31)

static unsigned int max_hop(const struct router *router, unsigned int adapter)
{
	return adapter == ADAPTER_HOST ? router->ring_count - 1 : LANE_MAX_HOP;
}

static void reset_adapter(struct router *router, unsigned int adapter)
{
	uint32_t *words = router->adapters[adapter];

	words[ADAPTER_ID] = ROUTER_IDS;
	words[ADAPTER_TYPE] = adapter == ADAPTER_HOST ? TYPE_HOST : TYPE_LANE;
	words[ADAPTER_NUMBER] = adapter << 20;
	words[ADAPTER_BUFFERS] = BUFFER_COUNT << 20;
	words[ADAPTER_MAX_HOPS] = max_hop(router, adapter) << 11 | max_hop(router, adapter);
	if (adapter == ADAPTER_HOST)
		return;
	words[ADAPTER_FIRST_CAPABILITY] = LANE_CAPABILITY;
	words[LANE_CAPABILITY] = LANE_WIDTHS_AND_SPEEDS | CAPABILITY_LANE << 8;
	if (adapter == ADAPTER_LANE_0) {
		words[LANE_CAPABILITY] |= PORT_CAPABILITY;
		words[PORT_CAPABILITY] = CAPABILITY_PORT << 8;
	}
}

void router_init(struct router *router, uint64_t uid, unsigned int ring_count, struct link *link)
{
	*router = (struct router){ .uid = uid, .ring_count = ring_count, .link = link };
	router->words[ROUTER_ID] = ROUTER_IDS;
	router->words[ROUTER_LAYOUT] = ADAPTER_HOST << 14 | ADAPTER_HOST << 8 | ROUTER_TMU;
	router->words[ROUTER_VERSION] = VERSION_USB4_V1;
	router->words[ROUTER_STATUS] = STATUS_ROUTER_READY | STATUS_SLEEP_READY;
	router->words[ROUTER_UID_HIGH] = uid >> 32;
	router->words[ROUTER_UID_LOW] = (uint32_t)uid;
	router->words[ROUTER_TMU] = CAPABILITY_TMU << 8;
	for (unsigned int adapter = ADAPTER_LANE_0; adapter < ADAPTER_COUNT; adapter++)
		reset_adapter(router, adapter);
}

void router_reset(struct router *router)
{
	router_init(router, router->uid, router->ring_count, router->link);
}

bool router_has_range(const struct router *router, const struct config_range *range)
{
	bool has_adapter = range->adapter >= ADAPTER_LANE_0 && range->adapter < ADAPTER_COUNT;
	unsigned int end = range->offset + range->length;

	switch (range->space) {
	case SPACE_PATH:
		return has_adapter && end <= 2 * (max_hop(router, range->adapter) + 1);
	case SPACE_ADAPTER:
		return has_adapter && end <= ROUTER_SPACE_WORDS;
	case SPACE_ROUTER:
		return end <= ROUTER_SPACE_WORDS;
	default:
		return false;
	}
}

static uint32_t *find_space(struct router *router, const struct config_range *range)
{
	if (range->space == SPACE_ROUTER)
		return router->words;
	return (range->space == SPACE_PATH ? router->paths : router->adapters)[range->adapter];
}

static bool is_lane(const struct config_range *range)
{
	return range->space == SPACE_ADAPTER && range->adapter != ADAPTER_HOST;
}

static uint32_t lane_status(const struct link *link)
{
	uint32_t state = link->up ? LANE_UP : LANE_UNPLUGGED;
	uint32_t width = link->bonded ? 2 : 1;

	return state << 26 | width << 20 | (uint32_t)link->speed << 16;
}

void router_read(struct router *router, const struct config_range *range, uint32_t *data)
{
	uint32_t *words = find_space(router, range);

	if (is_lane(range))
		words[LANE_STATUS] = bits(words[LANE_STATUS], 14, 0) | lane_status(router->link);
	memcpy(data, words + range->offset, range->length * sizeof(*data));
}

static void run_operation(uint32_t *words)
{
	words[ROUTER_OPERATION] = bits(words[ROUTER_OPERATION], 15, 0);
	if (words[ROUTER_OPERATION] == OPERATION_BUFFER_ALLOCATION) {
		words[ROUTER_METADATA] = 1;
		words[ROUTER_DATA] = HOST_DMA_CREDITS;
	} else {
		words[ROUTER_OPERATION] |= OPERATION_UNSUPPORTED;
	}
}

static void lane_written(struct link *link, uint32_t *words)
{
	if ((words[LANE_STATUS] & LANE_BOND) && link->up)
		link->bonded = true;
	words[LANE_STATUS] &= ~LANE_BOND;
	/* The cable has no retimer to answer. */
	if (words[PORT_SIDEBAND] & SIDEBAND_PENDING)
		words[PORT_SIDEBAND] = (words[PORT_SIDEBAND] & ~SIDEBAND_PENDING) |
				       SIDEBAND_NO_RESPONSE;
}

void router_write(struct router *router, const struct config_range *range, const uint32_t *data)
{
	uint32_t *words = find_space(router, range);

	memcpy(words + range->offset, data, range->length * sizeof(*data));
	if (is_lane(range))
		lane_written(router->link, words);
	else if (range->space == SPACE_ROUTER && (words[ROUTER_OPERATION] & OPERATION_PENDING))
		run_operation(words);
}

bool router_write_enables_path(const struct config_range *range, const uint32_t *data)
{
	return range->space == SPACE_PATH && range->length && range->offset % 2 == 0 &&
	       (data[0] & PATH_VALID);
}

bool router_wants_link(const struct router *router)
{
	return (router->words[ROUTER_ROUTE_HIGH] & ROUTE_CONFIGURED) &&
	       !(router->adapters[ADAPTER_LANE_0][PORT_CONTROL] & PORT_RESET);
}

int router_next_hop(const struct router *router, enum adapter in, int hop, enum adapter out)
{
	uint32_t path;

	if (hop <= 0 || hop > (int)max_hop(router, in))
		return -1;
	path = router->paths[in][2 * (size_t)hop];
	if (!(path & PATH_VALID) || bits(path, 16, 11) != out)
		return -1;
	return bits(path, 10, 0) <= max_hop(router, out) ? (int)bits(path, 10, 0) : -1;
}
