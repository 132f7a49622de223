/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The layer that owns all we take from the core: the service driver, the control channel, ring
 * pairs with their paths and buffers, and the budget of rings. It knows nothing of peers or of what
 * frames hold. Its two clients are driver/peer and driver/apple.
 *
 * tbv_tb_mutex covers every cable and ring pair, here and in the clients. Calls need it unless they
 * say otherwise. The data path never takes it.
 *
 * The core removes a cable with its domain's lock held, and we then take the mutex. A change of
 * paths takes that same domain lock. So a call that changes paths drops the mutex meanwhile, and
 * the cable may be gone when it returns.
 */
#ifndef TBV_TB_H
#define TBV_TB_H

#include <linux/dma-mapping.h>
#include <linux/mutex.h>
#include <linux/thunderbolt.h>

#define TBV_SERVICE_KEY "tbverbs"
#define TBV_SERVICE_ID 1

#define TBV_APPLE_PROTOCOL_ID 0xfa57
#define TBV_APPLE_PROTOCOL_VERSION 1
#define TBV_APPLE_PROTOCOL_REVISION 0

#define TBV_BUFFER_SIZE 4096
#define TBV_CONTROL_SIZE 216 /* bytes of a control message that are kept */

extern struct mutex tbv_tb_mutex;

enum tbv_power {
	TBV_AWAKE,
	TBV_SUSPENDING,
	TBV_SHUTTING_DOWN,
};

/* A client's hold on one cable. The client embeds it. */
struct tbv_tb_cable {
	struct list_head node;
	const struct tbv_tb_client *client;
	struct tb_xdomain *xd; /* holds a reference */
	unsigned int pairs; /* the ring pairs that it has allocated */
	bool gone; /* the client has given the cable up, and starts no more rings on it */
	bool removed; /* the core has removed the far host or the controller */
};

/* This layer's calls to a client. */
struct tbv_tb_client {
	u32 protocol_id; /* of the service that it binds to */
	bool needs_a_pair; /* each of its cables is promised one ring pair */

	/* These three run under tbv_tb_mutex, and must not change paths. */
	int (*probe)(struct tb_service *service);
	void (*remove)(struct tb_service *service);
	/* Free any rings that the cable still has, since the controller may be leaving. */
	void (*cable_removed)(struct tbv_tb_cable *cable);

	/* The core restarts no rings after a sleep, and stops none before a reboot. */
	void (*set_power)(enum tbv_power power);
	/* Optional. Other drivers' needs may have changed. With wait, free any surplus first. */
	void (*budget_changed)(bool wait);
};

#define tbv_tb_log(level, cable, format, ...) \
	dev_##level(&(cable)->xd->dev, KBUILD_MODNAME ": " format, ##__VA_ARGS__)

/* bus.c. These two run without the mutex. The list of clients ends with NULL. */
int tbv_tb_init(const struct tbv_tb_client *const *clients);
void tbv_tb_exit(void);

extern struct list_head tbv_tb_cables; /* those of every client */

void tbv_tb_cable_add(struct tbv_tb_cable *cable, struct tb_xdomain *xd,
		      const struct tbv_tb_client *client);
void tbv_tb_cable_del(struct tbv_tb_cable *cable);

/* A hint that needs no lock. The core marks a pulled cable well before it tells any driver. */
static inline bool tbv_tb_plugged(const struct tbv_tb_cable *cable)
{
	return !READ_ONCE(cable->removed) && !READ_ONCE(cable->xd->is_unplugged);
}

/* Whether the cable is still in. If so, it and its controller stay until the mutex is dropped. */
bool tbv_tb_present(struct tb_xdomain *xd);

/* Visits every cable with a host on it, until a visit gives other than 0. Needs no lock. */
int tbv_tb_visit_xdomains(int (*visit)(struct tb_xdomain *xd, void *data), void *data);

/* The lanes that send, and their total speed. These need no lock. */
u8 tbv_tb_lanes(const struct tb_xdomain *xd);
u32 tbv_tb_speed_mbps(const struct tb_xdomain *xd);

