// SPDX-License-Identifier: GPL-2.0
/* What the map shows to be wrong beyond this host's own cables. */
#include <stdlib.h>

#include "cabling.h"
#include "fields.h"
#include "judge.h"
#include "routes.h"
#include "snapshot.h"

#define TURN_RELAY_ON "`echo 1 | sudo tee " PARAMETERS "/relay`"

static bool has_relaying_neighbour(struct json_object *snapshot)
{
	return sum_of(member(snapshot, "cables"), "remote_relays");
}

/* The checks of this host's own cables give the cause for such a host. */
static bool is_plugged_in_here(struct json_object *snapshot, struct json_object *host)
{
	struct json_object *cables = member(snapshot, "cables");

	for (size_t i = 0; i < length(cables); i++) {
		struct json_object *cable = item(cables, i);

		/* A host of another wire version has a new ID, and tells no MAC address. */
		if (leads_to(cable, host) || (text_is(cable, "problem", "no_common_version") &&
					      text_is(cable, "remote_name", text(host, "name"))))
			return true;
	}
	return false;
}

/* What lies between a lost host and the part of the cluster that is still there. */
static void add_gaps(struct json_object *gaps, struct json_object *snapshot,
		     struct json_object *cabling, struct json_object *lost)
{
	struct json_object *cables = member(cabling, "cables");
	const char *name = text(lost, "label");

	for (size_t i = 0; i < length(cables); i++) {
		const char *id = far_end(item(cables, i), text(lost, "host_id"));
		struct json_object *other = id ? host_with_id(cabling, id) : NULL;

		if (text_is(other, "kind", "plain") &&
		    find(member(snapshot, "hosts"), "host_id", id))
			append_format(gaps, "%s no longer relays for %s", text(other, "label"),
				      name);
		else if (number(other, "reachable"))
			append_format(gaps, "the cable between %s and %s carries nothing",
				      text(other, "label"), name);
	}
}

static void report_split(struct json_object *findings, struct json_object *lost,
			 struct json_object *gaps)
{
	char *names = joined(lost, ", "), *causes = joined(gaps, "; ");
	struct json_object *finding =
		add_finding(findings, ERROR, "cluster-split",
			    "The cluster is split: this host no longer reaches %s%s%s.", names,
			    *causes ? ", because " : "", causes);

	set_fix(finding,
		"Plug that cable in, and see that the hosts at its ends are on, run the module and "
		"relay; `tbverbs doctor` there says more, and `tbverbs map` draws it. If a host has "
		"left for good, reloading the module here forgets it.");
	free(names);
	free(causes);
}

static void judge_lost_hosts(struct json_object *findings, struct json_object *snapshot,
			     struct json_object *cabling)
{
	struct json_object *hosts = member(cabling, "hosts"), *lost = new_list(),
			   *gaps = new_list();

	for (size_t i = 0; i < length(hosts); i++) {
		struct json_object *host = item(hosts, i);

		if (!text_is(host, "kind", "lost"))
			continue;
		add_gaps(gaps, snapshot, cabling, host);
		if (!is_plugged_in_here(snapshot, host))
			append_text(lost, text(host, "label"));
	}
	if (length(lost))
		report_split(findings, lost, gaps);
	json_object_put(lost);
	json_object_put(gaps);
}

static void judge_plain_host(struct json_object *findings, struct json_object *cabling,
			     struct json_object *host)
{
	struct json_object *cables = member(cabling, "cables"), *finding;

	for (size_t i = 0; i < length(cables); i++) {
		const char *id = far_end(item(cables, i), text(host, "host_id"));

		if (!id || !text_is(item(cables, i), "state", "up"))
			continue;
		finding = add_finding(findings, WARNING, "host-does-not-relay",
				      "%s, on a cable of %s, does not relay, so this host cannot "
				      "reach it or any host behind it.",
				      text(host, "label"), label_of(cabling, id));
		set_fix(finding, "There, run " TURN_RELAY_ON ". If there is no such file, install "
				 "this release there and reload the module.");
		return;
	}
}

