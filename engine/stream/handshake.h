/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The exchange of HELLOs on one cable's control channel. It binds the stream and agrees on the
 * rails. Once it has joined a stream, that stream's lock covers it; until then the caller
 * serialises the calls.
 *
 *	tbv_handshake_init(), then tbv_handshake_offer() the ring pairs
 *	send whatever tbv_handshake_next_hello() gives, and again by tbv_handshake_deadline()
 *	on a HELLO: tbv_hello_parse(), tbv_handshake_join() the stream to its host if
 *	    none is joined yet, and tbv_handshake_receive()
 *	make the rings match tbv_handshake_plan(), and say so with tbv_handshake_start_rail()
 *	when the cable is pulled: tbv_handshake_leave()
 *
 * The routes to a distant host share one more, which offers no ring pairs and has no plan.
 */
#ifndef TBV_STREAM_HANDSHAKE_H
#define TBV_STREAM_HANDSHAKE_H

#include "stream.h"

/* A checked HELLO, in host byte order. */
struct tbv_hello {
	u16 min_version;
	u16 max_version;
	u32 flags;
	u64 host_id;
	u8 from_router[TBV_ROUTER_ID_SIZE];
	u8 to_router[TBV_ROUTER_ID_SIZE];
	char name[TBV_NAME_SIZE]; /* printable, with no spaces, and terminated */
	/* Zero unless the two ends have a version in common. */
	u64 incarnation;
	u64 echo;
	u32 serial;
	u32 heard;
	u16 window;
	u8 mac[ETH_ALEN];
	u16 hops[TBV_CABLE_RAILS];
	u16 listening[TBV_CABLE_RAILS];
};

/* Why the far end cannot be a peer. handshake->remote has the details. */
enum tbv_cable_problem {
	TBV_CABLE_FINE,
	TBV_CABLE_NO_COMMON_VERSION,
	TBV_CABLE_SAME_ADDRESS, /* a cloned disk, or both ends in one host */
	/* The rest are found by auth.c, and the handshake never sees those HELLOs. */
	TBV_CABLE_NO_KEY_HERE,
	TBV_CABLE_NO_KEY_THERE,
	TBV_CABLE_WRONG_KEY,
	TBV_CABLE_REPLAYED,
	TBV_CABLE_REPLAYED_THERE, /* the far end says so of our HELLOs */
};

/* What both ends have agreed. Rail i sends to our hop i and listens to in_hops[i]. */
struct tbv_plan {
	u8 rails;
	bool e2e;
	u16 in_hops[TBV_CABLE_RAILS];
};

/* One end of one cable's handshake. */
struct tbv_handshake {
	const struct tbv_host *host;
	struct tbv_stream *stream;
	struct list_head node; /* in stream->handshakes */
	u8 local_router[TBV_ROUTER_ID_SIZE];
	u8 remote_router[TBV_ROUTER_ID_SIZE];
	u16 hops[TBV_CABLE_RAILS]; /* the out hop IDs on offer; 0 ends the list */
	struct tbv_rail *rails[TBV_CABLE_RAILS]; /* NULL unless that ring pair is running */
	u32 speed_mbps; /* the caller sets it, for the map */

	struct tbv_hello remote; /* the latest; its host_id is 0 before the first */
	enum tbv_cable_problem problem;

	u32 serial; /* rises with each change; never 0, which means "none heard" */
	u32 heard; /* the serial of the last HELLO to arrive, believed or not */
	u32 doubted_at; /* our first serial since a HELLO came that looked old, or 0 */
	bool answer_due;
	bool closing; /* this host is leaving: every HELLO refuses the last stream */
	u64 offer_to; /* an incarnation that asked for one of ours */
	u64 refused_ours; /* a pair of incarnations to refuse */
	u64 refused_theirs;
	u64 repeat_at;
	u64 interval;
};

/* Makes a name from the cable printable, with no spaces, and terminated. */
void tbv_name_parse(char name[TBV_NAME_SIZE], const u8 *wire);

/* False if the bytes are no HELLO of any version. */
bool tbv_hello_parse(struct tbv_hello *hello, const void *bytes, size_t length);

void tbv_handshake_init(struct tbv_handshake *handshake, const struct tbv_host *host,
			const u8 *local_router, const u8 *remote_router);

/* Offers ring pairs by their out hop IDs. It may be called again. */
void tbv_handshake_offer(struct tbv_handshake *handshake, const u16 *hops, unsigned int count);

/* Raises the serial, so that HELLOs are repeated until the far end echoes one. */
void tbv_handshake_announce(struct tbv_handshake *handshake);

/* Announces a change of the host's settings, and stops or resumes the rails for port_down. */
void tbv_handshake_host_changed(struct tbv_handshake *handshake, u64 now);

/* Tells the far end that the stream has ended for good. The handshake binds no other. */
void tbv_handshake_close(struct tbv_handshake *handshake);

/* Whether the far end has echoed all that this end has to say. */
bool tbv_handshake_echoed(const struct tbv_handshake *handshake);

/* For a HELLO that was refused. Its sender may need ours, to learn why or to prove itself. */
void tbv_handshake_refused(struct tbv_handshake *handshake, const struct tbv_hello *hello);

/* Whether one of the cable's rails is up, and has not fallen silent. */
bool tbv_handshake_carries(const struct tbv_handshake *handshake);

/* Makes an unanswered HELLO due again at once, for a caller that cannot wait long. */
void tbv_handshake_repeat(struct tbv_handshake *handshake);

void tbv_handshake_join(struct tbv_handshake *handshake, struct tbv_stream *stream);

/* Stops the cable's rails. The stream lives on until its timeout. */
void tbv_handshake_leave(struct tbv_handshake *handshake);

/* The handshake must have joined a stream. */
void tbv_handshake_receive(struct tbv_handshake *handshake, const struct tbv_hello *hello, u64 now);

/* True if a HELLO is due, and then call again. */
bool tbv_handshake_next_hello(struct tbv_handshake *handshake, struct tbv_wire_hello *hello,
			      u64 now);
u64 tbv_handshake_deadline(const struct tbv_handshake *handshake);

/* False while nothing is agreed; rings that already run can then stay as they are. */
bool tbv_handshake_plan(const struct tbv_handshake *handshake, struct tbv_plan *plan);

/* That ring pair now carries the rail, as the plan says: buffers are posted and paths enabled. */
void tbv_handshake_start_rail(struct tbv_handshake *handshake, unsigned int index,
			      struct tbv_rail *rail, u64 now);

/* No frame is filled for it after this. Wait for rail->filling before stopping the ring. */
void tbv_handshake_stop_rail(struct tbv_handshake *handshake, unsigned int index);

#endif
