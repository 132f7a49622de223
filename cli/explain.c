// SPDX-License-Identifier: GPL-2.0
/* tbverbs explain: matches snapshots with each other, then does the sums. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "account.h"
#include "cabling.h"
#include "commands.h"
#include "fields.h"
#include "judge.h"
#include "mac.h"
#include "relay_account.h"
#include "routes.h"
#include "snapshot.h"
#include "words.h"

/* Fewer frames than this may all be on their way. */
#define FRAMES_THAT_MUST_SHOW 8

/* One load of the module on one host. */
struct end {
	const char *path;
	struct json_object *before; /* NULL: its counters run from the load */
	struct json_object *after;
	struct json_object *change;
	struct json_object *cabling;
};

static const char *host_of(const struct end *end)
{
	return text(end->after, "host");
}

static void add_snapshot(struct end *end, struct json_object *snapshot, const char *path)
{
	long long later = number(snapshot, "uptime_us") - number(end->after, "uptime_us");

	if (!end->after) {
		end->after = snapshot;
		end->path = path;
	} else if (end->before) {
		fail("%s is a third snapshot of %s; give one before and one after", path,
		     host_of(end));
	} else if (!later) {
		fail("%s and %s are the same snapshot", end->path, path);
	} else {
		end->before = later > 0 ? end->after : snapshot;
		end->after = later > 0 ? snapshot : end->after;
	}
}

static bool same_machine(struct json_object *one, struct json_object *other)
{
	return text_is(one, "host", text(other, "host")) &&
	       text_is(member(one, "device"), "address", text(member(other, "device"), "address"));
}

static struct end *end_for(struct end *ends, struct json_object *snapshot, const char *path)
{
	for (struct end *end = ends; end < ends + MAX_HOSTS; end++) {
		if (!end->after ||
		    !strcmp(snapshot_host_id(end->after), snapshot_host_id(snapshot)))
			return end;
		if (same_machine(end->after, snapshot))
			fail("%s reloaded the module or rebooted between %s and %s, "
			     "which reset its counters",
			     host_of(end), end->path, path);
	}
	fail("%s is from one host more than the %d of a cluster", path, MAX_HOSTS);
}

static void load(struct end *ends, const char *path)
{
	struct json_object *snapshot = snapshot_read(path);

	add_snapshot(end_for(ends, snapshot, path), snapshot, path);
}

static struct json_object *view_of(const struct end *viewer, const struct end *viewed)
{
	struct json_object *peers = member(viewer->change, "peers");
	struct json_object *peer = find(peers, "host_id", snapshot_host_id(viewed->after));

	if (peer)
		return peer;
	if (find(peers, "address", text(member(viewed->after, "device"), "address")))
		fail("%s and %s do not match: %s reloaded the module or rebooted between them",
		     viewer->path, viewed->path, host_of(viewed));
	fail("%s and %s are not two ends of one link: %s has never had %s as a peer", viewer->path,
	     viewed->path, host_of(viewer), host_of(viewed));
}

static void judge_view(struct json_object *findings, const struct end *end,
		       struct json_object *peer)
{
	judge_sums(findings, host_of(end), same_peer(end->after, end->change, peer));
	if (!is_loopback(peer))
		judge_silence(findings, host_of(end), peer);
	judge_waiting(findings, host_of(end), peer, WARNING);
	judge_errors(findings, host_of(end), peer);
	judge_loss(findings, host_of(end), peer, NOTE);
}

/* Each of the sender's present routes, as one text. */
static void add_via(struct json_object *account, const struct end *from, struct json_object *sender)
{
	struct json_object *routes = routes_to(from->cabling, sender);
	struct json_object *via = put(account, "via", new_list());

	for (size_t i = 0; i < length(routes); i++) {
		char *relays = joined(member(item(routes, i), "via"), ", ");

		append_text(via, relays);
		free(relays);
	}
	json_object_put(routes);
}

static void explain_direction(struct json_object *result, const struct end *from,
			      const struct end *to)
{
	struct json_object *sender = view_of(from, to), *receiver = view_of(to, from);
	struct json_object *findings = member(result, "findings");
	bool dead = number(sender, "tx_frames") >= FRAMES_THAT_MUST_SHOW &&
		    !number(receiver, "rx_frames");

	add_via(append(member(result, "directions"),
		       account_for(host_of(from), sender, host_of(to), receiver)),
		from, sender);
	if (dead && number(sender, "routed_tx_frames"))
		report_silent_route(findings, host_of(from), sender);
	else if (dead)
		report_dead_direction(findings, host_of(from), host_of(to),
				      "frames were sent, and not one arrived");
	judge_view(findings, from, sender);
}

static void note_earlier_links(struct json_object *result, const struct end *one,
			       const struct end *other)
{
	struct json_object *directions = member(result, "directions"), *finding;
	size_t last = length(directions) - 1;

	if (!number(item(directions, last - 1), "unaccounted") &&
	    !number(item(directions, last), "unaccounted"))
		return;
	if (number(view_of(one, other), "binds") <= number(view_of(other, one), "binds"))
		return;

	finding = add_finding(member(result, "findings"), NOTE, "earlier-links",
			      "%s may count links from before %s loaded the module, "
			      "so the two ends need not balance.",
			      host_of(one), host_of(other));
	set_fix(finding,
		"Take a snapshot on each host before a run and after it, and give them all.");
}

static void explain_pair(struct json_object *result, const struct end *one, const struct end *other)
{
	explain_direction(result, one, other);
	explain_direction(result, other, one);
	note_earlier_links(result, one, other);
	note_earlier_links(result, other, one);
}