static void judge_unusable_host(struct json_object *findings, struct json_object *host)
{
	const char *name = text(host, "label");

	if (text_is(host, "problem", "same_address"))
		set_fix(add_finding(findings, ERROR, "same-identity",
				    "%s has the MAC address of another host in the cluster: one "
				    "disk is a clone of the other.",
				    name),
			RENEW_MACHINE_ID);
	else if (text_is(host, "problem", "no_room"))
		set_fix(add_finding(findings, ERROR, "too-many-hosts",
				    "This host has no room for %s: a cluster has at most 32 hosts.",
				    name),
			"Cable no more than that together. If there are fewer, reload the module "
			"here, which forgets those that have left.");
	else
		set_fix(add_finding(findings, ERROR, "host-not-admitted",
				    "This host could not make %s a peer: %s.", name,
				    text_is(host, "problem", "no_memory") ? "there was no memory" :
									    text(host, "problem")),
			"Free some memory here, and read `dmesg`.");
}

static void add_if_routed_over(struct json_object *names, struct json_object *cabling,
			       struct json_object *peer, struct json_object *cable)
{
	struct json_object *routes = routes_to(cabling, peer);
	bool uses = false;

	for (size_t i = 0; i < length(routes); i++)
		uses |= route_uses(cabling, peer, item(routes, i), cable);
	if (uses)
		append_text(names, label_of(cabling, text(peer, "host_id")));
	json_object_put(routes);
}

static void judge_distant_cable(struct json_object *findings, struct json_object *peers,
				struct json_object *cabling, struct json_object *cable)
{
	struct json_object *slowed, *finding;
	char *names;

	if (!is_slow(cable))
		return;

	slowed = new_list();
	for (size_t i = 0; i < length(peers); i++)
		add_if_routed_over(slowed, cabling, item(peers, i), cable);
	names = joined(slowed, ", ");
	if (length(slowed)) {
		finding = add_finding(findings, WARNING, "slow-route",
				      "The cable between %s and %s trained at %s, not at 40 Gbit/s "
				      "or more, and is on the route to %s.",
				      text(cable, "from"), text(cable, "to"),
				      bit_rate(number(cable, "speed_mbps") * 1e6).text, names);
		set_fix(finding, RETRAIN_CABLE);
	}
	free(names);
	json_object_put(slowed);
}

static void judge_map(struct json_object *findings, struct json_object *snapshot)
{
	struct json_object *cabling = cabling_of(snapshot);
	struct json_object *hosts = member(cabling, "hosts"), *cables = member(cabling, "cables");

	judge_lost_hosts(findings, snapshot, cabling);
	for (size_t i = 0; i < length(hosts); i++) {
		struct json_object *host = item(hosts, i);

		if (text_is(host, "kind", "unusable"))
			judge_unusable_host(findings, host);
		else if (text_is(host, "kind", "plain") && !number(host, "reachable") &&
			 !is_plugged_in_here(snapshot, host))
			judge_plain_host(findings, cabling, host);
	}
	/* Only this host's own cables have names, and judge_cable() has seen those. */
	for (size_t i = 0; i < length(cables); i++)
		if (!member(item(cables, i), "name"))
			judge_distant_cable(findings, member(snapshot, "peers"), cabling,
					    item(cables, i));
	json_object_put(cabling);
}

void judge_cluster(struct json_object *findings, struct json_object *snapshot)
{
	struct json_object *device = member(snapshot, "device"), *finding;

	if (number(device, "relay")) {
		judge_map(findings, snapshot);
	} else if (can_relay(snapshot) && has_relaying_neighbour(snapshot)) {
		finding =
			add_finding(findings, WARNING, "relay-off",
				    "A neighbour relays, but relay=0 here: this host reaches only "
				    "its neighbours, and joins none of them to another.");
		set_fix(finding, "Run " TURN_RELAY_ON ", and take relay=0 out of /etc/modprobe.d.");
	}
}
