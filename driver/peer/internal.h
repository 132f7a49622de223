/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the module keeps beside each of the engine's peers, rails and handshakes, and the calls
 * among this folder's files.
 *
 * Lock order: tbv_tb_mutex, a rail's receive_lock, the peer's lock. The data path runs with bottom
 * halves off, and reaches a ring pair only through RCU.
 */
#ifndef TBV_PEER_INTERNAL_H
#define TBV_PEER_INTERNAL_H

#include <linux/hrtimer.h>
#include <linux/irq_work.h>
#include <linux/smp.h>
#include <linux/uuid.h>
#include <linux/wait.h>

#include "load.h"
#include "peer.h"

/* Data frames in a transmit ring. It covers the time between two polls at any link speed. */
#define TBV_RAIL_DEPTH 96

/* A NAPI instance that works for a peer, and can be started on another CPU. */
struct tbv_poller {
	struct napi_struct napi;
	call_single_data_t remote_wake;
	struct irq_work local_wake; /* the second step of that, on PREEMPT_RT */
	struct tbv_peer_io *io;
	u64 helps_until; /* 0 unless woken for a backlog. Whoever has claimed it writes this. */
	struct tbv_batch batch; /* only its poll uses it */
};

/* The I/O of one of a peer's rails. It outlives the ring pairs that carry it. */
struct tbv_rail_io {
	struct tbv_rail *engine; /* under the peer's lock */
	struct tbv_ring_pair __rcu *rings; /* set under tbv_tb_mutex */
	struct tbv_buffers buffers; /* each has the engine's frame as its control block */
	spinlock_t receive_lock; /* keeps frames in ring order on their way to the engine */
	u32 received; /* frames; written under that lock */
	u32 rx_posted; /* buffers that the receive ring holds; written under the peer's lock */
	bool was_route; /* since it last had rings; under tbv_tb_mutex */
	unsigned int cpu; /* where its poller helps with bulk copies */
	struct tbv_poller poller;
};

/* Whether the timer or the interrupts drive a peer's rings, under its lock. Times are in ns. */
struct tbv_polling {
	u64 armed_at; /* when the timer fires, or TBV_NEVER */
	u64 poll_at; /* TBV_NEVER while interrupts drive the rings */
	u64 listen_until; /* a program polls the rings until then */
	u64 deadline; /* the engine's, for the polling thread to read with no lock */
};

enum tbv_thread_state {
	TBV_THREAD_ASLEEP,
	TBV_THREAD_WOKEN, /* and yet to get a CPU */
	TBV_THREAD_POLLING,
};

/* A neighbour's polling thread. The first group is written under the peer's lock. */
struct tbv_poll_thread {
	enum tbv_thread_state state;
	u64 data_frames; /* sent and received, less the mesh's upkeep, at the last look */
	u64 awake_until;
	u64 began_at;
	u64 rest; /* the latest that followed giving way to other work, or 0 */
	u64 rest_until;

	struct task_struct *task; /* NULL for this host itself */
	wait_queue_head_t wait;
	bool more; /* there is work that no ring shows */
	u64 polled_at ____cacheline_aligned_in_smp; /* it writes this on every turn */
	struct tbv_batch batch;
};

/* The latest send of a program that polls, and how earlier ones fared. Under the peer's lock. */
struct tbv_busy_poll {
	u64 due; /* ns: an answer after this is late */
	u32 messages; /* received before that send */
	u32 seq; /* of its first frame */
	u32 sends;
	int score;
	bool polled;
};

/* The I/O of one peer. */
struct tbv_peer_io {
	spinlock_t lock; /* the peer's lock: covers peer, and this group */
	struct tbv_polling polling;
	struct tbv_load load;
	struct tbv_busy_poll busy_poll;
	u32 unbroken[TBV_DIRECTIONS]; /* whole batches copied since the work last ran out */
	struct list_head backlog; /* whole datagrams on their way up */
	unsigned int backlog_batches; /* that added to it */
	bool stopped; /* for unload */

	struct hrtimer timer;
	struct irq_work deferred_doorbell;
	struct tbv_poller poller; /* runs for the timer, and serves every rail */
	struct tbv_poller backlog_poller; /* several CPUs deliver, so one passes on, in order */
	struct tbv_poll_thread thread;
	unsigned int rail_count; /* those with buffers; only grows */
	struct tbv_rail_io rails[TBV_MAX_RAILS];

