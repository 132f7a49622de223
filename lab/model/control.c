// SPDX-License-Identifier: GPL-2.0
#include <endian.h>
#include <string.h>

#include "cable.h"

enum packet_type {
	PACKET_READ = 1,
	PACKET_WRITE = 2,
	PACKET_ERROR = 3,
	PACKET_PLUG_EVENT = 5,
	PACKET_XDOMAIN_REQUEST = 6,
	PACKET_XDOMAIN_RESPONSE = 7,
};

enum packet_word {
	WORD_ROUTE_HIGH,
	WORD_ROUTE_LOW,
	WORD_ADDRESS,
	WORD_DATA
};

enum packet_error {
	ERROR_NOT_CONNECTED = 0,
	ERROR_BAD_ADDRESS = 2
};

#define TO_DRIVER BIT(31)
#define EVENT_UNPLUG BIT(31)
#define ADDRESS_ADAPTER_SHIFT 19
#define ADDRESS_ADAPTER_MASK (0x3fU << ADDRESS_ADAPTER_SHIFT)

static uint32_t crc32c(const void *data, size_t length)
{
	const uint8_t *bytes = data;
	uint32_t crc = UINT32_MAX;

	for (size_t i = 0; i < length; i++) {
		crc ^= bytes[i];
		for (int bit = 0; bit < 8; bit++)
			crc = crc >> 1 ^ (crc & 1 ? 0x82f63b78 : 0);
	}
	return ~crc;
}

static bool decode(const struct frame *frame, struct packet *packet)
{
	if (!frame->data || frame->length % 4 || frame->length > sizeof(packet->words) ||
	    frame->length / 4 <= WORD_DATA)
		return false;
	memcpy(packet->words, frame->data, frame->length);
	packet->type = frame->eof;
	packet->length = frame->length / 4 - 1;
	if (be32toh(packet->words[packet->length]) != crc32c(packet->words, frame->length - 4))
		return false;
	for (unsigned int i = 0; i < packet->length; i++)
		packet->words[i] = be32toh(packet->words[i]);
	return true;
}

static struct frame encode(const struct packet *packet, uint32_t *wire)
{
	uint32_t length = packet->length * 4;

	for (unsigned int i = 0; i < packet->length; i++)
		wire[i] = htobe32(packet->words[i] | (i == WORD_ROUTE_HIGH ? TO_DRIVER : 0));
	wire[packet->length] = htobe32(crc32c(wire, length));
	return (struct frame){ .data = (uint8_t *)wire, .length = length + 4, .eof = packet->type };
}

void control_reset(struct control *control)
{
	control->count = 0;
	control->unplug_events = 0;
	control->plug_events = 0;
}

/* Events are state, not queued packets, so no run of replugs can overflow and lose the last. */
void control_link_changed(struct control *control, unsigned int adapter, bool up)
{
	if (up) {
		control->plug_events |= BIT(adapter);
	} else {
		control->plug_events &= ~BIT(adapter);
		control->unplug_events |= BIT(adapter);
	}
}

bool control_has_event(const struct control *control)
{
	return control->unplug_events || control->plug_events;
}

static void enqueue(struct controller *controller, const struct packet *packet)
{
	struct control *control = &controller->control;

	if (control->count == CONTROL_QUEUE_SIZE)
		controller->control_counts.undelivered++;
	else
		control->queue[(control->first + control->count++) % CONTROL_QUEUE_SIZE] = *packet;
}

static bool has_route(const struct packet *packet, uint32_t route)
{
	return !bits(packet->words[WORD_ROUTE_HIGH], 21, 0) &&
	       packet->words[WORD_ROUTE_LOW] == route;
}

static void make_error(struct packet *packet, enum packet_error error)
{
	packet->type = PACKET_ERROR;
	packet->length = WORD_DATA;
	packet->words[WORD_ADDRESS] = error;
}

static bool refuses(struct controller *controller, const struct config_range *range,
		    const uint32_t *data)
{
	if (!controller->faults.refuse_path || !router_write_enables_path(range, data))
		return false;
	controller->faults.refuse_path = false;
	controller->control_counts.paths_refused++;
	return true;
}

static void read_router(struct controller *controller, const struct config_range *range,
			uint32_t *data)
{
	router_read(&controller->router, range, data);
	if (range->space == SPACE_PATH)
		teardown_mark_pending(controller, range, data);
}

static void write_router(struct controller *controller, const struct config_range *range,
			 const uint32_t *data)
{
	if (range->space == SPACE_PATH)
		teardown_note_write(controller, range, data);
	router_write(&controller->router, range, data);
	controller_update_links(controller);
}

