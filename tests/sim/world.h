/* SPDX-License-Identifier: GPL-2.0 */
/* Hosts, cables and rings, and the driver that runs the engine on them. */
#ifndef SIM_WORLD_H
#define SIM_WORLD_H

#include "engine/mesh/mesh.h"
#include "engine/stream/auth.h"
#include "engine/rdma/env.h"
#include "run.h"

#define MAX_HOSTS (TBV_MAX_HOSTS + 1)
#define MAX_PEERS (MAX_HOSTS * MAX_HOSTS)
#define MAX_CABLES 64
#define MAX_CONTEXTS 4
#define RING_SLOTS 2048
#define HOST_QPS 1024

/* How the hardware and the hosts behave when nothing is wrong. */
struct physics {
	u32 rail_mbit;
	u32 cable_mbit;
	u32 flight; /* ns from one ring to the other */
	u32 skew; /* at most this much more, for each rail */
	u32 interrupt; /* ns from a ring's event to its context */
	u32 throttle; /* ns between a ring's interrupts, at least */
	u32 copy_mbit; /* how fast one context copies; 0 is at once */
	u32 copy; /* ns that a batch's copies take beyond that, at most */
	u32 slow_copy; /* one batch in this many takes far longer */
	u32 late_reap; /* one wake in this many sends before it reaps a transmit ring */
	u32 clock_lag; /* ns by which a context's time may be behind */
	u32 contexts; /* for each peer */
	u32 depth; /* of a transmit ring */
};

/* Each is one in so many; 0 is never. */
struct weather {
	u32 drop;
	u32 drop_sack; /* and probes */
	u32 corrupt;
	u32 overrun;
	u32 lose_interrupt;
	u32 drop_hello;
	u32 repeat_hello;
	u32 fail_allocation;
};

struct host {
	struct tbv_host engine;
	unsigned int index;
	u64 paused_until;
	u32 generation; /* of QP numbers */
	struct tbv_qp **qps; /* HOST_QPS of them */
	struct tbv_mesh *mesh; /* NULL in a world that does not relay */
	struct timer update; /* of the mesh */
	struct tbv_keyring keyring;
	u8 unexpected_order; /* of its UC QPs */
	u16 version; /* if set, the only wire version that its HELLOs offer */
};

struct frame_queue {
	struct tbv_frame **frames;
	u32 posted; /* reaped <= done <= posted */
	u32 done;
	u32 reaped;
};

/* A ring pair, and the wire that leaves it. */
struct ring {
	struct port *port; /* NULL for loopback */
	struct peer *peer;
	struct ring *far;
	struct tbv_rail *rail; /* while it runs */
	u16 out_hop;
	u16 in_hop;
	bool e2e;
	bool stuck; /* it sends nothing and completes nothing */
	bool dead; /* what it sends is lost */
	u32 burst; /* frames still to lose */
	u32 flight;
	u64 held_until; /* frames on the wire arrive no sooner */
	u64 interrupted_at;
	struct frame_queue tx;
	struct frame_queue rx;
	struct list_head wire;
	struct timer transmit;
	struct timer arrive;
	struct timer interrupt;
};

/* One end of a cable. */
struct port {
	struct tbv_handshake engine;
	struct tbv_auth auth; /* in a world with keys */
	u64 retry_at; /* to start a rail for which there was no room */
	struct host *host;
	struct peer *peer;
	struct port *far;
	u8 router[TBV_ROUTER_ID_SIZE];
	bool plugged;
	bool abandoned; /* pulled or silent for good */
	u32 unplugs;
	u32 ring_count;
	u64 busy_until;
	struct tbv_wire_hello said; /* its latest */
	struct ring rings[TBV_CABLE_RAILS];
	struct timer work;
};

enum context_step {
	CONTEXT_IDLE,
	CONTEXT_DELIVERING,
	CONTEXT_FILLING,
};

struct context {
	struct peer *peer;
	enum context_step step;
	bool ticks; /* the deadline woke it */
	u64 began;
	struct timer resume;
	struct tbv_batch batch;
};

/* What the hardware saw, to hold against the engine's counters. */
struct tally {
	u64 posted;
	u64 posted_bytes;
	u64 cancelled;
	u64 lost; /* on the way out */
	u64 lost_data; /* of those */
	u64 no_buffer; /* of those */
	u64 unreaped; /* landed in a ring that then stopped */
	u64 reaped;
	u64 corrupted; /* of those */
	u64 overrun;
	u64 interrupts_lost;
	u64 hellos;
	u64 ticks;
	u64 work_errors;
};

/* A peer as one host sees it: the engine's peer, and the driver and rings under it. */
struct peer {
	struct host *host; /* that sees it */
	struct peer *far; /* the other host's view of this one; itself for loopback */
	struct tbv_peer *engine;
	struct tbv_member *member; /* in its host's mesh, or NULL */
	enum tbv_stream_state seen_state;
	bool stream_may_end; /* a fault explains it */
	u32 streams_ended;
	bool ring_bound; /* transmit interrupts are on */
	u32 wanted; /* rails to reap, and the bits of enum wake */
	struct ring *rings[TBV_MAX_RAILS]; /* by rail */
	const struct port *last_ports[TBV_MAX_RAILS];
	bool rail_moved; /* from one cable to another */
	struct port *ports[2];
	unsigned int port_count;
	u32 tx_frames[TBV_MAX_RAILS]; /* given to each rail's pools */
	u32 rx_frames[TBV_MAX_RAILS];
	struct buffer *rx_buffers[TBV_MAX_RAILS];
	struct context contexts[MAX_CONTEXTS];
	struct timer deadline;
	struct timer wake;
	struct tally tally;
	struct tbv_peer_counters past; /* of the host's earlier lives */
	u32 datagrams_sent[TBV_DATAGRAM_KINDS];
	u32 datagrams_received[TBV_DATAGRAM_KINDS];
	u32 last_datagram[TBV_DATAGRAM_KINDS];
};