	/* Under tbv_tb_mutex. */
	unsigned int index;
	uuid_t routers[TBV_MAX_RAILS]; /* where this host has been seen, the latest first */
	u64 reported_bind; /* our incarnation of the stream that the log shows as up, or 0 */

	struct tbv_member member; /* unused for this host itself */
	struct tbv_peer peer;
};

/* Something to try again, ever more slowly. Times are in ns. */
struct tbv_retry {
	u64 at;
	u64 delay;
};

/*
 * This end of a cable whose far host has offered the service. It lasts until the cable is pulled
 * or another driver takes over there. It outlasts a withdrawal of the offer, because restarting
 * rings and paths has hung controllers.
 *
 * tbv_tb_mutex covers it. Only the manager frees one, or drops the mutex while it uses one.
 */
struct tbv_cable {
	struct list_head node; /* in tbv_cables */
	struct tbv_tb_cable tb;
	struct tbv_handshake handshake; /* also needs its peer's lock, once it has joined one */
	struct tbv_auth auth;
	char refused_name[TBV_NAME_SIZE]; /* in the last HELLO that auth refused */
	bool has_module; /* the far host seems to have this module loaded */
	u32 heard_generation; /* of the far host's properties, at its last HELLO */

	struct tbv_ring_pair pairs[TBV_CABLE_RAILS]; /* the first tb.pairs are on offer */
	unsigned int agreed; /* with the far end */
	int error; /* of the last attempt to allocate or start a pair */
	struct tbv_retry start;
	struct tbv_retry recovery; /* these three are recovery.c's */
	bool recovery_missed;
	bool recovery_asked;

	enum tbv_cable_problem logged_problem;
	int logged_refusal;
	unsigned int logged_shortage;
};

enum tbv_far_driver {
	TBV_FAR_NONE,
	TBV_FAR_OURS,
	TBV_FAR_OTHER, /* hellas-ai/thunderbolt-ibverbs has our key and ID, and another protocol */
};

static inline struct tbv_peer_io *tbv_io_of(struct tbv_peer *peer)
{
	return container_of(peer, struct tbv_peer_io, peer);
}

static inline struct tbv_peer *tbv_cable_peer(const struct tbv_cable *cable)
{
	return cable->handshake.stream ? tbv_stream_peer(cable->handshake.stream) : NULL;
}

static inline enum tbv_cable_problem tbv_cable_problem(const struct tbv_cable *cable)
{
	return cable->auth.problem ?: cable->handshake.problem;
}

static inline struct tbv_rail_io *tbv_rails_end(struct tbv_peer_io *io)
{
	/* Pairs with the release in tbv_table_idle_rail(). */
	return io->rails + smp_load_acquire(&io->rail_count);
}

#define tbv_for_each_rail_io(rail, io) for (rail = (io)->rails; rail < tbv_rails_end(io); rail++)

extern struct list_head tbv_cables; /* under tbv_tb_mutex */

#define tbv_for_each_cable(cable) list_for_each_entry(cable, &tbv_cables, node)

/* manager.c. The settings change under tbv_tb_mutex. */
extern struct tbv_settings tbv_settings;
extern bool tbv_busy_poll_enabled; /* these two are for the data path */
extern int tbv_poll_thread_setting; /* 0 if another setting forbids the thread */
extern const struct tbv_peer_ops *tbv_peer_ops;

/* Any context. */
void tbv_manager_wake(void);

/* Tells every far end of this host's settings, and stops or resumes the rails to match. */
void tbv_manager_announce(void);

/* These two are in struct tbv_tb_client. */
void tbv_manager_set_power(enum tbv_power power);
void tbv_manager_budget_changed(bool wait);

/* mesh.c. tbv_tb_mutex serialises all calls on it but the data path's. */
extern struct tbv_mesh tbv_mesh;

/* key.c, under tbv_tb_mutex. */
extern struct tbv_keyring tbv_keyring;

/* table.c. The last three need tbv_tb_mutex, and may give an error pointer. */
int tbv_table_init(void);
void tbv_table_stop(void);

