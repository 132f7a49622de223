// SPDX-License-Identifier: GPL-2.0
/* Our protocol's packets on the Thunderbolt control channel. */
#include <linux/kfifo.h>

#include "tb.h"

#define PACKET_TYPE 1
#define ROUTE_FROM_CABLE BIT(31) /* in the high word of a received route */
#define LENGTH_EXCLUDES 12 /* bytes: the route and the length word */

/* The core converts every word to the cable's byte order and back. */
struct packet {
	u32 route_high;
	u32 route_low;
	u32 length; /* in words */
	uuid_t protocol;
	u32 type;
	u8 message[TBV_CONTROL_SIZE];
};

const uuid_t tbv_protocol_uuid =
	UUID_INIT(0x5c1f7a36, 0x92d4, 0x4b0e, 0xa7, 0x61, 0x3e, 0xc8, 0x0d, 0x59, 0xb2, 0x14);

static DEFINE_KFIFO(messages, struct tbv_control_message, 32);
static DEFINE_SPINLOCK(writers_lock); /* each controller has a worker that writes to the FIFO */
static void (*message_arrived)(void);

/*
 * This runs in the worker that receives all of a controller's control packets, so it must not wait
 * for anything that sends one. A message that finds no room is lost, and its sender repeats it.
 */
static int receive(const void *bytes, size_t size, void *data)
{
	const size_t header = offsetof(struct packet, message);
	const struct packet *packet = bytes;
	struct tbv_control_message message;

	if (size < header || packet->type != PACKET_TYPE)
		return 1;
	message.route = (u64)(packet->route_high & ~ROUTE_FROM_CABLE) << 32 | packet->route_low;
	message.length = min_t(size_t, size - header, TBV_CONTROL_SIZE);
	memcpy(message.bytes, packet->message, message.length);
	kfifo_in_spinlocked(&messages, &message, 1, &writers_lock);
	message_arrived();
	return 1;
}

static struct tb_protocol_handler handler = {
	.uuid = &tbv_protocol_uuid,
	.callback = receive,
};

int tbv_control_init(void (*arrived)(void))
{
	message_arrived = arrived;
	return tb_register_protocol_handler(&handler);
}

void tbv_control_exit(void)
{
	tb_unregister_protocol_handler(&handler);
}

bool tbv_control_receive(struct tbv_control_message *message)
{
	lockdep_assert_held(&tbv_tb_mutex);
	return kfifo_get(&messages, message);
}

/*
 * Despite its name, tb_xdomain_response() sends any packet without waiting. Neither end sends a
 * packet of the response type: one that matched ours would free the core's request twice.
 */
void tbv_control_send(struct tbv_tb_cable *cable, const void *bytes, size_t length)
{
	/* Static, because the core may still compare incoming packets with it after the call. */
	static struct packet packet;
	size_t size = offsetof(struct packet, message) + length;

	lockdep_assert_held(&tbv_tb_mutex);
	packet.route_high = upper_32_bits(cable->xd->route);
	packet.route_low = lower_32_bits(cable->xd->route);
	packet.length = (size - LENGTH_EXCLUDES) / sizeof(u32);
	packet.protocol = tbv_protocol_uuid;
	packet.type = PACKET_TYPE;
	memcpy(packet.message, bytes, length);
	tb_xdomain_response(cable->xd, &packet, size, TB_CFG_PKG_XDOMAIN_REQ);
}