enum wake {
	WAKE_DOORBELL = BIT(TBV_MAX_RAILS),
	WAKE_DEADLINE = BIT(TBV_MAX_RAILS + 1),
	WAKE_PACKETS = BIT(TBV_MAX_RAILS + 2),
};

struct world {
	struct physics physics;
	struct weather weather;
	struct host hosts[MAX_HOSTS];
	struct peer *peers[MAX_PEERS];
	struct port *cables[MAX_CABLES];
	unsigned int host_count;
	unsigned int peer_count;
	unsigned int cable_count;
	bool keyed; /* HELLOs pass through the hosts' keys */
	bool forged; /* a scenario has forged an advert */
	bool disturbed; /* by more than the weather */
	bool lossy; /* a frame has been lost or damaged */
	u64 frames; /* sent on any wire */
	u64 callbacks; /* for requests, receives and events */
	u64 progress_at; /* when a program last got somewhere */
	struct list_head spare_packets;
	long live_datagrams;
	long live_packets;
	long region_holds;
	u32 region_count;
	u32 revocable; /* one region in this many is */
	u32 request_count;
	u64 frame_alarm; /* on_frame_alarm runs once this many have been sent */
	struct timer on_frame_alarm;
	/* Sees each frame that is sent. True loses it. */
	bool (*tap)(struct ring *ring, u8 *bytes, u32 length);
	/* Sees each HELLO that is sent on a cable, and may replace it. */
	void (*hello_tap)(struct port *port, struct tbv_wire_keyed_hello *message);
};

extern struct world world;

#define for_each_peer(each) for (struct peer **at_ = world.peers, *each; ((each) = *at_); at_++)

/* The sum over all of the host's lives. */
#define counter(peer, name) ((peer)->past.name + (peer)->engine->counters.name)

/* host.c */
void world_begin(void);
struct host *host_add(void);
struct peer *host_peer(struct host *host, struct host *other);
struct peer *peer_of(const struct tbv_peer *engine);
void host_unload(struct host *host);
void host_load(struct host *host);
bool peer_up(const struct peer *peer);
bool world_up(void);
bool rails_up(void);

/* The first rail that has neither a ring nor a route, or NULL. */
struct tbv_rail *peer_idle_rail(struct peer *peer);

/* True, with the timer put off, if the host is paused. */
bool host_asleep(const struct host *host, struct timer *timer);

/* port.c */
struct port *cable_add(struct host *a, struct host *b, u32 a_rings, u32 b_rings);
void cable_plug(struct port *port);
void cable_unplug(struct port *port);
void port_open(struct port *port);
void port_send_hello(struct port *port, const struct tbv_wire_hello *wire, u64 delay);
void port_close(struct port *port);

/* Tells the far end of each of the host's cables that a setting has changed. */
void ports_announce(struct host *host);

/* mesh.c. Every host gets a mesh, before any has a peer. */
void world_relay(void);
void mesh_load(struct host *host);
void mesh_unload(struct host *host);
void mesh_update_soon(struct host *host);
void meshes_describe(void);
void host_set_relays(struct host *host, bool relays);

/* keys.c. Each key is one byte, repeated. */
void host_set_keys(struct host *host, const char *keys, bool required);

/* ring.c */
void rail_ready_for_route(struct peer *peer, struct tbv_rail *rail);
void ring_init(struct ring *ring, struct peer *peer, struct ring *far);
void ring_start(struct ring *ring, struct tbv_rail *rail);
void ring_stop(struct ring *ring);
void ring_cut_wire(struct ring *ring);
void ring_post(struct ring *ring, struct tbv_frame *frame);
void ring_resume(struct ring *ring);
void ring_refill(struct ring *ring);
void ring_reap_sent(struct ring *ring);
void ring_reap_received(struct ring *ring, bool by_timer, u64 time);
void ring_interrupt(struct ring *ring);

/* context.c */
void peer_init_contexts(struct peer *peer);
void peer_wake(struct peer *peer, u32 reasons);
void peer_wake_soon(struct peer *peer);
void peer_finish_contexts(struct peer *peer);
bool peer_idle(const struct peer *peer);

/* datagram.c */
void datagram_send(struct peer *peer, enum tbv_datagram_kind kind, u32 length);
void datagram_receive(struct peer *peer, struct tbv_datagram *datagram);

/* pattern.c: an endless run of bytes, so that no message needs storage. */
void pattern_copy(u64 position, void *to, u32 length);
bool pattern_matches(u64 position, const void *bytes, u32 length);

/* laws.c */
void check_step(const struct peer *peer);
void check_pools(const struct peer *peer);
void world_settle(void);
void world_end(void);

/* report.c: with --bytes, the trace shows each HELLO and frame as it is sent. */
extern bool trace_shows_bytes;
void trace_bytes(const char *event, const struct peer *peer, const void *bytes, u32 length);

#endif
