// SPDX-License-Identifier: GPL-2.0
/* A ring pair and its wire: finite buffers, a rate, interrupts and the weather. */
#include <sanitizer/asan_interface.h>

#include "world.h"

struct buffer {
	struct tbv_frame frame;
	unsigned int flags; /* enum tbv_receive_flags */
	bool in_ring; /* a transmit ring */
	bool cut; /* short, with no flag */
};

/* A frame on the wire. Its page becomes the data of the buffer that it lands in. */
struct packet {
	struct list_head node;
	u64 due;
	u8 *page;
	u32 length;
	u16 hop;
};

static struct buffer *buffer_of(struct tbv_frame *frame)
{
	return container_of(frame, struct buffer, frame);
}

static struct tbv_frame **slot(const struct frame_queue *queue, u32 index)
{
	return &queue->frames[index % RING_SLOTS];
}

void ring_interrupt(struct ring *ring)
{
	if (ring->interrupt.place)
		return;
	if (ring->port && one_in(world.weather.lose_interrupt)) {
		note("interrupt lost");
		ring->peer->tally.interrupts_lost++;
		return;
	}
	timer_arm(&ring->interrupt, max(now + world.physics.interrupt,
					ring->interrupted_at + world.physics.throttle));
}

static void interrupted(struct timer *timer)
{
	struct ring *ring = container_of(timer, struct ring, interrupt);

	ring->interrupted_at = now;
	if (!host_asleep(ring->peer->host, timer))
		peer_wake(ring->peer, BIT(ring->rail->index));
}

static void lose(struct ring *ring, const u8 *bytes, const char *why)
{
	const struct tbv_wire_frame *header = (const void *)bytes;

	actor = ring->peer->host->engine.name;
	note("frame lost (%s): rail=%u seq=%u rail_seq=%u", why, tbv_wire_rail(header),
	     le32_to_cpu(header->seq), le32_to_cpu(header->rail_seq));
	ring->peer->tally.lost++;
	world.lossy = true;
	ring->peer->tally.lost_data += tbv_wire_type(header) == TBV_FRAME_DATA;
}

static void land(struct ring *ring, const struct packet *packet)
{
	struct tbv_frame *frame = *slot(&ring->rx, ring->rx.done++);
	struct buffer *buffer = buffer_of(frame);

	frame->data = packet->page;
	frame->length = packet->length;
	buffer->flags = 0;
	if (ring->port && one_in(world.weather.corrupt))
		buffer->flags = TBV_RX_CRC_ERROR;
	else if (ring->port && one_in(world.weather.overrun))
		buffer->flags = TBV_RX_OVERRUN;
	if (buffer->flags)
		frame->data[skewed(frame->length - 1)] ^= between(1, 255);
	buffer->cut = !buffer->flags && ring->port && one_in(world.weather.overrun);
	/* Half of the cuts are where a record can end. */
	if (buffer->cut)
		frame->length = skewed(frame->length - 1) & -one_of(1, TBV_RECORD_ALIGN);
	world.lossy |= buffer->flags || buffer->cut;
	actor = ring->peer->host->engine.name;
	ring_interrupt(ring);
}

static void arm_arrival(struct ring *ring)
{
	struct packet *next = list_first_entry_or_null(&ring->wire, struct packet, node);

	if (next)
		timer_arm(&ring->arrive, max(next->due, ring->held_until));
}

static void arrives(struct timer *timer)
{
	struct ring *ring = container_of(timer, struct ring, arrive), *far = ring->far;
	struct packet *packet = list_first_entry(&ring->wire, struct packet, node);
	bool has_path = far->rail && far->in_hop == packet->hop;

	if (now < ring->held_until) {
		arm_arrival(ring);
		return;
	}
	if (has_path && far->rx.done != far->rx.posted) {
		land(far, packet);
	} else {
		ring->peer->tally.no_buffer += has_path;
		lose(ring, packet->page, has_path ? "no buffer" : "no path");
		page_give(packet->page);
	}
	list_move(&packet->node, &world.spare_packets);
	arm_arrival(ring);
}

