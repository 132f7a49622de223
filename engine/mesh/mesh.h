/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The mesh: hosts that share no cable reach each other through their neighbours. A route is one
 * more rail of the stream to a distant host, and its frames travel as packets in the streams
 * between neighbours. docs/protocol.md specifies it.
 *
 * A packet passes from one peer to another, so this layer takes the peers' locks itself, one at a
 * time. Call it with none held. It does no I/O and reads no clock.
 *
 * tbv_mesh_receive() and tbv_mesh_send() are the data path: any CPU, with bottom halves off. The
 * caller serialises all the other calls, which may sleep.
 */
#ifndef TBV_MESH_H
#define TBV_MESH_H

#include "engine/rdma/peer.h"
#include "engine/stream/handshake.h"
#include "map.h"

#define TBV_MAX_MEMBERS 32

/* What a rail needs to be a route. It stays after the route closes, for a batch that is out. */
struct tbv_route_rail {
	struct tbv_route route;
	struct tbv_member *first_relay;
	struct tbv_frame *incomplete; /* a frame whose rest has yet to arrive */
};

/* Another host, near or distant. It starts zeroed, and lasts as long as the mesh. */
struct tbv_member {
	struct tbv_mesh *mesh;
	struct tbv_peer *peer;
	unsigned int index;
	u64 host_id; /* from its latest HELLO or advert; the stream takes it only when it binds */
	bool cabled; /* these three are from the last update */
	bool takes_packets;
	u32 flushes;
	u64 starved_at; /* since when no route has had a rail, or 0 */

	/* Under the peer's lock. */
	u64 routed_to; /* the host ID that the handshake is with, or 0 if it has joined no stream */
	u8 mac[ETH_ALEN]; /* in that host's advert */
	struct tbv_handshake handshake; /* its rails are the routes */
	struct tbv_route_rail routes[TBV_MAX_RAILS]; /* by the rail's index */
};

/* It is large: allocate it zeroed. */
struct tbv_mesh {
	const struct tbv_host *host;
	unsigned int member_count; /* only grows */
	struct tbv_member *members[TBV_MAX_MEMBERS];
	struct tbv_map map;

	/* Only an update uses these. */
	struct tbv_graph graph;
	u64 refresh_at;
	struct tbv_advert own;
	struct tbv_route wanted[TBV_MAX_ROUTES];
	u8 advert[TBV_MAX_PACKET] __aligned(8);
};

/* The environment defines these four. The first two run in an update, and may give NULL. */
struct tbv_member *tbv_env_new_member(struct tbv_mesh *mesh, const struct tbv_vertex *host,
				      enum tbv_host_problem *problem);

/* A rail that is down, has frames in its pools, and has neither rings nor a route. */
struct tbv_rail *tbv_env_idle_rail(struct tbv_member *member);

/* The peer has frames to deliver or to send. No lock is held, but do that work later. */
void tbv_env_member_wake(struct tbv_member *member);

/* An update is due, as it is after tbv_env_stream_changed(). */
void tbv_env_mesh_changed(struct tbv_mesh *mesh);

void tbv_mesh_init(struct tbv_mesh *mesh, const struct tbv_host *host);
void tbv_mesh_add(struct tbv_mesh *mesh, struct tbv_member *member, struct tbv_peer *peer);

/* Any context. */
struct tbv_member *tbv_mesh_find(struct tbv_mesh *mesh, u64 host_id);

/*
 * Whether a host other than this member, which may be NULL, is using that address. Cloned disks
 * give two hosts one, and the first would get the second's traffic.
 */
bool tbv_mesh_address_taken(struct tbv_mesh *mesh, const struct tbv_member *member, const u8 *mac);

/* Tells the neighbours what has changed, and makes the routes match. Returns when to call again. */
u64 tbv_mesh_update(struct tbv_mesh *mesh, u64 now);

/* Ends the streams to distant hosts for good, and queues the HELLOs that tell them. */
void tbv_mesh_leave(struct tbv_mesh *mesh, u64 now);

/* Closes every route and frees every packet. The data path has stopped. */
void tbv_mesh_stop(struct tbv_mesh *mesh);

/* Takes or passes on the packets that the batch has from this neighbour. */
void tbv_mesh_receive(struct tbv_member *from, struct tbv_batch *batch, u64 now);

/* Stands in for the ring of a route: it sends the frames and gives them back at once. */
void tbv_mesh_send(struct tbv_member *member, const struct tbv_tx_batch *batch);

#endif
