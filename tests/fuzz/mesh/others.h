/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the other hosts say. They run no engine: they read the numbers that they need from the host,
 * as an eavesdropper could, and each message is good until its caller spoils it.
 */
#ifndef FUZZ_MESH_OTHERS_H
#define FUZZ_MESH_OTHERS_H

#include "node.h"

/* The ring of four. LEFT is on the first port, and RIGHT on the second. */
enum {
	LEFT = OWN_ID + 1,
	RIGHT,
	OPPOSITE,
	STRANGER
};

/* A packet or a frame. */
struct message {
	u32 length;
	u8 bytes[TBV_FRAME_SIZE] __aligned(8);
};

/* Host IDs: a route, or the far ends of a host's links. There is room for one too many. */
struct hosts {
	unsigned int count;
	u64 ids[TBV_MAX_HOSTS + 1];
};

#define HOSTS(...) \
	(&(struct hosts){ sizeof((u64[]){ __VA_ARGS__ }) / sizeof(u64), { __VA_ARGS__ } })

/* A HELLO as it left a neighbour. */
struct sealed {
	struct tbv_wire_keyed_hello message;
	u32 length;
	u8 keys;
	bool used; /* it has proved a key to the host */
};

/* forge.c. These two append to the message. The first gives the room, which is zeroed. */
void *message_grow(struct message *message, u32 length);
void message_add(struct message *message, const void *bytes, u32 length);

/* Starts a packet. */
void forge_packet(struct message *packet, u8 type, const struct hosts *route);

/* Starts one that comes by that route of the member, and gives its port or NULL. */
struct port *forge_packet_back(struct message *packet, u8 type, const struct member *member,
			       const struct tbv_rail *rail);

/* A whole packet from that neighbour, in which every link relays. */
struct tbv_wire_advert *forge_advert(struct message *packet, u64 neighbour, u64 host_id,
				     u64 sequence, const struct hosts *links);

/* The HELLO that takes the handshake a step towards a stream with that host. */
struct tbv_wire_hello forge_hello(const struct tbv_handshake *handshake, u64 host_id);

/* Starts the next data frame of the stream. It acknowledges nothing new. */
void forge_frame(struct message *frame, const struct tbv_stream *stream);

/* These two append a record to a frame. False if it does not fit. */
bool forge_packet_record(struct message *frame, const struct message *packet);
bool forge_datagram_record(struct message *frame, enum tbv_datagram_kind kind, u32 length);

/* A whole frame, which acknowledges everything and answers the rail's probe. */
void forge_sack(struct message *frame, const struct tbv_rail *rail);

/* others.c. A bit for each port whose neighbour sends no acknowledgment. */
extern u8 silent_ports;

/* Opens the host with no cable in use. Or in a ring, with keys if any, and every stream up. */
void others_open(void);
void others_open_ring(u8 keys);

u64 neighbour_id(const struct port *port);

struct sealed seal_hello(struct port *port, const struct tbv_wire_hello *hello, u8 keys);

/* Sends bytes that were made from that HELLO, and checks that they pass only if they may. */
bool send_hello(struct port *port, struct sealed *origin, const void *bytes, u32 length);

/* Each of these two goes through a whole handshake, if the host lets it. */
void connect_neighbour(struct port *port, u64 host_id, u8 keys);
void connect_distant(struct member *member);

/* Sends that many copies in as few frames as they fit. */
void send_packets(struct port *port, const struct message *packet, u32 count);
void send_advert(struct port *port, u64 host_id, u64 sequence, const struct hosts *links);

/* Acknowledges frames and answers probes, by cables and routes, until the host is content. */
void others_answer(void);

#endif
