/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The native peers: their cables, and the CPUs, locks and timers that run the engine for them. This
 * is what the layers above ask of them.
 *
 * A peer stays allocated until unload, so a pointer to one is always good. docs/architecture.md
 * gives the order of the locks.
 */
#ifndef TBV_PEER_H
#define TBV_PEER_H

#include <linux/netdevice.h>

#include "driver/tb/tb.h"
#include "engine/mesh/mesh.h"
#include "engine/stream/auth.h"

#define TBV_MAX_PEERS TBV_MAX_MEMBERS /* beside this host itself */

/* The module's parameters. */
struct tbv_settings {
	int rx_supp_poll;
	int poll_thread;
	int rails;
	int peer_timeout_ms;
	int uc_rnr_budget_ms;
	bool e2e;
	bool busy_poll;
	bool relay;
};

/* A cable with a host at its far end. */
struct tbv_cable_status {
	char id[32]; /* its name on the Thunderbolt bus */
	char remote_name[TBV_NAME_SIZE]; /* printable, with no spaces, and terminated */
	struct tbv_peer *peer; /* NULL before the far host's first HELLO */
	bool advertised; /* the far host offers this module's service */
	bool other_driver; /* it offers another driver's service under the same key */
	bool remote_port_down; /* the far host says that its netdev is down */
	bool remote_relays;
	u64 hellos_refused;
	u32 speed_mbps; /* of all lanes together */
	u8 lanes;
	u16 vendor; /* the local controller's PCI vendor, or 0 */
	u8 ring_pairs; /* that the controller can use for data */
	u8 rings_taken; /* pairs that other drivers hold */
	bool ring_left_for_net; /* thunderbolt-net is loaded, and that costs a rail */
	u8 rails_offered;
	u8 rails_agreed;
	u8 rails_running; /* with rings started and paths enabled at this end */
	bool e2e;
	int error; /* why a rail is not running, as a negative errno, or 0 */
	enum tbv_cable_problem problem;
	u16 remote_min_version; /* 0 before the first HELLO */
	u16 remote_max_version;
};

/* This layer's calls to the one above. */
struct tbv_peer_ops {
	/* Consumes a list of whole datagrams. In that NAPI's poll, with no lock held. */
	void (*receive)(struct tbv_peer *peer, struct napi_struct *napi,
			struct list_head *datagrams);
	/* A new stream to another host has come up. Under tbv_tb_mutex. */
	void (*peer_up)(struct tbv_peer *peer);
	/* tbv_peers_speed_mbps() has changed. May sleep. */
	void (*speed_changed)(u32 mbps);
};

extern const struct tbv_tb_client tbv_peer_client;

/* It changes under tbv_tb_mutex. The data path reads its settings with no lock. */
extern struct tbv_host tbv_this_host;

/* Load: init, tbv_tb_init(), start. Unload: leave, tbv_tb_exit(), stop, tbv_net_exit(), exit. */
int tbv_peers_init(const struct tbv_peer_ops *ops, const u8 *mac);
int tbv_peers_start(void);
void tbv_peers_leave(void);
void tbv_peers_stop(void);
void tbv_peers_exit(void);

/* These three may sleep, and may be called at any time, before tbv_peers_init() too. */
void tbv_peers_configure(const struct tbv_settings *settings);
void tbv_peers_set_address(const u8 *mac);
void tbv_peers_set_port_down(bool down);

/* Replaces the cluster's keys, each of TBV_KEY_SIZE bytes. The same holds for this and the next. */
void tbv_peers_set_keys(const u8 *const *keys, unsigned int count, bool required);
unsigned int tbv_peers_key_count(void);

/* Any context. It changes under tbv_tb_mutex. */
bool tbv_peers_key_required(void);

/* The peer's lock. Take it with interrupts off, because kernel users post with them off. */
static inline spinlock_t *tbv_peer_lock(struct tbv_peer *peer)
{
	return peer->stream.lock;
}

/* Sends what the peer has ready and re-arms its timer. Any context, no peer's lock held. */
void tbv_peer_doorbell(struct tbv_peer *peer);

/*
 * For the send of a program that polls for its completions. The first needs the peer's lock. If it
 * is true, call the second after the doorbell, with no lock held: it spins for a few round trips.
 */
bool tbv_peer_expect_answer(struct tbv_peer *peer);
void tbv_peer_await_answer(struct tbv_peer *peer);

/* The peer that is up at this address, this host included, or NULL. Any context. */
struct tbv_peer *tbv_peer_find(const u8 *mac);

/* Walks every peer, whatever its state, loopback included. Start with NULL. Any context. */
struct tbv_peer *tbv_peer_next(struct tbv_peer *previous);

#define tbv_for_each_peer(peer) for (peer = tbv_peer_next(NULL); peer; peer = tbv_peer_next(peer))

/* From 0, which is this host, to TBV_MAX_PEERS. */
unsigned int tbv_peer_index(struct tbv_peer *peer);

/* The route that a rail stands for, or NULL if it is no route. Under the peer's lock. */
const struct tbv_route *tbv_peer_route(struct tbv_peer *peer, unsigned int rail);

/* Whether a cable to the peer worked at the manager's last pass. Under its lock. */
bool tbv_peer_cabled(struct tbv_peer *peer);

/* As tbv_map_read(), for this host's map. */
bool tbv_peers_read_map(unsigned int entry, struct tbv_map_entry *copy);

/* The total speed of the cables to the fastest peer, or 0 while no peer is reachable. */
u32 tbv_peers_speed_mbps(void);

/* Visits every cable, with no lock held, until a visit gives other than 0. May sleep. */
int tbv_cables_visit(int (*visit)(const struct tbv_cable_status *status, void *data), void *data);

#endif
