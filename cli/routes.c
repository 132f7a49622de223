// SPDX-License-Identifier: GPL-2.0
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "cabling.h"
#include "fields.h"
#include "output.h"
#include "routes.h"
#include "snapshot.h"

/* The hosts along a route are numbered from this one, which is 0, to the peer. */
static const char *id_along(struct json_object *cabling, struct json_object *peer,
			    struct json_object *route, size_t place)
{
	struct json_object *relays = member(route, "via_host_ids");

	if (!place)
		return text(item(member(cabling, "hosts"), 0), "host_id");
	if (place > length(relays))
		return text(peer, "host_id");
	return json_object_get_string(item(relays, place - 1));
}

static bool is_step(struct json_object *cabling, struct json_object *peer,
		    struct json_object *route, size_t step, struct json_object *cable)
{
	return text_is(cable, "state", "up") && joins(cable, id_along(cabling, peer, route, step),
						      id_along(cabling, peer, route, step + 1));
}

bool route_uses(struct json_object *cabling, struct json_object *peer, struct json_object *route,
		struct json_object *cable)
{
	for (size_t step = 0; step <= length(member(route, "via")); step++)
		if (is_step(cabling, peer, route, step, cable))
			return true;
	return false;
}

static long long speed_of(struct json_object *cabling, struct json_object *peer,
			  struct json_object *route)
{
	struct json_object *cables = member(cabling, "cables");
	long long slowest = LLONG_MAX;

	for (size_t step = 0; step <= length(member(route, "via")); step++) {
		long long speed = 0;

		for (size_t i = 0; i < length(cables); i++)
			if (is_step(cabling, peer, route, step, item(cables, i)))
				speed = checked_sum(speed, number(item(cables, i), "speed_mbps"));
		if (speed < slowest)
			slowest = speed;
	}
	return slowest;
}

struct json_object *routes_to(struct json_object *cabling, struct json_object *peer)
{
	struct json_object *routes = new_list(), *rails = member(peer, "rails");

	for (size_t i = 0; i < length(rails); i++) {
		struct json_object *rail = item(rails, i), *route, *names, *ids;

		if (!*text(rail, "rail_route") || text_is(rail, "rail_state", "down"))
			continue;
		route = append(routes, new_record());
		names = put(route, "via", new_list());
		ids = put(route, "via_host_ids", split_at_commas(text(rail, "rail_route")));
		for (size_t j = 0; j < length(ids); j++)
			append_text(names, label_of(cabling, json_object_get_string(item(ids, j))));
		put_text(route, "state", text(rail, "rail_state"));
		put_number(route, "speed_mbps", speed_of(cabling, peer, route));
	}
	return routes;
}

void add_routes(struct json_object *record, struct json_object *cabling, struct json_object *peer)
{
	/* A module that cannot relay gives no hops. */
	long long hops = member(peer, "hops") ? number(peer, "hops") :
						!is_loopback(peer) && rails_in_state(peer, "up");

	if (is_routed(peer))
		put_text(record, "route", "relayed");
	else
		put_text(record, "route", hops ? "direct" : "none");
	put_number(record, "hops", hops);
	put(record, "routes", routes_to(cabling, peer));
}

void print_routes(struct json_object *record)
{
	struct json_object *routes = member(record, "routes");

	if (text_is(record, "route", "direct"))
		puts("  route        direct");
	for (size_t i = 0; i < length(routes); i++) {
		struct json_object *route = item(routes, i);
		char *relays = joined(member(route, "via"), ", ");

		printf("  %-12s via %s", i ? "" : "route", relays);
		if (!text_is(route, "state", "up"))
			printf(" (no answer yet)");
		else if (number(route, "speed_mbps"))
			printf(" (%s)", bit_rate(number(route, "speed_mbps") * 1e6).text);
		putchar('\n');
		free(relays);
	}
}
