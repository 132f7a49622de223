/* SPDX-License-Identifier: GPL-2.0 */
/* A host router's configuration spaces. */
#ifndef MODEL_ROUTER_H
#define MODEL_ROUTER_H

#include "util.h"

#define ROUTER_SPACE_WORDS 128
#define ROUTER_MAX_PORTS 2
#define PORT_LANES 2
/* Adapter 0 is the router itself. The ports' lanes come next, and then the host interface. */
#define ROUTER_ADAPTERS (1 + ROUTER_MAX_PORTS * PORT_LANES + 1)
#define ROUTER_HOPS 20

#define PATH_WORDS 2
#define PATH_VALID BIT(31) /* in the first */
#define PATH_PENDING BIT(28) /* in the second */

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

struct path {
	bool valid;
	unsigned int out_adapter; /* a disabled path keeps it */
	unsigned int next_hop;
};

struct router {
	uint32_t words[ROUTER_SPACE_WORDS];
	uint32_t adapters[ROUTER_ADAPTERS][ROUTER_SPACE_WORDS];
	uint32_t paths[ROUTER_ADAPTERS][ROUTER_SPACE_WORDS];
	uint64_t uid;
	unsigned int ring_count;
	unsigned int port_count;
	struct link *links[ROUTER_MAX_PORTS]; /* shared with the far router; NULL: no cable */
};

void router_init(struct router *router, uint64_t uid, unsigned int ring_count,
		 unsigned int port_count);
void router_reset(struct router *router);
/* The first of a port's two. Ports count from 0. */
unsigned int router_lane_adapter(unsigned int port);
unsigned int router_host_adapter(const struct router *router);
bool router_has_range(const struct router *router, const struct config_range *range);
void router_read(struct router *router, const struct config_range *range, uint32_t *data);
void router_write(struct router *router, const struct config_range *range, const uint32_t *data);
bool router_write_enables_path(const struct config_range *range, const uint32_t *data);
/* Whether the driver has configured the router, and the port of @adapter is out of reset. */
bool router_wants_link(const struct router *router, unsigned int adapter);
struct path router_path(const struct router *router, unsigned int in, unsigned int hop);
/* The hop ID on which @hop leaves by adapter @out, or -1 if no such path is set up. */
int router_next_hop(const struct router *router, unsigned int in, int hop, unsigned int out);

#endif