void ring_cut_wire(struct ring *ring)
{
	struct packet *packet, *next;

	list_for_each_entry_safe(packet, next, &ring->wire, node) {
		lose(ring, packet->page, "unplugged");
		page_give(packet->page);
		list_move(&packet->node, &world.spare_packets);
	}
	timer_arm(&ring->arrive, NEVER);
}

static bool cable_loses(struct ring *ring, const struct tbv_frame *frame)
{
	const struct tbv_wire_frame *header = (const void *)frame->data;

	if (world.tap && world.tap(ring, frame->data, frame->length))
		return true;
	if (!ring->port)
		return false;
	if (ring->burst) {
		ring->burst--;
		return true;
	}
	return ring->dead || one_in(world.weather.drop) ||
	       (tbv_wire_type(header) != TBV_FRAME_DATA && one_in(world.weather.drop_sack));
}

static void launch(struct ring *ring, const struct tbv_frame *frame)
{
	struct packet *packet = list_first_entry_or_null(&world.spare_packets, struct packet, node);

	if (packet)
		list_del(&packet->node);
	else
		packet = arena_raw(sizeof(*packet));
	packet->due = now + ring->flight;
	packet->page = page_take(frame->data, frame->length);
	packet->length = frame->length;
	packet->hop = ring->out_hop;
	list_add_tail(&packet->node, &ring->wire);
	arm_arrival(ring);
}

/* With end-to-end flow control, credits come only from a far ring that runs it too. */
static bool lacks_credit(const struct ring *ring)
{
	return ring->e2e && !(ring->far->rail && ring->far->e2e);
}

void ring_resume(struct ring *ring)
{
	u64 bits, end;

	if (ring->transmit.place || ring->tx.done == ring->tx.posted || ring->stuck ||
	    lacks_credit(ring))
		return;
	bits = 8ULL * (*slot(&ring->tx, ring->tx.done))->length;
	end = now + bits * US / world.physics.rail_mbit;
	if (ring->port) {
		struct port *port = ring->port;

		port->busy_until =
			max(port->busy_until, now) + bits * US / world.physics.cable_mbit;
		end = max(end, port->busy_until);
	}
	timer_arm(&ring->transmit, end);
}

/* The controller reads a frame only now, so a frame that changed while posted shows. */
static void transmitted(struct timer *timer)
{
	struct ring *ring = container_of(timer, struct ring, transmit);
	struct tbv_frame *frame = *slot(&ring->tx, ring->tx.done++);

	if (++world.frames == world.frame_alarm)
		timer_arm(&world.on_frame_alarm, now);
	if (cable_loses(ring, frame))
		lose(ring, frame->data, "cable");
	else
		launch(ring, frame);
	if (ring->peer->ring_bound)
		ring_interrupt(ring);
	ring_resume(ring);
}

void ring_post(struct ring *ring, struct tbv_frame *frame)
{
	check(ring->tx.posted - ring->tx.reaped < world.physics.depth + TBV_CONTROL_SLOTS,
	      "the transmit ring overflows");
	check_true(frame->rail == ring->rail);
	check_true(frame->length >= sizeof(struct tbv_wire_frame));
	check_true(frame->length <= TBV_FRAME_SIZE);
	check(!buffer_of(frame)->in_ring, "a frame is posted that its ring still holds");
	trace_bytes("frame_bytes", ring->peer, frame->data, frame->length);
	buffer_of(frame)->in_ring = true;
	*slot(&ring->tx, ring->tx.posted++) = frame;
	ring->peer->tally.posted++;
	ring->peer->tally.posted_bytes += frame->length;
	ring_resume(ring);
}

void ring_refill(struct ring *ring)
{
	struct tbv_frame *frame;

	while ((frame = tbv_rail_take_buffer(ring->rail))) {
		if (frame->data)
			page_give(frame->data);
		frame->data = NULL;
		*slot(&ring->rx, ring->rx.posted++) = frame;
	}
}

