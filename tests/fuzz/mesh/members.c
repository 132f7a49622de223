// SPDX-License-Identifier: GPL-2.0
/* The table of peers and their rails' frames, by the rules of driver/peer/table.c. */
#include <linux/string.h>

#include "node.h"

/* The memory outlives each run, as getting it anew would take most of the time. */
static struct member *table[TBV_MAX_MEMBERS];
static struct tbv_frame *frames[TBV_MAX_MEMBERS][TBV_MAX_RAILS];

static struct member *add_member(void)
{
	struct member **member = &table[node.mesh.member_count];

	*member = *member ?: malloc(sizeof(**member));
	check(*member);
	memset(*member, 0, sizeof(**member));
	tbv_peer_init(&(*member)->peer, &node.host, NULL);
	tbv_mesh_add(&node.mesh, &(*member)->engine, &(*member)->peer);
	return *member;
}

static struct member *new_member(void)
{
	if (node.no_members)
		return NULL;
	if (node.mesh.member_count < TBV_MAX_MEMBERS)
		return add_member();
	for_each_member(member) {
		struct tbv_stream *stream = &member->peer.stream;

		if (stream->state == TBV_STREAM_DOWN && list_empty(&stream->handshakes))
			return member;
	}
	return NULL;
}

struct tbv_member *tbv_env_new_member(struct tbv_mesh *mesh, const struct tbv_vertex *host,
				      enum tbv_host_problem *problem)
{
	struct member *member = new_member();

	if (member)
		return &member->engine;
	*problem = node.no_members ? TBV_HOST_NO_MEMORY : TBV_HOST_NO_ROOM;
	return NULL;
}

struct member *member_choose(const struct port *port, const struct tbv_hello *hello)
{
	struct member *member = member_of(tbv_mesh_find(&node.mesh, hello->host_id));

	member = member ?: port->member;
	if (tbv_mesh_address_taken(&node.mesh, member ? &member->engine : NULL, hello->mac))
		return NULL;
	member = member ?: new_member();
	if (member)
		member->engine.host_id = hello->host_id;
	return member;
}

static u32 frames_of_rail(void)
{
	return tbv_rail_tx_frames(&node.host, DEPTH) + RX_FRAMES;
}

static void fill_pools(struct member *member, struct tbv_rail *rail)
{
	struct tbv_frame **pool = &frames[member->engine.index][rail->index];

	*pool = *pool ?: calloc(frames_of_rail(), sizeof(**pool));
	check(*pool);
	for (u32 i = 0; i < frames_of_rail(); i++) {
		struct tbv_frame *frame = *pool + i;

		*frame = (struct tbv_frame){ .data = frame->data ?: malloc(TBV_FRAME_SIZE) };
		check(frame->data);
		tbv_rail_add_frame(rail, frame, i < RX_FRAMES);
	}
	rail->depth = DEPTH;
	member->rails_with_frames |= BIT(rail->index);
}

struct tbv_rail *member_idle_rail(struct member *member)
{
	for (unsigned int i = 0; i < TBV_MAX_RAILS; i++) {
		struct tbv_rail *rail = &member->peer.stream.rails[i];

		if (member->rails_with_rings & BIT(i) || rail->is_route)
			continue;
		if (member->rails_with_frames & BIT(i))
			return rail;
		if (node.no_rails)
			break;
		fill_pools(member, rail);
		return rail;
	}
	return NULL;
}

struct tbv_rail *tbv_env_idle_rail(struct tbv_member *member)
{
	return member_idle_rail(member_of(member));
}

bool member_pools_full(struct member *member)
{
	for (unsigned int i = 0; member->rails_with_frames & BIT(i); i++) {
		struct tbv_rail *rail = &member->peer.stream.rails[i];

		if (list_count_nodes(&rail->tx_pool) + list_count_nodes(&rail->rx_pool) !=
		    frames_of_rail())
			return false;
	}
	return true;
}
