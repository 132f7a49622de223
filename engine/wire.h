/* SPDX-License-Identifier: GPL-2.0 */
/* The native wire format. docs/protocol.md specifies it. */
#ifndef TBV_WIRE_H
#define TBV_WIRE_H

#include <linux/bits.h>
#include <linux/build_bug.h>
#include <linux/if_ether.h>
#include <linux/types.h>

#define TBV_WIRE_VERSION 1

#define TBV_FRAME_SIZE 4096
#define TBV_RECORD_ALIGN 8
#define TBV_MIN_WINDOW 16 /* frames */
#define TBV_MAX_WINDOW 1024
#define TBV_CABLE_RAILS 4
#define TBV_MAX_RAILS 8 /* to one peer */
#define TBV_MAX_ROUTES 2 /* among those */
#define TBV_MAX_HOSTS 32 /* that relay for each other */
#define TBV_MAX_LINKS 32 /* in one advert */
#define TBV_NAME_SIZE 64
#define TBV_ROUTER_ID_SIZE 16

/* A QP number is a slot below TBV_MAX_QPS plus a generation above it. */
#define TBV_MAX_QPS 8192
#define TBV_QPN_BITS 24
#define TBV_QPN_MASK (BIT(TBV_QPN_BITS) - 1)

#define TBV_MAX_MESSAGE BIT(30)
#define TBV_MAX_DATAGRAM BIT(17)
#define TBV_UD_MTU 4096

/* The bytes that a UC sender may send before the receiver has granted it any credit. */
#define TBV_UC_CREDIT (128 * 1024)
#define TBV_UC_MESSAGE_COST 64 /* charged to the credit beside the payload */

enum tbv_hello_flags {
	TBV_HELLO_BOUND = BIT(0),
	TBV_HELLO_REFUSE = BIT(1), /* the sender is not bound to the pair it names */
	TBV_HELLO_ANSWER = BIT(2), /* the sender wants one */
	TBV_HELLO_ASK_E2E = BIT(3),
	TBV_HELLO_RUNS_E2E = BIT(4), /* how the rings behind listening[] were started */
	TBV_HELLO_READS_LENGTH = BIT(5), /* data frames to the sender may state their length */
	TBV_HELLO_PORT_DOWN = BIT(6), /* the sender's netdev is down, so it binds no stream */
	TBV_HELLO_RELAYS = BIT(7), /* the sender takes packets, and passes them on */
};

/* Every wire version keeps the fields up to and including the name. */
struct tbv_wire_hello {
	__le16 min_version;
	__le16 max_version;
	__le32 flags;
	__le64 host_id;
	u8 from_router[TBV_ROUTER_ID_SIZE];
	u8 to_router[TBV_ROUTER_ID_SIZE];
	u8 name[TBV_NAME_SIZE];
	__le64 incarnation;
	__le64 echo;
	__le32 serial; /* rises whenever the sender has something new to say */
	__le32 heard; /* the receiver's latest serial */
	__le16 window;
	u8 mac[ETH_ALEN];
	__le16 hops[TBV_CABLE_RAILS]; /* the sender's out hop IDs; 0 ends the list */
	__le16 listening[TBV_CABLE_RAILS]; /* the in hop IDs that it has enabled */
} __packed;

#define TBV_KEY_SIZE 32
#define TBV_MAX_KEYS 2 /* the old and the new, while a cluster changes its key */
#define TBV_TAG_SIZE 12

enum tbv_proof_flags {
	TBV_PROOF_REQUIRED = BIT(0), /* the sender refuses a host that proves no key */
	TBV_PROOF_DOUBTS = BIT(1), /* it takes the receiver's HELLOs for replays */
};

/* What a host with a key sends on a cable. Each tag covers all that comes before the tags. */
struct tbv_wire_keyed_hello {
	struct tbv_wire_hello hello;
	__le64 index; /* random, for each life of the counter */
	__le64 challenge;
	__le64 response; /* the receiver's latest challenge */
	__le32 counter;
	u8 flags;
	u8 tag_count;
	u8 reserved[2];
	u8 tags[TBV_MAX_KEYS][TBV_TAG_SIZE];
} __packed;

enum tbv_frame_type {
	TBV_FRAME_DATA = 1, /* records follow */
	TBV_FRAME_SACK, /* a struct tbv_wire_sack follows */
	TBV_FRAME_PROBE, /* a struct tbv_wire_probe follows */
};

#define TBV_ACK_AGE_SHIFT 10

struct tbv_wire_frame {
	__le64 incarnation; /* the receiver's */
	__le32 seq; /* of a data frame, in the stream */
	__le32 ack; /* every data frame before this one is delivered */
	__le32 rail_seq; /* counts every transmission on the rail */
	__le16 ack_age; /* since ack last moved, in ns >> TBV_ACK_AGE_SHIFT */
	u8 rail; /* in the sender's numbering */
	u8 type;
} __packed;

