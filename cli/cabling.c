// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "cabling.h"
#include "fields.h"
#include "snapshot.h"

struct json_object *host_with_id(struct json_object *cabling, const char *id)
{
	return find(member(cabling, "hosts"), "host_id", id);
}

const char *label_of(struct json_object *cabling, const char *id)
{
	struct json_object *host = host_with_id(cabling, id);

	return host ? text(host, "label") : id;
}

const char *far_end(struct json_object *cable, const char *id)
{
	if (text_is(cable, "from_host_id", id))
		return text(cable, "to_host_id");
	return text_is(cable, "to_host_id", id) ? text(cable, "from_host_id") : NULL;
}

bool joins(struct json_object *cable, const char *one_id, const char *other_id)
{
	const char *end = far_end(cable, one_id);

	return end && !strcmp(end, other_id);
}

static bool has_problem(struct json_object *host)
{
	return member(host, "problem") && !text_is(host, "problem", "none");
}

/* A host takes a new ID with each load of the module, and the map may still hold its old one. */
static const char *present_id(struct json_object *snapshot, const char *id)
{
	struct json_object *hosts = member(snapshot, "hosts"), *old = find(hosts, "host_id", id);
	struct json_object *peer = find(member(snapshot, "peers"), "address", text(old, "address"));

	if (!old || number(old, "reachable") || has_problem(old))
		return id;
	for (size_t i = 0; i < length(hosts); i++)
		if (number(item(hosts, i), "reachable") &&
		    text_is(item(hosts, i), "address", text(old, "address")))
			return text(item(hosts, i), "host_id");
	return peer ? text(peer, "host_id") : id;
}

static struct json_object *add_host(struct json_object *cabling, const char *id, const char *name,
				    const char *kind)
{
	struct json_object *host = host_with_id(cabling, id);

	if (host)
		return host;
	host = append(member(cabling, "hosts"), new_record());
	put_text(host, "name", name);
	put_text(host, "host_id", id);
	put_text(host, "kind", kind);
	put_flag(host, "reachable", !strcmp(kind, "self") || !strcmp(kind, "relay"));
	return host;
}

static void add_mapped_hosts(struct json_object *cabling, struct json_object *snapshot)
{
	struct json_object *mapped = member(snapshot, "hosts");

	put_number(add_host(cabling, snapshot_host_id(snapshot), text(snapshot, "host"), "self"),
		   "hops", 0);
	for (size_t i = 0; i < length(mapped); i++) {
		struct json_object *entry = item(mapped, i), *host;
		const char *id = text(entry, "host_id"), *kind = "lost";

		if (strcmp(present_id(snapshot, id), id) != 0)
			continue;
		if (has_problem(entry))
			kind = "unusable";
		else if (number(entry, "reachable"))
			kind = "relay";
		host = add_host(cabling, id, text(entry, "name"), kind);
		if (has_problem(entry))
			share(host, entry, "problem");
		else if (number(entry, "reachable"))
			share(host, entry, "hops");
	}
}

static struct json_object *add_cable(struct json_object *cabling, const char *from, const char *to,
				     struct json_object *source, const char *state)
{
	struct json_object *cable = append(member(cabling, "cables"), new_record());

	put_text(cable, "from_host_id", from);
	put_text(cable, "to_host_id", to);
	put_number(cable, "speed_mbps", number(source, "speed_mbps"));
	put_text(cable, "state", state);
	return cable;
}

/* Whether what the host lists is news, and not the last that was heard of it. */
static bool is_heard(struct json_object *host)
{
	return text_is(host, "kind", "self") || text_is(host, "kind", "relay") ||
	       text_is(host, "kind", "unusable");
}

/* The same cable as its other end has listed it. Two between one pair may differ in speed. */
static struct json_object *other_half(struct json_object *cabling, const char *from, const char *to,
				      long long speed)
{
	struct json_object *cables = member(cabling, "cables"), *half = NULL;

	for (size_t i = 0; i < length(cables); i++) {
		struct json_object *cable = item(cables, i);

		if (text_is(cable, "from_host_id", to) && text_is(cable, "to_host_id", from) &&
		    !member(cable, "paired") && (!half || number(cable, "speed_mbps") == speed))
			half = cable;
	}
	return half;
}

static void add_link(struct json_object *cabling, struct json_object *link, const char *from,
		     const char *to)
{
	struct json_object *half = other_half(cabling, from, to, number(link, "speed_mbps"));
	bool heard = is_heard(host_with_id(cabling, from)), plain = !number(link, "remote_relays");
	struct json_object *remote =
		add_host(cabling, to, text(link, "remote_name"), plain ? "plain" : "unknown");
	const char *state = "down";

	/* It has stopped relaying, and its last list is still in the map. */
	if (heard && plain && text_is(remote, "kind", "lost"))
		put_text(remote, "kind", "plain");

	if (!heard && !is_heard(remote))
		state = "unknown";
	else if (half || (heard && plain))
		state = "up";

	if (half) {
		put_flag(half, "paired", true);
		put_text(half, "state", state);
	} else {
		add_cable(cabling, from, to, link, state);
	}
}