/* Turns a read or a write of this router into its reply. */
static void access_router(struct controller *controller, struct packet *packet)
{
	uint32_t address = packet->words[WORD_ADDRESS];
	uint32_t *data = &packet->words[WORD_DATA];
	struct config_range range = {
		.space = bits(address, 26, 25),
		.adapter = bits(address, 24, 19),
		.length = bits(address, 18, 13),
		.offset = bits(address, 12, 0),
	};
	unsigned int host = router_host_adapter(&controller->router);
	bool is_write = packet->type == PACKET_WRITE;

	if (range.space == SPACE_ROUTER)
		packet->words[WORD_ADDRESS] = (address & ~ADDRESS_ADAPTER_MASK) |
					      host << ADDRESS_ADAPTER_SHIFT;
	if (!router_has_range(&controller->router, &range) ||
	    WORD_DATA + range.length >= CONTROL_MAX_WORDS ||
	    packet->length != WORD_DATA + (is_write ? range.length : 0)) {
		make_error(packet, ERROR_BAD_ADDRESS);
	} else if (!is_write) {
		read_router(controller, &range, data);
		packet->length += range.length;
	} else if (refuses(controller, &range, data)) {
		make_error(packet, ERROR_NOT_CONNECTED);
	} else {
		write_router(controller, &range, data);
		packet->length = WORD_DATA;
	}
}

/* The cable end by which a packet reaches another host, or NULL. */
static struct cable_end *find_exit(const struct controller *controller, const struct packet *packet)
{
	struct cable_end *end = controller_end_at(controller, packet->words[WORD_ROUTE_LOW]);

	return end && end->cable->link.up && has_route(packet, end->adapter) ? end : NULL;
}

static void answer(struct controller *controller, struct packet *packet)
{
	if (has_route(packet, 0))
		access_router(controller, packet);
	else if (find_exit(controller, packet))
		make_error(packet, ERROR_BAD_ADDRESS); /* how the driver recognises another host */
	else
		make_error(packet, ERROR_NOT_CONNECTED);
	enqueue(controller, packet);
}

static void forward(struct controller *controller, struct packet *packet)
{
	struct control_counts *counts = &controller->control_counts;
	struct cable_end *end = find_exit(controller, packet);

	counts->xdomain_sent++;
	if (!end) {
		/* An error packet would match any request that the driver is waiting on. */
		counts->undelivered++;
	} else if (faults_strike(&end->faults.drop_control) ||
		   !replay_filter(&end->replay, packet)) {
		counts->dropped++;
	} else {
		/* The peer sees the route that leads back. */
		packet->words[WORD_ROUTE_LOW] = end->peer->adapter;
		enqueue(end->peer->controller, packet);
		if (faults_strike(&end->faults.repeat_control)) {
			counts->repeated++;
			enqueue(end->peer->controller, packet);
		}
	}
}

static void handle(struct controller *controller, const struct frame *frame)
{
	struct packet packet;

	if (!decode(frame, &packet))
		controller->control_counts.undelivered++;
	else if (packet.type == PACKET_READ || packet.type == PACKET_WRITE)
		answer(controller, &packet);
	else if (packet.type == PACKET_XDOMAIN_REQUEST || packet.type == PACKET_XDOMAIN_RESPONSE)
		forward(controller, &packet);
}

bool control_transmit(struct controller *controller)
{
	struct ring *ring = &controller->nhi.tx[CONTROL_RING];
	struct descriptor *descriptor;
	uint8_t data[FRAME_MAX];
	bool any = false;

	while ((descriptor = ring_next(ring, &controller->dma))) {
		struct frame frame = ring_read_frame(descriptor, &controller->dma, data);

		handle(controller, &frame);
		nhi_complete(&controller->nhi, ring, descriptor, descriptor->word);
		any = true;
	}
	return any;
}

static struct packet take_event(uint32_t *events, uint32_t flags)
{
	unsigned int adapter = __builtin_ctz(*events);

	*events &= ~BIT(adapter);
	return (struct packet){
		.type = PACKET_PLUG_EVENT,
		.length = WORD_DATA,
		.words[WORD_ADDRESS] = adapter | flags,
	};
}

static struct packet dequeue(struct control *control)
{
	unsigned int first = control->first;

	if (control->unplug_events)
		return take_event(&control->unplug_events, EVENT_UNPLUG);
	if (control->plug_events)
		return take_event(&control->plug_events, 0);
	control->first = (first + 1) % CONTROL_QUEUE_SIZE;
	control->count--;
	return control->queue[first];
}

static void deliver(struct controller *controller, struct descriptor *descriptor)
{
	struct packet packet = dequeue(&controller->control);
	uint32_t wire[CONTROL_MAX_WORDS];
	struct frame frame = encode(&packet, wire);

	if (!dma_write(&controller->dma, descriptor->address, frame.data, frame.length)) {
		controller->control_counts.undelivered++;
		return;
	}
	nhi_complete(&controller->nhi, &controller->nhi.rx[CONTROL_RING], descriptor,
		     ring_received_word(descriptor, &frame));
}

void control_discard_packets(struct controller *controller)
{
	controller->control_counts.undelivered += controller->control.count;
	controller->control.count = 0;
}

void control_receive(struct controller *controller)
{
	struct control *control = &controller->control;
	struct ring *ring = &controller->nhi.rx[CONTROL_RING];

	if (!ring_running(ring))
		control_discard_packets(controller);
	while (control->count || control_has_event(control)) {
		struct descriptor *descriptor = ring_next(ring, &controller->dma);

		if (!descriptor)
			break;
		deliver(controller, descriptor);
	}
}
