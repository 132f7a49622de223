// SPDX-License-Identifier: GPL-2.0
/* Chooses the routes through the graph. Sets of vertices are bit masks. */
#include "map.h"

static_assert(TBV_MAX_HOSTS <= 32);

const struct tbv_vertex *tbv_graph_find(const struct tbv_graph *graph, u64 host_id)
{
	for (unsigned int i = 0; i < graph->count; i++) {
		if (graph->vertices[i].host_id == host_id)
			return &graph->vertices[i];
	}
	return NULL;
}

static u32 neighbours_of(const struct tbv_graph *graph, u32 set)
{
	u32 neighbours = 0;

	for (unsigned int i = 0; i < graph->count; i++) {
		if (set & BIT(i))
			neighbours |= graph->vertices[i].neighbours;
	}
	return neighbours;
}

/* Host IDs are random, so each pair of hosts gets its own order of relays, and load spreads. */
static unsigned int choose_relay(const struct tbv_graph *graph, u32 set, u64 pair)
{
	unsigned int best = 0;
	u64 lowest = ~0ULL;

	for (unsigned int i = 0; i < graph->count; i++) {
		u64 rank = graph->vertices[i].host_id * (pair | 1);

		if (set & BIT(i) && rank <= lowest) {
			lowest = rank;
			best = i;
		}
	}
	return best;
}

/* Fills in a shortest path that avoids those vertices, and counts its own. 0: there is none. */
static unsigned int find_path(const struct tbv_graph *graph, unsigned int from, unsigned int to,
			      u32 avoid, u8 path[TBV_MAX_HOSTS])
{
	u64 pair = graph->vertices[from].host_id ^ graph->vertices[to].host_id;
	u32 at_distance[TBV_MAX_HOSTS] = { BIT(to) };
	unsigned int hops = 0;

	while (!(at_distance[hops] & BIT(from))) {
		u32 farther;

		avoid |= at_distance[hops];
		farther = neighbours_of(graph, at_distance[hops]) & ~avoid;
		if (!farther)
			return 0;
		at_distance[++hops] = farther;
	}
	path[0] = from;
	for (unsigned int i = 1; i <= hops; i++) {
		u32 next = graph->vertices[path[i - 1]].neighbours & at_distance[hops - i];

		path[i] = choose_relay(graph, next, pair);
	}
	return hops + 1;
}

unsigned int tbv_graph_routes(const struct tbv_graph *graph, unsigned int to,
			      struct tbv_route routes[TBV_MAX_ROUTES])
{
	/* Both ends search from the one with the lower ID, so that they agree. */
	bool backwards = graph->vertices[to].host_id < graph->vertices[0].host_id;
	unsigned int count;
	u32 used = 0;

	for (count = 0; count < TBV_MAX_ROUTES; count++) {
		struct tbv_route *route = &routes[count];
		u8 path[TBV_MAX_HOSTS];
		unsigned int hosts;

		hosts = find_path(graph, backwards ? to : 0, backwards ? 0 : to, used, path);
		if (hosts < 3 || (count && hosts > routes[0].hosts))
			break;
		*route = (struct tbv_route){ .hosts = hosts };
		for (unsigned int i = 0; i < hosts; i++) {
			route->ids[backwards ? hosts - 1 - i : i] =
				graph->vertices[path[i]].host_id;
			if (i && i < hosts - 1)
				used |= BIT(path[i]);
		}
	}
	return count;
}
