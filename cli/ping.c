// SPDX-License-Identifier: GPL-2.0
/* tbverbs ping */
#include <stdio.h>
#include <strings.h>

#include "addresses.h"
#include "cabling.h"
#include "commands.h"
#include "fields.h"
#include "judge.h"
#include "measure.h"
#include "routes.h"
#include "snapshot.h"
#include "words.h"

static bool answers_to(struct json_object *snapshot, struct json_object *peer, const char *wanted)
{
	struct json_object *addresses = new_record();
	bool matches;

	add_peer_addresses(addresses, text(member(snapshot, "device"), "netdev"), peer);
	matches = !strcasecmp(text(peer, "name"), wanted) ||
		  !strcasecmp(text(peer, "address"), wanted) || has_address(addresses, wanted);
	json_object_put(addresses);
	return matches;
}

/* All that match and are up. Failing those, one that is not, so as to say what is wrong with it. */
static struct json_object *choose_peers(struct json_object *snapshot, const char *wanted)
{
	struct json_object *peers = member(snapshot, "peers");
	struct json_object *chosen = new_list(), *last = NULL;

	for (size_t i = 0; i < length(peers); i++) {
		struct json_object *peer = item(peers, i);

		if (wanted ? !answers_to(snapshot, peer, wanted) : is_loopback(peer))
			continue;
		last = peer;
		if (text_is(peer, "state", "up"))
			append(chosen, json_object_get(peer));
	}
	if (!last && wanted)
		fail("no peer is called '%s'; `tbverbs status` lists them", wanted);
	if (!last)
		fail("there is no peer; `tbverbs doctor` says why");
	if (!length(chosen))
		append(chosen, json_object_get(last));
	return chosen;
}

static void print_measurement(struct json_object *result)
{
	struct json_object *latency = member(result, "latency"),
			   *bulk = member(result, "bandwidth");

	printf("%speer %s%s\n", colour(BOLD), text(result, "peer"), colour(PLAIN));
	if (is_routed(result))
		print_routes(result);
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
		       counted(number(result, "rails_up"), is_routed(result) ? "route" : "rail")
			       .text);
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

static struct json_object *ping(struct json_object *before, struct json_object *peer)
{
	struct json_object *result = measure_peer(peer, true);
	struct json_object *after = snapshot_take();
	struct json_object *change = snapshot_difference(before, after);
	struct json_object *cabling = cabling_of(before);

	put_text(result, "peer", text(peer, "name"));
	share(result, peer, "address");
	put_number(result, "rails_up", rails_in_state(peer, "up"));
	add_routes(result, cabling, peer);
	put_number(result, "bits_per_s", (long long)echo_rate(member(result, "bandwidth")));
	judge(result, change, same_peer(change, before, peer));
	json_object_put(cabling);
	json_object_put(change);
	json_object_put(after);
	return result;
}

enum exit_status run_ping(const struct options *options)
{
	struct json_object *before = snapshot_take();
	struct json_object *peers = choose_peers(before, options->operands[0]);
	struct json_object *all = new_record(), *results = put(all, "peers", new_list());
	enum exit_status status = EXIT_FINE;

	for (size_t i = 0; i < length(peers); i++) {
		struct json_object *result = append(results, ping(before, item(peers, i)));

		if (findings_status(member(result, "findings")) != EXIT_FINE)
			status = EXIT_PROBLEM;
		if (options->json)
			continue;
		if (i)
			putchar('\n');
		print_measurement(result);
	}
	if (options->json)
		print_json(length(results) == 1 ? item(results, 0) : all);
	else if (status == EXIT_FINE)
		puts("\n" ABOUT_RAILS);

	json_object_put(all);
	json_object_put(peers);
	json_object_put(before);
	return status;
}
