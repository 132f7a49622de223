/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The map: the latest advert of each host, and the routes that follow from them. Its calls take its
 * own lock, with no other held.
 */
#ifndef TBV_MESH_MAP_H
#define TBV_MESH_MAP_H

#include "engine/rdma/relay.h"

/* Beside a whole cluster, it has room for hosts that are lost or not yet linked. */
#define TBV_MAP_ENTRIES (2 * TBV_MAX_HOSTS)

struct tbv_link {
	u64 host_id;
	char name[TBV_NAME_SIZE];
	u32 speed_mbps;
	bool relays;
};

/* A checked advert, in host byte order. Unused links and all padding are zero. */
struct tbv_advert {
	u64 host_id;
	char name[TBV_NAME_SIZE];
	u8 mac[ETH_ALEN];
	u16 link_count;
	struct tbv_link links[TBV_MAX_LINKS];
};

/* Why a host in the map gets no route. */
enum tbv_host_problem {
	TBV_HOST_FINE,
	TBV_HOST_SAME_ADDRESS,
	TBV_HOST_NO_ROOM,
	TBV_HOST_NO_MEMORY,
};

struct tbv_map_entry {
	u64 sequence; /* 0 if the entry is free */
	u64 changed_at;
	u64 told; /* a bit for each neighbour that has this version, by its member's index */
	bool reachable;
	bool listed; /* by a reachable host, so that its advert is worth passing on */
	bool has_been_near; /* it was reachable once, or only the limit on hosts kept it out */
	u8 hops;
	enum tbv_host_problem problem;
	struct tbv_advert advert;
};

struct tbv_map {
	spinlock_t lock; /* covers the rest, with bottom halves off */
	bool changed; /* since the last graph */
	struct tbv_map_entry entries[TBV_MAP_ENTRIES]; /* this host's is the first */
};

/* A reachable host. */
struct tbv_vertex {
	u64 host_id;
	u32 neighbours; /* a bit for each vertex */
	u8 entry; /* in the map, where it stays until the next graph */
	u8 mac[ETH_ALEN];
	char name[TBV_NAME_SIZE];
};

/* The reachable hosts, this one first, and the links that both of their ends list. */
struct tbv_graph {
	unsigned int count;
	struct tbv_vertex vertices[TBV_MAX_HOSTS];
};

struct tbv_route {
	u8 hosts;
	u64 ids[TBV_MAX_HOSTS]; /* from this host on */
};

void tbv_map_init(struct tbv_map *map);

/* Gives this host's advert a new sequence number, if it differs from the last. */
void tbv_map_set_own(struct tbv_map *map, const struct tbv_advert *advert, u64 now);

/* Takes a packet's payload from that neighbour. False if it is malformed, or forges this host's. */
bool tbv_map_learn(struct tbv_map *map, const void *bytes, u32 length, unsigned int neighbour,
		   u64 now);

/*
 * Writes the entry's advert if the neighbour lacks it, and gives its length or 0. It then counts as
 * told. There must be room for TBV_MAX_LINKS.
 */
u32 tbv_map_tell(struct tbv_map *map, unsigned int entry, unsigned int neighbour,
		 struct tbv_wire_advert *wire);

/* The neighbours in the mask may lack any advert. */
void tbv_map_untell(struct tbv_map *map, u64 neighbours);

/* Brings the graph up to date. */
void tbv_map_draw(struct tbv_map *map, struct tbv_graph *graph);

void tbv_map_set_problem(struct tbv_map *map, unsigned int entry, enum tbv_host_problem problem);

/* For reports. False if the entry is free, a stranger's, or an earlier life of a reachable host. */
bool tbv_map_read(struct tbv_map *map, unsigned int entry, struct tbv_map_entry *copy);

/* graph.c. The host's vertex, or NULL. */
const struct tbv_vertex *tbv_graph_find(const struct tbv_graph *graph, u64 host_id);

/*
 * Finds the shortest routes to a vertex that is no neighbour, and counts them. They share no relay,
 * and the far host finds the same ones.
 */
unsigned int tbv_graph_routes(const struct tbv_graph *graph, unsigned int to,
			      struct tbv_route routes[TBV_MAX_ROUTES]);

#endif