static void add_links(struct json_object *cabling, struct json_object *snapshot)
{
	struct json_object *links = member(snapshot, "links");

	for (size_t i = 0; i < length(links); i++) {
		struct json_object *link = item(links, i);
		const char *from = text(link, "host_id");

		if (host_with_id(cabling, from))
			add_link(cabling, link, from,
				 present_id(snapshot, text(link, "remote_host_id")));
	}
}

/* Finds one of this host's own cables among those of the map, or adds it. */
static struct json_object *name_cable(struct json_object *cabling, struct json_object *snapshot,
				      const char *id, struct json_object *local)
{
	struct json_object *cables = member(cabling, "cables"), *found = NULL;
	const char *own_id = snapshot_host_id(snapshot);

	for (size_t i = 0; i < length(cables); i++) {
		struct json_object *cable = item(cables, i);

		if (joins(cable, own_id, id) && !member(cable, "name") &&
		    (!found || number(cable, "speed_mbps") == number(local, "speed_mbps")))
			found = cable;
	}
	if (!found)
		found = add_cable(cabling, own_id, id, local, "down");
	share(found, local, "name");
	return found;
}

static void add_cable_to_peer(struct json_object *cabling, struct json_object *snapshot,
			      struct json_object *local)
{
	const char *id = text(local, "host_id");
	struct json_object *peer = find(member(snapshot, "peers"), "host_id", id);
	struct json_object *cable = name_cable(cabling, snapshot, id, local);
	struct json_object *host = add_host(cabling, id, text(local, "remote_name"), "plain");
	bool works = number(local, "rails_running") && !number(local, "remote_port_down") &&
		     rails_in_state(peer, "up") && !is_routed(peer);

	if (!works || is_heard(host))
		return;

	/* One of the two does not relay, so only this host's own view shows the cable to work. */
	put_text(cable, "state", "up");
	put_text(host, "kind", "plain");
	put_flag(host, "reachable", true);
	put_number(host, "hops", 1);
}

/* The one host of the map with that name, or NULL. A cable that has no peer knows no more. */
static struct json_object *only_namesake(struct json_object *cabling, const char *name)
{
	struct json_object *hosts = member(cabling, "hosts"), *found = NULL;

	for (size_t i = 1; i < length(hosts); i++) {
		if (!text_is(item(hosts, i), "name", name))
			continue;
		if (found)
			return NULL;
		found = item(hosts, i);
	}
	return found;
}

static void add_cable_to_stranger(struct json_object *cabling, struct json_object *snapshot,
				  struct json_object *local)
{
	struct json_object *mac = find(member(snapshot, "macs"), "name", text(local, "name"));
	struct json_object *host = mac ? NULL : only_namesake(cabling, text(local, "remote_name"));
	bool up = text_is(mac, "state", "up");
	struct json_object *cable;

	if (!host) {
		host = add_host(cabling, text(local, "name"), text(local, "remote_name"),
				mac ? "mac" : "stranger");
		put_flag(host, "reachable", up);
	}
	cable = name_cable(cabling, snapshot, text(host, "host_id"), local);
	put_text(cable, "state", up ? "up" : "down");
	if (has_problem(local))
		share(cable, local, "problem");
}

static void add_labels(struct json_object *cabling)
{
	struct json_object *hosts = member(cabling, "hosts"), *cables = member(cabling, "cables");

	for (size_t i = 0; i < length(hosts); i++) {
		struct json_object *host = item(hosts, i);
		const char *name = text(host, "name");
		bool ambiguous = !*name;

		for (size_t j = 0; j < length(hosts); j++)
			ambiguous |= j != i && text_is(item(hosts, j), "name", name);
		if (ambiguous)
			put_format(host, "label", "%s(%s)", name, text(host, "host_id"));
		else
			put_text(host, "label", name);
	}
	for (size_t i = 0; i < length(cables); i++) {
		struct json_object *cable = item(cables, i);

		json_object_object_del(cable, "paired");
		put_text(cable, "from", label_of(cabling, text(cable, "from_host_id")));
		put_text(cable, "to", label_of(cabling, text(cable, "to_host_id")));
	}
}

struct json_object *cabling_of(struct json_object *snapshot)
{
	struct json_object *cabling = new_record(), *locals = member(snapshot, "cables");

	put(cabling, "hosts", new_list());
	put(cabling, "cables", new_list());
	add_mapped_hosts(cabling, snapshot);
	add_links(cabling, snapshot);
	for (size_t i = 0; i < length(locals); i++)
		if (member(item(locals, i), "host_id"))
			add_cable_to_peer(cabling, snapshot, item(locals, i));
	/* Last, so that an idle cable does not take the place of a working one to the same host. */
	for (size_t i = 0; i < length(locals); i++)
		if (!member(item(locals, i), "host_id"))
			add_cable_to_stranger(cabling, snapshot, item(locals, i));
	add_labels(cabling);
	return cabling;
}