/*
 * The rail and the type each need the low three bits of their byte. A data frame may state its
 * length in the ten bits above them, in units of TBV_RECORD_ALIGN, with the low five in rail.
 */
#define TBV_FIELD_BITS 3
#define TBV_SPARE_BITS (8 - TBV_FIELD_BITS)

static inline u8 tbv_wire_rail(const struct tbv_wire_frame *header)
{
	return header->rail % BIT(TBV_FIELD_BITS);
}

static inline u8 tbv_wire_type(const struct tbv_wire_frame *header)
{
	return header->type % BIT(TBV_FIELD_BITS);
}

/* In bytes, or 0 if the frame does not say. */
static inline u32 tbv_wire_length(const struct tbv_wire_frame *header)
{
	return (header->rail >> TBV_FIELD_BITS | header->type >> TBV_FIELD_BITS << TBV_SPARE_BITS) *
	       TBV_RECORD_ALIGN;
}

static inline void tbv_wire_state_length(struct tbv_wire_frame *header, u32 length)
{
	header->rail |= length / TBV_RECORD_ALIGN << TBV_FIELD_BITS;
	header->type |= length / TBV_RECORD_ALIGN >> TBV_SPARE_BITS << TBV_FIELD_BITS;
}

struct tbv_wire_probe {
	__le64 time;
} __packed;

#define TBV_NO_RAIL 0xff

struct tbv_wire_sack {
	__le64 probe_time;
	u8 probe_rail; /* TBV_NO_RAIL unless this answers a probe */
	u8 reserved[7];
	__le32 passed[TBV_MAX_RAILS]; /* the highest rail_seq seen on each rail */
	u8 held[TBV_MAX_WINDOW / 8]; /* bit seq % TBV_MAX_WINDOW, from ack on */
} __packed;

enum tbv_record_type {
	TBV_RECORD_RC = 1,
	TBV_RECORD_UC,
	TBV_RECORD_RESPONSE, /* to a READ or an atomic */
	TBV_RECORD_ACK, /* a struct tbv_wire_ack follows */
	TBV_RECORD_DISCONNECT, /* the source QP has stopped */
	TBV_RECORD_RECONNECT, /* the source QP is connected again after a reset */
	TBV_RECORD_DATAGRAM,
	TBV_RECORD_PACKET, /* a struct tbv_wire_packet follows, never cut */
};

enum tbv_record_flags {
	TBV_RECORD_FIRST = BIT(0), /* a struct tbv_wire_message comes before the payload */
	TBV_RECORD_LAST = BIT(1),
	TBV_RECORD_RETRY = BIT(2), /* the sender waits to hear that this is accepted */
};

struct tbv_wire_record {
	u8 type;
	u8 flags;
	__le16 length; /* of the payload, which is padded to TBV_RECORD_ALIGN */
	__le32 dest; /* QP number, then the requester's attempt; a datagram's kind */
	__le32 source; /* QP number, then the requester's reset count */
	__le32 number; /* RC: the message. UC: the credit used, this record included */
} __packed;

enum tbv_opcode {
	TBV_OP_SEND,
	TBV_OP_SEND_IMM,
	TBV_OP_SEND_INV,
	TBV_OP_WRITE,
	TBV_OP_WRITE_IMM,
	TBV_OP_READ,
	TBV_OP_COMPARE_SWAP,
	TBV_OP_FETCH_ADD,
	TBV_OP_ATOMIC_WRITE,
	TBV_OP_FLUSH,
	TBV_WIRE_OPCODES,
	TBV_OP_LOCAL = TBV_WIRE_OPCODES, /* runs in queue order and sends nothing */
};

enum tbv_message_flags {
	TBV_MESSAGE_SOLICITED = BIT(0),
	TBV_MESSAGE_FLUSH_GLOBAL = BIT(1),
	TBV_MESSAGE_FLUSH_PERSISTENT = BIT(2),
	TBV_MESSAGE_FLUSH_REGION = BIT(3), /* the whole region, not a range */
};

struct tbv_wire_message {
	__le64 address;
	__le32 key;
	__le32 length; /* of the message, or of the range that it reads or flushes */
	__le32 immediate; /* or the key to invalidate */
	u8 opcode;
	u8 flags;
	u8 reserved[2];
} __packed;

/* The payload of the three atomic requests. */
struct tbv_wire_atomic {
	__le64 operand;
	__le64 compare;
} __packed;

/* What an ACK record says of the requester's oldest unfinished message. */
enum tbv_syndrome {
	TBV_ACK, /* nothing beyond the record's number */
	TBV_ACK_ACCEPTED, /* a record with TBV_RECORD_RETRY was taken, so the rest may follow */
	TBV_NAK_RNR,
	TBV_NAK_NO_QP, /* no QP is connected there, or it expects another message */
	TBV_NAK_INVALID,
	TBV_NAK_ACCESS,
	TBV_NAK_OPERATION,
	TBV_NAK_EXPIRED, /* UC: it found no receive within uc_rnr_budget_ms */
	TBV_SYNDROMES,
};