/* A service to offer to every far host. The two calls on it need no mutex, but must not race. */
struct tbv_tb_offer {
	const char *key;
	const uuid_t *uuid;
	u32 protocol_id;
	u32 protocol_revision; /* the version is 1 */
	const char *extra_key; /* of one more property, whose value is 1; or NULL */
	unsigned int words; /* the size to pad the directory to; see tbv_tb_advertise() */
	struct tb_property_dir *directory; /* while it is advertised */
};

int tbv_tb_advertise(struct tbv_tb_offer *offer);
void tbv_tb_withdraw(struct tbv_tb_offer *offer);

/* control.c. A message of our protocol, from the control channel. */
struct tbv_control_message {
	u64 route; /* of its cable. The core does not say which controller that is on. */
	size_t length;
	u8 bytes[TBV_CONTROL_SIZE];
};

/* Names that protocol in a packet, and its service's property directory. */
extern const uuid_t tbv_protocol_uuid;

/* These two run without the mutex. The callback runs for each message, and must not sleep. */
int tbv_control_init(void (*arrived)(void));
void tbv_control_exit(void);

/* False if no message is waiting. */
bool tbv_control_receive(struct tbv_control_message *message);

/* Sends whole words, up to TBV_CONTROL_SIZE bytes. The channel may lose them in silence. */
void tbv_control_send(struct tbv_tb_cable *cable, const void *bytes, size_t length);

/* budget.c. One cable's share of its controller's ring pairs. */
struct tbv_share {
	u8 total; /* the controller's ring pairs */
	u8 taken; /* by other drivers */
	u8 pairs; /* for this cable */
	bool left_for_net; /* pairs would be higher if thunderbolt-net were not loaded */
	bool none_for_net; /* the number that was asked for leaves thunderbolt-net no pair */
};

/* own is the cable that asks, or NULL. asked is the rails parameter; if it is 0, limit applies. */
struct tbv_share tbv_budget_share(struct tb_xdomain *xd, const struct tbv_tb_cable *own,
				  unsigned int asked, unsigned int limit);

/* These three need no lock. The first counts the data ring pairs that can have interrupts. */
unsigned int tbv_budget_total(const struct tb_nhi *nhi);
unsigned int tbv_budget_used(struct tb_nhi *nhi);
unsigned int tbv_budget_e2e_receivers(struct tb_nhi *nhi);

enum tbv_direction {
	TBV_TX,
	TBV_RX,
	TBV_DIRECTIONS,
};

static inline enum dma_data_direction tbv_dma_direction(enum tbv_direction direction)
{
	return direction == TBV_TX ? DMA_TO_DEVICE : DMA_FROM_DEVICE;
}

/* The memory of one frame. Whoever posted or reaped it last owns it. */
struct tbv_buffer {
	u64 cb[7]; /* the client's, as in an skb */
	u8 *data;
	u32 length; /* to send, or as received */
	u16 mapped; /* buffers in the DMA mapping that begins with this one, if one does */
	bool in_ring;
	struct ring_frame ring; /* the client sets sof and eof to send, and reads the flags */
};

/* A rail's buffers. They may outlive a ring pair. Only allocating and freeing change this. */
struct tbv_buffers {
	struct tbv_buffer *pool[TBV_DIRECTIONS];
	unsigned int count[TBV_DIRECTIONS];
};

#define tbv_for_each_buffer(buffer, buffers, direction) \
	for (buffer = (buffers)->pool[direction];       \
	     buffer < (buffers)->pool[direction] + (buffers)->count[direction]; buffer++)

struct tbv_ring_pair;

/* A running ring pair's calls to its user. All but the first run under tbv_tb_mutex. */
struct tbv_ring_ops {
	/* In the interrupt. That ring stays masked until tbv_rings_unmask(). */
	void (*interrupted)(struct tbv_ring_pair *pair);
	/* Counts the frames that are still in the transmit ring. It may reap first. */
	unsigned int (*unsent)(struct tbv_ring_pair *pair);
	/* A ring is about to stop: leave both alone from now on. It may be called again. */
	void (*quiesce)(struct tbv_ring_pair *pair);
	/* Both have stopped. Buffers that are still marked in_ring were not reaped. */
	void (*stopped)(struct tbv_ring_pair *pair);
};

