// SPDX-License-Identifier: GPL-2.0
/* tbverbs explain: matches snapshots with each other, then does the sums. */
#include <stdio.h>
#include <string.h>

#include "account.h"
#include "commands.h"
#include "document.h"
#include "fields.h"
#include "judge.h"
#include "mac.h"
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
	for (struct end *end = ends; end < ends + 2; end++) {
		if (!end->after ||
		    !strcmp(snapshot_host_id(end->after), snapshot_host_id(snapshot)))
			return end;
		if (same_machine(end->after, snapshot))
			fail("%s reloaded the module or rebooted between %s and %s, "
			     "which reset its counters",
			     host_of(end), end->path, path);
	}
	fail("%s is from a third host, %s; give the two ends of one link", path,
	     text(snapshot, "host"));
}

static void load(struct end *ends, const char *path)
{
	struct json_object *snapshot =
		document_read(path, SNAPSHOT_FORMAT, SNAPSHOT_VERSION, "tbverbs counters");

	snapshot_check(snapshot, path);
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

static void explain_direction(struct json_object *result, const struct end *from,
			      const struct end *to)
{
	struct json_object *sender = view_of(from, to), *receiver = view_of(to, from);
	struct json_object *findings = member(result, "findings");

	append(member(result, "directions"),
	       account_for(host_of(from), sender, host_of(to), receiver));
	if (number(sender, "tx_frames") >= FRAMES_THAT_MUST_SHOW && !number(receiver, "rx_frames"))
		report_dead_direction(findings, host_of(from), host_of(to),
				      "frames were sent, and not one arrived");
	judge_view(findings, from, sender);
}

static void note_earlier_links(struct json_object *result, const struct end *one,
			       const struct end *other)
{
	struct json_object *directions = member(result, "directions"), *finding;

	if (!number(item(directions, 0), "unaccounted") &&
	    !number(item(directions, 1), "unaccounted"))
		return;
	if (number(view_of(one, other), "binds") <= number(view_of(other, one), "binds"))
		return;

	finding = add_finding(member(result, "findings"), NOTE, "earlier-links",
			      "%s may count links from before %s loaded the module, "
			      "so the two ends need not balance.",
			      host_of(one), host_of(other));
	set_fix(finding,
		"Take a snapshot on both hosts before a run and after it, and give all four.");
}

static void explain_both_ends(struct json_object *result, const struct end *ends)
{
	if (!ends[0].before != !ends[1].before)
		fail("there are two snapshots of %s but one of %s; give as many of each",
		     host_of(&ends[!ends[0].before]), host_of(&ends[!ends[1].before]));

	explain_direction(result, &ends[0], &ends[1]);
	explain_direction(result, &ends[1], &ends[0]);
	note_earlier_links(result, &ends[0], &ends[1]);
	note_earlier_links(result, &ends[1], &ends[0]);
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
		append(directions, account_for(host_of(end), peer, name, NULL));
		append(directions, account_for(name, NULL, host_of(end), peer));
		judge_view(member(result, "findings"), end, peer);
	}
	share(result, end->change, "macs");
	for (size_t i = 0; i < length(member(result, "macs")); i++)
		judge_mac_traffic(member(result, "findings"), item(member(result, "macs"), i),
				  WARNING);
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
	struct end ends[2] = { 0 };
	enum exit_status status;

	for (int i = 0; i < options->operand_count; i++)
		load(ends, options->operands[i]);
	for (struct end *end = ends; end < ends + 2; end++)
		end->change = end->before ? snapshot_difference(end->before, end->after) :
					    json_object_get(end->after);

	share(result, ends[0].change, "interval_us");
	put(result, "directions", new_list());
	put(result, "findings", new_list());
	if (ends[1].after)
		explain_both_ends(result, ends);
	else
		explain_one_end(result, &ends[0]);

	if (options->json)
		print_json(result);
	else
		print_explanation(result);
	status = findings_status(member(result, "findings"));

	for (struct end *end = ends; end < ends + 2; end++) {
		json_object_put(end->before);
		json_object_put(end->after);
		json_object_put(end->change);
	}
	json_object_put(result);
	return status;
}
