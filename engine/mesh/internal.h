/* SPDX-License-Identifier: GPL-2.0 */
/* Calls among the files of the mesh. */
#ifndef TBV_MESH_INTERNAL_H
#define TBV_MESH_INTERNAL_H

#include <linux/time64.h>

#include "engine/rdma/env.h"
#include "mesh.h"

/* After a want of memory or of room. */
#define TBV_MESH_RETRY (200 * NSEC_PER_MSEC)

struct tbv_member *tbv_mesh_member(struct tbv_mesh *mesh, unsigned int index);

#define tbv_for_each_member(member, mesh)               \
	for (member = tbv_mesh_member(mesh, 0); member; \
	     member = tbv_mesh_member(mesh, member->index + 1))

/* forward.c. Sends one packet of this host's own. False if it was dropped. */
bool tbv_packet_send(struct tbv_member *neighbour, const struct tbv_route *route,
		     enum tbv_packet_type type, const void *payload, u32 length);

/* routes.c. Makes the routes to a member match the graph. Returns when to call again. */
u64 tbv_routes_update(struct tbv_member *member, const struct tbv_vertex *distant, u64 now);

/* Sends the HELLOs that are due by the routes, and returns when the next is. */
u64 tbv_routes_send_hellos(struct tbv_member *member, u64 now);

/* Under the peer's lock. */
static inline void tbv_route_drop_incomplete(struct tbv_route_rail *route)
{
	if (route->incomplete)
		tbv_frame_release(route->incomplete);
	route->incomplete = NULL;
}

#endif