/* The peer that a HELLO belongs to. -ENOSPC: no room. -EADDRINUSE: another has its address. */
struct tbv_peer_io *tbv_table_choose(struct tbv_peer *present, const struct tbv_hello *hello,
				     const uuid_t *router);

/* An entry for a host that has none. */
struct tbv_peer_io *tbv_table_new_peer(void);

/* A rail that has buffers, and neither rings nor a route. */
struct tbv_rail_io *tbv_table_idle_rail(struct tbv_peer_io *io);

/* cable.c. These need tbv_tb_mutex. */
struct tbv_cable *tbv_cable_find(const struct tb_xdomain *xd);

/* Gives up the rings and the peer at once, and marks the cable gone. The manager frees it. */
void tbv_cable_release(struct tbv_cable *cable);

/* Takes the peer's lock, if the cable has a peer. */
void tbv_cable_lock(struct tbv_cable *cable);
void tbv_cable_unlock(struct tbv_cable *cable);
DEFINE_GUARD(tbv_cable, struct tbv_cable *, tbv_cable_lock(_T), tbv_cable_unlock(_T))

/* Acts on the HELLOs that have arrived. One from a new host may stop rails, and drop the mutex. */
void tbv_cables_receive_hellos(bool known_hosts_only);

/* Sends the HELLOs that are due, and returns when the next is. */
u64 tbv_cable_send_hellos(struct tbv_cable *cable);

/* Who offers the service at the far end. The cable may be NULL. */
enum tbv_far_driver tbv_cable_far_driver(struct tb_xdomain *xd, const struct tbv_cable *cable);

/*
 * Stops a cable whose far host no longer proves a key that it must. It may drop the mutex. Returns
 * when to call again.
 */
u64 tbv_cable_check_key(struct tbv_cable *cable);

/* Releases a cable whose far host has changed to the other driver. It may drop the mutex. */
void tbv_cable_check_driver(struct tbv_cable *cable);

/* rails.c. These need tbv_tb_mutex. Only the manager calls the first two, which may drop it. */

/* Makes the rings match the budget and the handshake's plan. Returns when to call again. */
u64 tbv_rails_update(struct tbv_cable *cable);

/* Tells the far end, disables the paths and stops the rings, which stay on offer. */
void tbv_rails_stop(struct tbv_cable *cable);

/* Frees the rings. The paths are disabled already, or went with the cable. */
void tbv_rails_release(struct tbv_cable *cable);

/* Whether one of the cable's rings, from the first given, holds more than that many frames. */
bool tbv_rails_hold_frames(struct tbv_cable *cable, unsigned int first, unsigned int frames);

/* Doubles the delay, from first_delay up to a limit, and starts it. */
void tbv_retry_later(struct tbv_retry *retry, u64 first_delay);

/* recovery.c. Returns when to call again. It may call tbv_rails_stop(). */
u64 tbv_recovery_update(struct tbv_cable *cable);

/* Whether the peer has not answered for longer than a keepalive takes. Under its lock. */
static inline bool tbv_peer_silent(const struct tbv_peer *peer, u64 now)
{
	return now > peer->stream.sender.answered_at + 3 * NSEC_PER_SEC / 2;
}

/* status.c. The total of the cables that have a rail to the peer. Needs tbv_tb_mutex. */
u32 tbv_status_peer_speed(const struct tbv_peer *peer);

/* The name in the far host's properties: printable, with no spaces, and terminated. */
void tbv_status_far_name(struct tb_xdomain *xd, char name[TBV_NAME_SIZE]);

/* rail_io.c. These three sleep, and need tbv_tb_mutex. */
int tbv_rail_io_init(struct tbv_peer_io *io, unsigned int index);
int tbv_rail_io_alloc_rings(struct tbv_ring_pair *pair, struct tbv_tb_cable *cable, bool e2e);
int tbv_rail_io_start(struct tbv_rail_io *rail, struct tbv_ring_pair *pair, u16 in_hop);

/* The rail that a started pair carries. */
static inline struct tbv_rail_io *tbv_rail_io_of(const struct tbv_ring_pair *pair)
{
	return container_of(pair->buffers, struct tbv_rail_io, buffers);
}

/* What to do with a receive ring whose interrupt is armed, and has not fired. */
enum tbv_reap {
	TBV_REAP_MASKED, /* leave it to the interrupt */
	TBV_REAP_OVERDUE, /* reap it, and count its frames as rescued from a lost interrupt */
	TBV_REAP_ALWAYS,
};

