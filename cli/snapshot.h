/* SPDX-License-Identifier: GPL-2.0 */
/* The module's state at one time. docs/counters.md describes the format. */
#ifndef TBVERBS_SNAPSHOT_H
#define TBVERBS_SNAPSHOT_H

#include <json.h>
#include <stdbool.h>

#define SNAPSHOT_FORMAT "tbverbs-counters"
#define SNAPSHOT_VERSION 1

struct json_object *snapshot_take(void);

/* From a saved `tbverbs counters`, checked. */
struct json_object *snapshot_read(const char *path);

/* Exits with a message that names the file unless this holds all that a snapshot must. */
void snapshot_check(struct json_object *snapshot, const char *path);

/* Whether the module is of a release that has the map and the relay counters. */
bool can_relay(struct json_object *snapshot);

/* New for each load of the module. */
const char *snapshot_host_id(struct json_object *snapshot);

bool is_loopback(struct json_object *peer);
bool is_idle_loopback(struct json_object *peer);

/* Its rails are routes through other hosts: it is distant, or its own cable does not work. */
bool is_routed(struct json_object *peer);

/* Takes a peer, or a host of the map. A cable that has no peer knows only a name. */
bool leads_to(struct json_object *cable, struct json_object *peer);

/* Its link has gone, and its connections are kept for a while in case that returns. */
bool is_waiting(struct json_object *peer);

/* A peer keeps its place in the list and its counters when its host reloads and takes a new ID. */
struct json_object *same_peer(struct json_object *snapshot, struct json_object *other,
			      struct json_object *peer_in_other);

/*
 * A snapshot with the later one's states, and counters that start at the earlier one. Exits if a
 * counter ran backwards. Both are from one load of the module. Each peer's
 * "relay_queue_before" is the earlier one's "relay_queue_packets".
 */
struct json_object *snapshot_difference(struct json_object *before, struct json_object *after);

long long sum_of_rails(struct json_object *peer, const char *name);
long long rails_in_state(struct json_object *peer, const char *state);

/* Over the cables to this peer. */
long long sum_of_cables(struct json_object *snapshot, struct json_object *peer, const char *name);

#endif