/* The record's number is the first unfinished RC message, or the UC credit limit. */
struct tbv_wire_ack {
	u8 syndrome;
	u8 has_number;
	u8 rnr_timer; /* InfiniBand's code, with TBV_NAK_RNR */
	u8 reserved[5];
} __packed;

enum tbv_datagram_kind {
	TBV_DATAGRAM_IP,
	TBV_DATAGRAM_UD,
	TBV_DATAGRAM_ECHO,
	TBV_DATAGRAM_ECHO_REPLY,
	TBV_DATAGRAM_KINDS,
};

enum tbv_ud_flags {
	TBV_UD_IMMEDIATE = BIT(0),
	TBV_UD_SOLICITED = BIT(1),
};

/* Starts a TBV_DATAGRAM_UD. */
struct tbv_wire_ud {
	u8 source_gid[16];
	u8 dest_gid[16];
	__le32 source_qpn;
	__le32 dest_qpn;
	__le32 qkey;
	__le32 immediate;
	__le32 flow_label;
	u8 traffic_class;
	u8 hop_limit;
	u8 flags;
	u8 source_place; /* of source_gid in the sender's addresses, from 1. 0: not said. */
} __packed;

/* Marks a list of addresses. It overlays an echo's tag and number, which never gets this high. */
#define TBV_ADDRESSES_MARK 0xffffffff52444441ULL
#define TBV_ADDRESSES_ASK BIT(0) /* for the receiver's own list */
#define TBV_ADDRESSES_BRIDGED BIT(1) /* the netdev is a bridge's port, so its own do not work */
#define TBV_MAX_ADDRESSES 64
#define TBV_NO_VLAN 0xffff /* as in the RDMA core */

/* Starts a TBV_DATAGRAM_ECHO_REPLY. The sender's addresses follow, each at its GID's index. */
struct tbv_wire_address_list {
	__le64 mark;
	__le64 incarnation; /* the receiver's */
	__le32 version; /* rises with each change */
	__le32 flags;
} __packed;

#define TBV_ADDRESS_ON_NETDEV BIT(0) /* and not on a device above it */

/* An empty place is all zeros. */
struct tbv_wire_address {
	u8 ip[16]; /* IPv4 is mapped */
	u8 mac[6]; /* of the device that has it */
	__le16 vlan;
	u8 prefix_length;
	u8 flags;
	u8 reserved[6];
} __packed;

enum tbv_packet_type {
	TBV_PACKET_FRAME = 1,
	TBV_PACKET_FRAME_START, /* of a frame that was filled for a cable, and is too long */
	TBV_PACKET_FRAME_REST, /* that frame's header again, and then the rest of it */
	TBV_PACKET_HELLO,
	TBV_PACKET_ADVERT, /* for a neighbour */
};

/* What hosts relay. The payload follows the route. */
struct tbv_wire_packet {
	u8 type;
	u8 hosts;
	u8 reserved[6];
	__le64 route[]; /* host IDs, from the source to the destination */
} __packed;

#define TBV_MAX_PACKET \
	(TBV_FRAME_SIZE - sizeof(struct tbv_wire_frame) - sizeof(struct tbv_wire_record))

static inline u32 tbv_packet_header_size(u32 hosts)
{
	return sizeof(struct tbv_wire_packet) + hosts * sizeof(__le64);
}

#define TBV_LINK_RELAYS BIT(0) /* both of its ends do */

/* One cable that works. */
struct tbv_wire_link {
	__le64 host_id; /* these are the far host's */
	u8 name[TBV_NAME_SIZE];
	__le32 speed_mbps;
	__le32 flags;
} __packed;

/* One host's part of the map. */
struct tbv_wire_advert {
	__le64 host_id;
	__le64 sequence; /* rises with each change */
	u8 name[TBV_NAME_SIZE];
	u8 mac[ETH_ALEN];
	__le16 link_count;
	struct tbv_wire_link links[];
} __packed;

static_assert(BIT(TBV_FIELD_BITS) == TBV_MAX_RAILS);
static_assert(sizeof(struct tbv_wire_hello) == 160);
static_assert(sizeof(struct tbv_wire_keyed_hello) == 216);
static_assert(sizeof(struct tbv_wire_frame) == 24);
static_assert(sizeof(struct tbv_wire_sack) == 176);
static_assert(sizeof(struct tbv_wire_record) == 16);
static_assert(sizeof(struct tbv_wire_message) == 24);
static_assert(sizeof(struct tbv_wire_ud) == 56);
static_assert(sizeof(struct tbv_wire_address) == 32);
static_assert(sizeof(struct tbv_wire_link) == 80);
static_assert(sizeof(struct tbv_wire_advert) == 88);

/* Compares two numbers that wrap. */
static inline bool tbv_before(u32 a, u32 b)
{
	return (s32)(a - b) < 0;
}

#endif