/* Under any ID, so that view_of() can tell of a reload. */
static bool has_met(const struct end *viewer, const struct end *viewed)
{
	struct json_object *peers = member(viewer->change, "peers");

	return find(peers, "host_id", snapshot_host_id(viewed->after)) ||
	       find(peers, "address", text(member(viewed->after, "device"), "address"));
}

static bool are_peers(const struct end *one, const struct end *other)
{
	return one != other && has_met(one, other) && has_met(other, one);
}

/* Not every two hosts need be peers, as one may not relay. But each must have some peer here. */
static void check_belongs(const struct end *ends, size_t count, const struct end *end)
{
	if (!ends->before != !end->before)
		fail("there are two snapshots of %s but one of %s; give as many of each",
		     host_of(end->before ? end : ends), host_of(end->before ? ends : end));
	for (size_t i = 0; i < count; i++)
		if (are_peers(end, &ends[i]))
			return;
	if (count > 2)
		fail("%s is from %s, which has never been a peer of the other hosts", end->path,
		     host_of(end));
}

static void explain_pairs(struct json_object *result, const struct end *ends, size_t count)
{
	for (size_t i = 0; i < count; i++)
		check_belongs(ends, count, &ends[i]);
	for (size_t i = 0; i < count; i++)
		for (size_t j = i + 1; j < count; j++)
			if (count == 2 || are_peers(&ends[i], &ends[j]))
				explain_pair(result, &ends[i], &ends[j]);
}

static void explain_one_end(struct json_object *result, const struct end *end)
{
	struct json_object *directions = member(result, "directions");
	struct json_object *peers = member(end->change, "peers");

	for (size_t i = 0; i < length(peers); i++) {
		struct json_object *peer = item(peers, i);
		const char *name = text(peer, "name");

		if (is_idle_loopback(peer))
			continue;
		add_via(append(directions, account_for(host_of(end), peer, name, NULL)), end, peer);
		append(directions, account_for(name, NULL, host_of(end), peer));
		judge_view(member(result, "findings"), end, peer);
	}
	share(result, end->change, "macs");
	for (size_t i = 0; i < length(member(result, "macs")); i++)
		judge_mac_traffic(member(result, "findings"), item(member(result, "macs"), i),
				  WARNING);
}

static bool is_among(const struct end *ends, size_t count, struct json_object *peer)
{
	for (size_t i = 0; i < count; i++)
		if (text_is(peer, "host_id", snapshot_host_id(ends[i].after)))
			return true;
	return false;
}

static void explain_relaying(struct json_object *result, const struct end *ends, size_t count)
{
	struct json_object *accounts = put(result, "relays", new_list());
	struct json_object *findings = member(result, "findings");
	bool complete = true;

	for (const struct end *end = ends; end < ends + count; end++) {
		struct json_object *peers = member(end->change, "peers");

		if (!can_relay(end->change))
			continue;
		append(accounts, relay_account_for(end->change));
		for (size_t i = 0; i < length(peers); i++) {
			struct json_object *peer = item(peers, i);

			judge_refused_packets(findings, host_of(end), peer);
			judge_relay_drops(findings, host_of(end), peer, NOTE);
			if (number(peer, "relay_tx_packets") || number(peer, "relay_rx_packets"))
				complete &= is_among(ends, count, peer);
		}
	}
	if (complete && length(accounts))
		put(result, "relay_total", relay_total_of(accounts));
}

static void print_explanation(struct json_object *result)
{
	struct json_object *directions = member(result, "directions");
	struct json_object *macs = member(result, "macs");

	if (member(result, "interval_us"))
		printf("Over %s:\n\n", duration(number(result, "interval_us") * 1e3).text);
	if (!length(directions) && !length(macs))
		puts("There is no peer, so no frame went anywhere.");
	for (size_t i = 0; i < length(directions); i++)
		print_account(item(directions, i));
	print_relay_accounts(member(result, "relays"), member(result, "relay_total"));
	for (size_t i = 0; i < length(macs); i++)
		print_mac_account(item(macs, i));
	if (length(directions))
		puts(ABOUT_FRAMES "\n");
	if (length(macs))
		puts(ABOUT_CABLE_NAMES "\n");
	print_findings(member(result, "findings"));
	if (findings_status(member(result, "findings")) == EXIT_FINE)
		printf("%sNothing is stuck.%s\n", colour(GREEN), colour(PLAIN));
}

enum exit_status run_explain(const struct options *options)
{
	struct json_object *result = new_record();
	struct end ends[MAX_HOSTS] = { 0 };
	size_t count = 0;
	enum exit_status status;

	for (int i = 0; i < options->operand_count; i++)
		load(ends, options->operands[i]);
	while (count < MAX_HOSTS && ends[count].after)
		count++;
	for (struct end *end = ends; end < ends + count; end++) {
		end->cabling = cabling_of(end->after);
		end->change = end->before ? snapshot_difference(end->before, end->after) :
					    json_object_get(end->after);
	}

	share(result, ends[0].change, "interval_us");
	put(result, "directions", new_list());
	put(result, "findings", new_list());
	if (count > 1)
		explain_pairs(result, ends, count);
	else
		explain_one_end(result, &ends[0]);
	explain_relaying(result, ends, count);

	if (options->json)
		print_json(result);
	else
		print_explanation(result);
	status = findings_status(member(result, "findings"));

	for (struct end *end = ends; end < ends + count; end++) {
		json_object_put(end->cabling);
		json_object_put(end->before);
		json_object_put(end->after);
		json_object_put(end->change);
	}
	json_object_put(result);
	return status;
}
