// SPDX-License-Identifier: GPL-2.0
/* tbverbs ping */
#include <stdio.h>
#include <strings.h>

#include "commands.h"
#include "fields.h"
#include "host.h"
#include "judge.h"
#include "measure.h"
#include "snapshot.h"

static bool answers_to(struct json_object *snapshot, struct json_object *peer, const char *wanted)
{
	struct json_object *addresses = new_record();
	bool matches;

	add_neighbour_facts(addresses, text(member(snapshot, "device"), "netdev"),
			    text(peer, "address"));
	matches = !strcasecmp(text(peer, "name"), wanted) ||
		  !strcasecmp(text(peer, "address"), wanted) ||
		  (*wanted && text_is(addresses, "ipv4", wanted));
	json_object_put(addresses);
	return matches;
}

/* With no name, the only peer. */
static struct json_object *choose_peer(struct json_object *snapshot, const char *wanted)
{
	struct json_object *peers = member(snapshot, "peers");
	struct json_object *chosen = NULL;

	for (size_t i = 0; i < length(peers); i++) {
		struct json_object *peer = item(peers, i);

		if (wanted ? !answers_to(snapshot, peer, wanted) : is_loopback(peer))
			continue;
		if (text_is(chosen, "state", "up") && text_is(peer, "state", "up"))
			fail("that could be %s (%s) or %s (%s); give a name or a MAC address",
			     text(chosen, "name"), text(chosen, "address"), text(peer, "name"),
			     text(peer, "address"));
		if (!text_is(chosen, "state", "up"))
			chosen = peer;
	}
	if (!chosen && wanted)
		fail("no peer is called '%s'; `tbverbs status` lists them", wanted);
	if (!chosen)
		fail("there is no peer; `tbverbs doctor` says why");
	return chosen;
}

static void print_measurement(struct json_object *result)
{
	struct json_object *latency = member(result, "latency"),
			   *bulk = member(result, "bandwidth");

	printf("%speer %s%s\n", colour(BOLD), text(result, "peer"), colour(PLAIN));
	if (number(latency, "received"))
		printf("  round trip   %s (%s to %s) over %lld echoes of %lld bytes\n",
		       duration((double)number(latency, "total_ns") / number(latency, "received"))
			       .text,
		       duration(number(latency, "min_ns")).text,
		       duration(number(latency, "max_ns")).text, number(latency, "received"),
		       number(latency, "size"));
	if (number(bulk, "received"))
		printf("  bandwidth    %s each way at once, on %s\n",
		       bit_rate(echo_rate(bulk)).text,
		       counted(number(result, "rails_up"), "rail").text);
	printf("  data check   %lld of %lld echoes answered, %lld wrong, %lld bytes compared\n",
	       number(result, "received"), number(result, "sent"), number(result, "corrupt"),
	       number(result, "bytes_compared"));
	print_findings(member(result, "findings"));
}

static void judge(struct json_object *result, struct json_object *change, struct json_object *peer)
{
	struct json_object *findings = put(result, "findings", new_list());

	if (!number(result, "complete") && !judge_silence(findings, text(change, "host"), peer))
		report_unanswered(findings, peer, result);
	judge_measurement(findings, change, peer, result);
	judge_loss(findings, text(change, "host"), peer, NOTE);
}

enum exit_status run_ping(const struct options *options)
{
	struct json_object *before = snapshot_take();
	struct json_object *peer = choose_peer(before, options->operands[0]);
	struct json_object *result = measure_peer(peer, true);
	struct json_object *after = snapshot_take();
	struct json_object *change = snapshot_difference(before, after);
	enum exit_status status;

	put_text(result, "peer", text(peer, "name"));
	put_number(result, "rails_up", rails_in_state(peer, "up"));
	put_number(result, "bits_per_s", (long long)echo_rate(member(result, "bandwidth")));
	judge(result, change, same_peer(change, before, peer));
	if (options->json)
		print_json(result);
	else
		print_measurement(result);

	status = findings_status(member(result, "findings"));
	json_object_put(change);
	json_object_put(after);
	json_object_put(result);
	json_object_put(before);
	return status;
}