/* What a client wants of a new ring pair. */
struct tbv_ring_config {
	const struct tbv_ring_ops *ops;
	unsigned int frames[TBV_DIRECTIONS]; /* that each ring must hold */
	bool e2e[TBV_DIRECTIONS]; /* end-to-end flow control */
	u16 sof_mask;
	u16 eof_mask;
};

/* Whether the core keeps a ring as descriptors.c assumes. */
enum tbv_ring_check {
	TBV_CHECK_DUE,
	TBV_CHECK_PASSED,
	TBV_CHECK_FAILED,
};

/*
 * A transmit ring, a receive ring, and the two paths that join them to the far host. It is
 * allocated, then started, then enabled. tbv_tb_mutex covers it, but for masked and checks.
 */
struct tbv_ring_pair {
	struct tbv_tb_cable *cable;
	const struct tbv_ring_ops *ops;
	struct tb_ring *rings[TBV_DIRECTIONS]; /* NULL unless allocated */
	struct device *dma_device;
	struct tbv_buffers *buffers; /* NULL unless started */
	unsigned long masked; /* a bit for each direction whose ring has interrupted */
	enum tbv_ring_check checks[TBV_DIRECTIONS];
	u16 out_hop; /* 0 unless taken */
	u16 in_hop;
	bool e2e; /* on the transmit ring */
	bool enabled;
};

/* rings.c. -EBUSY: the controller has no free pair. */
int tbv_rings_alloc(struct tbv_ring_pair *pair, struct tbv_tb_cable *cable,
		    const struct tbv_ring_config *config);

/* Stops the rings and frees all. It leaves the paths alone, so it keeps the mutex. */
void tbv_rings_free(struct tbv_ring_pair *pair);

/* Takes that out hop ID, or with 0 the lowest that is free. -EADDRINUSE: it is taken. */
int tbv_rings_take_out_hop(struct tbv_ring_pair *pair, u16 hop);
void tbv_rings_put_out_hop(struct tbv_ring_pair *pair);

/* Takes the in hop ID, maps the buffers and starts both rings. The caller then posts buffers. */
int tbv_rings_start(struct tbv_ring_pair *pair, struct tbv_buffers *buffers, u16 in_hop);

/* These two change paths, and so drop the mutex. The second also stops the rings. */
int tbv_rings_enable(struct tbv_ring_pair *pair);
void tbv_rings_close(struct tbv_ring_pair *pairs, unsigned int count);

/* buffers.c. Allocating and freeing need no lock. Mapping and unmapping are for rings.c. */
int tbv_buffers_alloc(struct tbv_buffers *buffers, unsigned int tx_count, unsigned int rx_count);
void tbv_buffers_free(struct tbv_buffers *buffers);
int tbv_buffers_map(struct tbv_buffers *buffers, struct device *device);
void tbv_buffers_unmap(struct tbv_buffers *buffers, struct device *device);

/* ring_io.c. The ring_batching parameter, which may change at any time. */
extern bool tbv_ring_batching;

/* The data path, which needs no lock, from the start until quiesce(). A post is one doorbell. */
void tbv_rings_post(struct tbv_ring_pair *pair, enum tbv_direction direction,
		    struct tbv_buffer *const *buffers, unsigned int count);

/* Takes up to that many buffers that the controller has finished with, and counts them. */
unsigned int tbv_rings_reap(struct tbv_ring_pair *pair, enum tbv_direction direction,
			    struct tbv_buffer **buffers, unsigned int most);

/* True if the ring was masked. Then reap again: a frame that came just before raises nothing. */
bool tbv_rings_unmask(struct tbv_ring_pair *pair, enum tbv_direction direction);

static inline bool tbv_rings_masked(const struct tbv_ring_pair *pair, enum tbv_direction direction)
{
	return test_bit(direction, &pair->masked);
}

#endif
