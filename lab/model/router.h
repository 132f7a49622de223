/* SPDX-License-Identifier: GPL-2.0 */
/* A host router's configuration spaces. */
#ifndef MODEL_ROUTER_H
#define MODEL_ROUTER_H

#include "util.h"

#define ROUTER_SPACE_WORDS 128

enum adapter {
	ADAPTER_LANE_0 = 1,
	ADAPTER_LANE_1,
	ADAPTER_HOST,
	ADAPTER_COUNT,
};

enum config_space {
	SPACE_PATH,
	SPACE_ADAPTER,
	SPACE_ROUTER,
};

/* As a lane adapter reports them. */
enum link_speed {
	SPEED_GEN4 = 2,
	SPEED_GEN3 = 4,
	SPEED_GEN2 = 8,
};

struct link {
	enum link_speed speed;
	bool up;
	bool bonded;
};

struct config_range {
	enum config_space space;
	unsigned int adapter;
	unsigned int offset;
	unsigned int length;
};

struct router {
	uint32_t words[ROUTER_SPACE_WORDS];
	uint32_t adapters[ADAPTER_COUNT][ROUTER_SPACE_WORDS];
	uint32_t paths[ADAPTER_COUNT][ROUTER_SPACE_WORDS];
	uint64_t uid;
	unsigned int ring_count;
	struct link *link; /* shared with the router at the other end */
};

void router_init(struct router *router, uint64_t uid, unsigned int ring_count, struct link *link);
void router_reset(struct router *router);
bool router_has_range(const struct router *router, const struct config_range *range);
void router_read(struct router *router, const struct config_range *range, uint32_t *data);
void router_write(struct router *router, const struct config_range *range, const uint32_t *data);
bool router_write_enables_path(const struct config_range *range, const uint32_t *data);
/* Whether the driver has configured the router and its port is out of reset. */
bool router_wants_link(const struct router *router);
/* The hop ID on which @hop leaves by adapter @out, or -1 if no such path is set up. */
int router_next_hop(const struct router *router, enum adapter in, int hop, enum adapter out);

#endif
