/* SPDX-License-Identifier: GPL-2.0 */
/* The host under test, with a mesh and three ports. It drives the engine as driver/peer does. */
#ifndef FUZZ_MESH_NODE_H
#define FUZZ_MESH_NODE_H

#include "engine/mesh/mesh.h"
#include "engine/stream/auth.h"
#include "tests/fuzz/check.h"
#include "tests/fuzz/packet.h"

#define OWN_ID 1
#define PORTS 3
#define HOP 8
#define DEPTH 4
#define RX_FRAMES (TBV_MIN_WINDOW + TBV_BATCH_PACKETS)

/* A set of cluster keys has a bit for each. */
enum key {
	KEY_A = BIT(0),
	KEY_B = BIT(1),
	KEY_C = BIT(2)
};

/* What the test saw for itself, to hold against the engine's counters. */
struct traffic {
	u64 packets;
	u64 bytes;
};

struct member {
	struct tbv_member engine;
	u8 rails_with_frames; /* these two have a bit for each rail */
	u8 rails_with_rings;
	struct traffic sent;
	struct traffic received;
	struct tbv_peer peer;
};

/* This host's end of a cable, which has one rail. */
struct port {
	struct tbv_handshake handshake;
	struct tbv_auth auth;
	struct member *member; /* the last that it joined */
	u8 proved; /* the keys that its latest accepted HELLO was truly sealed with */
};

struct node {
	struct tbv_host host;
	struct tbv_keyring keyring;
	u8 keys;
	bool key_required;
	struct port ports[PORTS];

	bool woken;
	bool update_due;
	u64 update_at;
	bool updates_paused; /* as if the work item were slow to start */
	bool holding;
	bool no_members; /* these two allocations fail */
	bool no_rails;

	/* If set, sees each packet that the host sends. */
	void (*tap)(const struct member *to, const u8 *bytes, u32 length);
	struct tbv_mesh mesh;
};

extern struct node node;
extern u64 now;

static inline struct member *member_of(struct tbv_member *engine)
{
	return engine ? container_of(engine, struct member, engine) : NULL;
}

static inline struct member *member_at(unsigned int index)
{
	return index < node.mesh.member_count ? member_of(node.mesh.members[index]) : NULL;
}

#define for_each_member(member)                            \
	for (struct member *member = member_at(0); member; \
	     member = member_at(member->engine.index + 1))

#define for_each_port(port) for (struct port *port = node.ports; port < node.ports + PORTS; port++)

/* node.c */
void node_open(void);

/* Unloads the host, and checks that nothing is left held or uncounted. */
void node_close(void);

/* Does all the work that is due, and checks the laws. */
void node_run(void);

/* Leaves a batch unfinished in each direction, as if on another CPU; or ends them. */
void node_hold_batches(bool hold);
void node_finish_held(void);

/* members.c. NULL if the HELLO's sender cannot be a peer. */
struct member *member_choose(const struct port *port, const struct tbv_hello *hello);
struct tbv_rail *member_idle_rail(struct member *member);
bool member_pools_full(struct member *member);

/* ports.c */
void port_open(struct port *port);
void port_close(struct port *port);

/* As over a suspend, in which the cable may be moved unseen. */
void port_sleep(struct port *port);

/* Returns when to call again. */
u64 port_update(struct port *port);

/* False if the bytes are no HELLO, or fail on the key. */
bool port_hear(struct port *port, const void *bytes, size_t length);

/* As on a cable, a frame with no rail or no buffer is lost. */
void port_receive(struct port *port, const void *bytes, u32 length);

void keyring_fill(struct tbv_keyring *keyring, u8 keys, bool required);
void ports_set_keys(u8 keys, bool required);
void ports_announce(void);

/* laws.c */
void check_sent_packet(u64 neighbour, const u8 *bytes, u32 length);
void check_map(void);
void check_laws(void);

#define total(name) counter_total(offsetof(struct tbv_peer_counters, name))
u64 counter_total(size_t offset);

#endif
