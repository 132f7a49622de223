// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "router.h"

#define ROUTER_IDS 0x020a0438
#define FIRST_LANE 1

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

unsigned int router_lane_adapter(unsigned int port)
{
	return FIRST_LANE + port * PORT_LANES;
}

unsigned int router_host_adapter(const struct router *router)
{
	return router_lane_adapter(router->port_count);
}

static unsigned int port_of(unsigned int lane_adapter)
{
	return (lane_adapter - FIRST_LANE) / PORT_LANES;
}

static unsigned int max_hop(const struct router *router, unsigned int adapter)
{
	return adapter == router_host_adapter(router) ? router->ring_count - 1 : ROUTER_HOPS - 1;
}

static void reset_adapter(struct router *router, unsigned int adapter)
{
	uint32_t *words = router->adapters[adapter];

	words[ADAPTER_ID] = ROUTER_IDS;
	words[ADAPTER_TYPE] = adapter == router_host_adapter(router) ? TYPE_HOST : TYPE_LANE;
	words[ADAPTER_NUMBER] = adapter << 20;
	words[ADAPTER_BUFFERS] = BUFFER_COUNT << 20;
	words[ADAPTER_MAX_HOPS] = max_hop(router, adapter) << 11 | max_hop(router, adapter);
	if (adapter == router_host_adapter(router))
		return;
	words[ADAPTER_FIRST_CAPABILITY] = LANE_CAPABILITY;
	words[LANE_CAPABILITY] = LANE_WIDTHS_AND_SPEEDS | CAPABILITY_LANE << 8;
	if (adapter == router_lane_adapter(port_of(adapter))) {
		words[LANE_CAPABILITY] |= PORT_CAPABILITY;
		words[PORT_CAPABILITY] = CAPABILITY_PORT << 8;
	}
}

void router_init(struct router *router, uint64_t uid, unsigned int ring_count,
		 unsigned int port_count)
{
	*router = (struct router){ .uid = uid, .ring_count = ring_count, .port_count = port_count };
	router_reset(router);
}

void router_reset(struct router *router)
{
	unsigned int host = router_host_adapter(router);

	memset(router->words, 0, sizeof(router->words));
	memset(router->adapters, 0, sizeof(router->adapters));
	memset(router->paths, 0, sizeof(router->paths));
	router->words[ROUTER_ID] = ROUTER_IDS;
	router->words[ROUTER_LAYOUT] = host << 14 | host << 8 | ROUTER_TMU;
	router->words[ROUTER_VERSION] = VERSION_USB4_V1;
	router->words[ROUTER_STATUS] = STATUS_ROUTER_READY | STATUS_SLEEP_READY;
	router->words[ROUTER_UID_HIGH] = router->uid >> 32;
	router->words[ROUTER_UID_LOW] = (uint32_t)router->uid;
	router->words[ROUTER_TMU] = CAPABILITY_TMU << 8;
	for (unsigned int adapter = FIRST_LANE; adapter <= host; adapter++)
		reset_adapter(router, adapter);
}

bool router_has_range(const struct router *router, const struct config_range *range)
{
	bool has_adapter = range->adapter >= FIRST_LANE &&
			   range->adapter <= router_host_adapter(router);
	unsigned int end = range->offset + range->length;

	switch (range->space) {
	case SPACE_PATH:
		return has_adapter && end <= PATH_WORDS * (max_hop(router, range->adapter) + 1);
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

static bool is_lane(const struct router *router, const struct config_range *range)
{
	return range->space == SPACE_ADAPTER && range->adapter != router_host_adapter(router);
}

static struct link *find_link(const struct router *router, unsigned int lane_adapter)
{
	static struct link no_cable = { .speed = SPEED_GEN4 };
	struct link *link = router->links[port_of(lane_adapter)];

	return link ? link : &no_cable;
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

	if (is_lane(router, range))
		words[LANE_STATUS] = bits(words[LANE_STATUS], 14, 0) |
				     lane_status(find_link(router, range->adapter));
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
	if (is_lane(router, range))
		lane_written(find_link(router, range->adapter), words);
	else if (range->space == SPACE_ROUTER && (words[ROUTER_OPERATION] & OPERATION_PENDING))
		run_operation(words);
}

bool router_write_enables_path(const struct config_range *range, const uint32_t *data)
{
	return range->space == SPACE_PATH && range->length && range->offset % PATH_WORDS == 0 &&
	       (data[0] & PATH_VALID);
}

bool router_wants_link(const struct router *router, unsigned int adapter)
{
	return (router->words[ROUTER_ROUTE_HIGH] & ROUTE_CONFIGURED) &&
	       !(router->adapters[adapter][PORT_CONTROL] & PORT_RESET);
}

struct path router_path(const struct router *router, unsigned int in, unsigned int hop)
{
	uint32_t word = router->paths[in][PATH_WORDS * (size_t)hop];

	return (struct path){ word & PATH_VALID, bits(word, 16, 11), bits(word, 10, 0) };
}

int router_next_hop(const struct router *router, unsigned int in, int hop, unsigned int out)
{
	struct path path;

	if (hop <= 0 || hop > (int)max_hop(router, in))
		return -1;
	path = router_path(router, in, hop);
	if (!path.valid || path.out_adapter != out || path.next_hop > max_hop(router, out))
		return -1;
	return (int)path.next_hop;
}
