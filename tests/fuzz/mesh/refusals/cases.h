/* SPDX-License-Identifier: GPL-2.0 */
/* Packets and HELLOs that no engine would send, and what a host in a ring makes of them. */
#ifndef FUZZ_MESH_CASES_H
#define FUZZ_MESH_CASES_H

#include <asm/byteorder.h>
#include <linux/string.h>

#include "tests/fuzz/mesh/others.h"

#define SHORT 64

static struct port *const left = &node.ports[0];
static struct port *const right = &node.ports[1];
static struct port *const spare = &node.ports[2];

/* The latest packet that the host sent, and the neighbour that it went to. */
extern struct message last_sent;
extern u64 last_sent_to;

/* Names a case, and gives it a new host in a ring, which requires those keys if any. */
void begin_keyed(const char *name, u8 keys);
void begin(const char *name);

/* NULL if the host has no such peer, or no such advert. */
struct member *peer_with(u64 host_id);
const struct tbv_map_entry *entry_of(u64 host_id);

/* Sends it from the left, and checks that it counts there under that fate and no other. */
void check_fate(const struct message *packet, enum tbv_packet_fate fate);

/* The same, and that it changes no map, reaches no stream and draws no packet. */
void check_dropped(const struct message *packet, enum tbv_packet_fate fate);

/* The host still relays, and still answers the opposite host by its routes. */
void check_ring_works(void);

void test_routes(void);
void test_routed(void);
void test_adverts(void);
void test_floods(void);
void test_keys(void);

#endif
