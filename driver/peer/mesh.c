// SPDX-License-Identifier: GPL-2.0
/* What the engine's mesh needs of the kernel: memory, peers, rails and wake-ups. */
#include <linux/slab.h>

#include "engine/rdma/env.h"
#include "internal.h"

/* Larger ones would need two pages together, which an atomic allocation may not find. */
static_assert(sizeof(struct tbv_packet) + TBV_MAX_PACKET <= PAGE_SIZE);

struct tbv_mesh tbv_mesh;

static struct tbv_peer_io *io_of(struct tbv_member *member)
{
	return container_of(member, struct tbv_peer_io, member);
}

struct tbv_packet *tbv_env_packet_alloc(u32 length)
{
	return kmalloc(struct_size_t(struct tbv_packet, bytes, length), GFP_ATOMIC | __GFP_NOWARN);
}

void tbv_env_packet_free(struct tbv_packet *packet)
{
	kfree(packet);
}

struct tbv_member *tbv_env_new_member(struct tbv_mesh *mesh, const struct tbv_vertex *host,
				      enum tbv_host_problem *problem)
{
	struct tbv_peer_io *io = tbv_table_new_peer();

	if (!IS_ERR(io))
		return &io->member;
	*problem = PTR_ERR(io) == -ENOSPC ? TBV_HOST_NO_ROOM : TBV_HOST_NO_MEMORY;
	return NULL;
}

struct tbv_rail *tbv_env_idle_rail(struct tbv_member *member)
{
	struct tbv_rail_io *rail = tbv_table_idle_rail(io_of(member));

	if (IS_ERR(rail))
		return NULL;
	rail->was_route = true;
	return rail->engine;
}

/* Not a doorbell: the caller may be in one already, and they never nest. */
void tbv_env_member_wake(struct tbv_member *member)
{
	local_bh_disable();
	tbv_poller_schedule(&io_of(member)->poller);
	local_bh_enable();
}

void tbv_env_mesh_changed(struct tbv_mesh *mesh)
{
	tbv_manager_wake();
}

const struct tbv_route *tbv_peer_route(struct tbv_peer *peer, unsigned int rail)
{
	lockdep_assert_held(tbv_peer_lock(peer));
	return peer->stream.rails[rail].is_route ? &tbv_io_of(peer)->member.routes[rail].route :
						   NULL;
}

bool tbv_peer_cabled(struct tbv_peer *peer)
{
	return tbv_io_of(peer)->member.cabled;
}

bool tbv_peers_read_map(unsigned int entry, struct tbv_map_entry *copy)
{
	return tbv_map_read(&tbv_mesh.map, entry, copy);
}