static void give_back(struct ring *ring, bool cancelled)
{
	struct tbv_frame *frame = *slot(&ring->tx, ring->tx.reaped++);

	buffer_of(frame)->in_ring = false;
	tbv_rail_sent(frame, cancelled);
}

void ring_reap_sent(struct ring *ring)
{
	while (ring->tx.reaped != ring->tx.done)
		give_back(ring, false);
}

void ring_reap_received(struct ring *ring, bool by_timer, u64 time)
{
	unsigned int found = by_timer && !ring->interrupt.place ? TBV_RX_UNANNOUNCED : 0;
	struct tally *tally = &ring->peer->tally;

	while (ring->rx.reaped != ring->rx.done) {
		struct tbv_frame *frame = *slot(&ring->rx, ring->rx.reaped++);
		unsigned int flags = buffer_of(frame)->flags;

		tally->reaped++;
		tally->corrupted += flags == TBV_RX_CRC_ERROR;
		tally->overrun += flags == TBV_RX_OVERRUN || buffer_of(frame)->cut;
		tbv_rail_receive(frame, flags | found, time);
	}
}

static void give_frames(struct peer *peer, struct tbv_rail *rail)
{
	u32 tx = tbv_rail_tx_frames(&peer->host->engine, world.physics.depth);
	u32 rx = tbv_rail_rx_frames(&peer->host->engine);
	struct buffer *buffers = arena_zeroed((tx + rx) * sizeof(*buffers));

	peer->tx_frames[rail->index] = tx;
	peer->rx_frames[rail->index] = rx;
	peer->rx_buffers[rail->index] = buffers + tx;
	for (u32 i = 0; i < tx + rx; i++) {
		if (i < tx)
			buffers[i].frame.data = arena_raw(TBV_FRAME_SIZE);
		tbv_rail_add_frame(rail, &buffers[i].frame, i >= tx);
	}
}

/* A ring's buffer gets its page from the wire, but a route's is copied into. */
void rail_ready_for_route(struct peer *peer, struct tbv_rail *rail)
{
	if (!peer->tx_frames[rail->index])
		give_frames(peer, rail);
	rail->depth = world.physics.depth;
	for (u32 i = 0; i < peer->rx_frames[rail->index]; i++) {
		struct tbv_frame *frame = &peer->rx_buffers[rail->index][i].frame;

		frame->data = frame->data ?: arena_raw(TBV_FRAME_SIZE);
		ASAN_UNPOISON_MEMORY_REGION(frame->data, TBV_FRAME_SIZE);
	}
}

void ring_start(struct ring *ring, struct tbv_rail *rail)
{
	if (!ring->peer->tx_frames[rail->index])
		give_frames(ring->peer, rail);
	if (!ring->tx.frames) {
		ring->tx.frames = arena_raw(RING_SLOTS * sizeof(void *));
		ring->rx.frames = arena_raw(RING_SLOTS * sizeof(void *));
	}
	ring->rail = rail;
	ring->peer->rings[rail->index] = ring;
	ring_refill(ring);
	ring_resume(ring->far);
}

void ring_stop(struct ring *ring)
{
	ring_reap_sent(ring);
	for (; ring->tx.reaped != ring->tx.posted; ring->peer->tally.cancelled++)
		give_back(ring, true);
	ring->tx.done = ring->tx.posted;

	ring->peer->tally.unreaped += ring->rx.done - ring->rx.reaped;
	while (ring->rx.reaped != ring->rx.posted)
		tbv_frame_release(*slot(&ring->rx, ring->rx.reaped++));
	ring->rx.done = ring->rx.posted;

	timer_arm(&ring->transmit, NEVER);
	timer_arm(&ring->interrupt, NEVER);
	ring->peer->rings[ring->rail->index] = NULL;
	ring->rail = NULL;
}

void ring_init(struct ring *ring, struct peer *peer, struct ring *far)
{
	ring->peer = peer;
	ring->far = far;
	ring->flight = world.physics.flight + below(world.physics.skew);
	ring->transmit.fire = transmitted;
	ring->arrive.fire = arrives;
	ring->interrupt.fire = interrupted;
	INIT_LIST_HEAD(&ring->wire);
}