/* The data path: bottom halves are off, and the peer's lock is free. True: a frame was found. */
bool tbv_rail_io_receive(struct tbv_rail_io *rail, enum tbv_reap reap);
bool tbv_rail_io_reap_sent(struct tbv_rail_io *rail);
bool tbv_rail_io_unmask(struct tbv_rail_io *rail, enum tbv_direction direction);
void tbv_rail_io_refill(struct tbv_rail_io *rail);
void tbv_rail_io_post(struct tbv_peer_io *io, struct tbv_tx_batch *batch);

/* poll.c */
int tbv_poll_init(void);
void tbv_poll_exit(void);
void tbv_poll_add_peer(struct tbv_peer_io *io);
void tbv_poll_add_rail(struct tbv_peer_io *io, struct tbv_rail_io *rail);

/* With bottom halves off, or in an interrupt. */
void tbv_poller_schedule(struct tbv_poller *poller);

/* Waits for the peer's pollers, which never run again. */
void tbv_poll_stop(struct tbv_peer_io *io);

/* A grace period must pass before the peer is freed. */
void tbv_poll_remove_peer(struct tbv_peer_io *io);

/*
 * Does all that follows from the frames that were reaped at that time, with bottom halves off. If
 * the deadline has passed, every ring must have been reaped. True if there is more to do.
 */
bool tbv_poll_work(struct tbv_peer_io *io, struct tbv_batch *batch, u64 reaped_at, bool deadline);

/* Under the peer's lock, for a whole batch. It wakes a helper if the CPUs at work fall behind. */
void tbv_poll_count_batch(struct tbv_peer_io *io, enum tbv_direction direction, u64 now);

/* poll_thread.c. The first two sleep. */
int tbv_poll_thread_start(struct tbv_peer_io *io);
void tbv_poll_thread_stop(struct tbv_peer_io *io);
bool tbv_poll_thread_enabled(const struct tbv_peer_io *io);

static inline bool tbv_poll_thread_polling(const struct tbv_peer_io *io)
{
	return READ_ONCE(io->thread.state) == TBV_THREAD_POLLING;
}

/* The rest need the peer's lock. If data has moved, this keeps it awake. True: wake it. */
bool tbv_poll_thread_note_data(struct tbv_peer_io *io, u64 now);
void tbv_poll_thread_wake(struct tbv_peer_io *io);

/* If it has not polled again by then, it has lost its CPU. */
u64 tbv_poll_thread_overdue_at(const struct tbv_peer_io *io);

/* Takes the rings from the thread, if it has them. The timer's poller must run afterwards. */
void tbv_poll_thread_relieve(struct tbv_peer_io *io, u64 now);

/* transmit.c. All but the first two run with bottom halves off. */
int tbv_transmit_init(void);
void tbv_transmit_exit(void);

/* Sends a bounded number of frames, dropping the lock meanwhile. True if more may be ready. */
bool tbv_transmit(struct tbv_peer_io *io, struct tbv_batch *batch, u64 *now) __must_hold(&io->lock);

/* Reaps the transmit rings. If that makes no room, it may unmask them. True if it made room. */
bool tbv_transmit_find_room(struct tbv_peer_io *io, bool unmask);

/* timer.c. All but the first need the peer's lock. */
void tbv_timer_init(struct tbv_peer_io *io);

/* Follows any work. It starts polling if the peer has become busy. */
void tbv_timer_update(struct tbv_peer_io *io, u64 now);

/* Arms it on this CPU, so that it does not interrupt the program that last sent. */
void tbv_timer_move_here(struct tbv_peer_io *io);

/* The timer's poller has reaped the rings. It stops polling if the peer has calmed. */
void tbv_timer_polled(struct tbv_peer_io *io, u64 now);

/* A program polls the rings until then, or has stopped if that is 0. A doorbell must follow. */
void tbv_timer_listen(struct tbv_peer_io *io, u64 until, u64 now);

/* While this holds, interrupts are left masked. */
static inline bool tbv_timer_polling(const struct tbv_peer_io *io)
{
	return io->polling.poll_at != TBV_NEVER || tbv_poll_thread_polling(io);
}

#endif
