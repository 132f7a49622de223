/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A Mac and its rails, and the calls among this folder's files.
 *
 * Lock order: tbv_tb_mutex, a QP's send lock, its rail's lock.
 */
#ifndef TBV_APPLE_INTERNAL_H
#define TBV_APPLE_INTERNAL_H

#include "apple.h"
#include "driver/verbs/device.h"

/* The ring pairs with interrupts, less the one for IP. */
#define TBV_APPLE_MAX_RAILS 6

/* The I/O of a rail to a Mac. The rail stays up when its QP closes, for the next one. */
struct tbv_apple_rail_io {
	spinlock_t lock; /* covers the engine and its QP */
	struct tbv_apple_rail engine;
	struct tbv_apple_host *host;

	/* Under tbv_tb_mutex. */
	bool taken; /* by a QP */
	bool restart; /* its ring holds frames of a connection that has ended */
	bool pending; /* a QP waits for the manager */
	int error; /* what the manager answered */
	u16 wanted_hop; /* the out hop of its QP's connection, or 0 */
	bool polling; /* the work item is enabled */
	struct tbv_ring_pair rings; /* it has an out hop only while it is started */
	struct tbv_buffers buffers; /* allocated with the rings */

	/* The work item's, which alone reaps or fills the running rings. */
	struct work_struct work;
	struct hrtimer timer;
	unsigned long timer_fired;
	struct tbv_buffer *held; /* reaped, and not yet taken by the engine */
	unsigned int next_tx;
	u64 poll_interval; /* ns */
};

/* A Mac at the far end of one cable. It lasts from its service's probe until its device is gone. */
struct tbv_apple_host {
	struct list_head node; /* these three are under tbv_tb_mutex */
	struct tbv_tb_cable tb; /* but tb.gone is also read without it */
	int error;

	/* These never change. */
	struct tb_service *service; /* good only while the host is on that list */
	bool refused; /* Apple's protocol cannot prove a key, so it gets no device */
	struct tbv_tb_offer *offer; /* the service that it wants to see */
	u64 found_at_us;
	u32 speed_mbps;
	u16 vendor; /* of this host's controller */
	unsigned int rail_count;

	/* The two work items run in order, and add and remove the adapter. */
	struct work_struct arrival;
	struct work_struct departure;
	struct tbv_adapter adapter;
	bool has_adapter;

	struct work_struct manager; /* starts and stops the rails */
	wait_queue_head_t answered; /* QPs wait here for it */
	struct tbv_apple_rail_io rails[TBV_APPLE_MAX_RAILS];
};

/* Those that are not gone, under tbv_tb_mutex. */
extern struct list_head tbv_apple_hosts;

extern const struct tbv_adapter_type tbv_apple_adapter_type;
extern const struct tbv_ring_ops tbv_apple_ring_ops;

#define tbv_for_each_apple_rail(rail, host) \
	for (rail = (host)->rails; rail < (host)->rails + (host)->rail_count; rail++)

static inline struct tbv_apple_host *tbv_apple_host_of(struct tbv_adapter *adapter)
{
	return container_of(adapter, struct tbv_apple_host, adapter);
}

static inline u16 tbv_apple_in_hop(const struct tbv_apple_rail_io *rail)
{
	return TBV_APPLE_FIRST_HOP + (rail - rail->host->rails);
}

/* rails.c */
void tbv_apple_rails_init(struct tbv_apple_host *host);

/* For a QP, with tbv_tb_mutex free. The first gives the lowest free rail or an error pointer. */
struct tbv_apple_rail_io *tbv_apple_rail_take(struct tbv_apple_host *host);
int tbv_apple_rail_connect(struct tbv_apple_rail_io *rail, u16 out_hop);
void tbv_apple_rail_disconnect(struct tbv_apple_rail_io *rail);
void tbv_apple_rail_put(struct tbv_apple_rail_io *rail);

/* Has the rails follow the IP login. Any context. */
void tbv_apple_rails_wake(struct tbv_apple_host *host);

/* Stops every rail, and starts none, unless the host is awake. With tbv_tb_mutex free. */
void tbv_apple_rails_set_power(enum tbv_power power);

/* Frees the rings of a Mac that is gone. If the cable is still in, it drops tbv_tb_mutex. */
void tbv_apple_rails_release(struct tbv_apple_host *host);

/* credits.c. Whether sends wait for the Mac's credits. Receive rings always grant them. */
bool tbv_credits_on_tx(const struct tbv_apple_host *host);
void tbv_credits_log_choice(const struct tbv_apple_host *host);

/* Warns if the controller has more receive rings with flow control than it may bear. */
void tbv_credits_check_rx(const struct tbv_apple_host *host);

/* poll.c */
void tbv_apple_poll_init(struct tbv_apple_rail_io *rail);

/* The rings have just started. */
void tbv_apple_poll_start(struct tbv_apple_rail_io *rail);

/* Waits briefly for the transmit ring to empty. False if it has not. */
bool tbv_apple_poll_drain(struct tbv_apple_rail_io *rail);

/* There may be something to send. With the rail's lock free; a stopped rail ignores it. */
void tbv_apple_doorbell(struct tbv_apple_rail_io *rail);

#endif
