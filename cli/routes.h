/* SPDX-License-Identifier: GPL-2.0 */
/* The ways to a peer that lead through other hosts. */
#ifndef TBVERBS_ROUTES_H
#define TBVERBS_ROUTES_H

#include <json.h>
#include <stdbool.h>

/*
 * For each: the relays in order from here, as "via" and "via_host_ids", its "state", and as
 * "speed_mbps" that of its slowest step. The cabling is from the peer's snapshot.
 */
struct json_object *routes_to(struct json_object *cabling, struct json_object *peer);

bool route_uses(struct json_object *cabling, struct json_object *peer, struct json_object *route,
		struct json_object *cable);

/* Adds "route", which is "direct", "relayed" or "none", "hops" and "routes". */
void add_routes(struct json_object *record, struct json_object *cabling, struct json_object *peer);
void print_routes(struct json_object *record);

#endif
