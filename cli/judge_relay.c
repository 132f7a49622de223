// SPDX-License-Identifier: GPL-2.0
/* What the counters show to be wrong at a relay, or on a route. */
#include "fields.h"
#include "judge.h"

void judge_refused_packets(struct json_object *findings, const char *host, struct json_object *peer)
{
	struct json_object *finding;

	if (!number(peer, "relay_refused"))
		return;

	finding = add_finding(findings, WARNING, "relay-refused",
			      "%s refused %s from %s as malformed or forged.", host,
			      counted(number(peer, "relay_refused"), "relay packet").text,
			      text(peer, "name"));
	set_fix(finding, "No sound host sends one. See in `tbverbs map` that every host is yours, "
			 "and keep others out with a cluster key. If they are, report it with "
			 "`tbverbs doctor --json`.");
}

bool judge_relay_drops(struct json_object *findings, const char *host, struct json_object *peer,
		       enum severity severity)
{
	long long dropped = number(peer, "relay_dropped"), sent = number(peer, "relay_tx_packets");
	struct json_object *finding;

	if (!notable(dropped, sent))
		return false;

	finding = add_finding(findings, severity, "relay-drops",
			      "As a relay, %s dropped %s for %s and sent %lld: its queue was "
			      "full, memory was short, or the cable went.",
			      host, counted(dropped, "packet").text, text(peer, "name"), sent);
	set_fix(finding, "No data is lost, as the ends resend it. If it goes on, that cable is "
			 "slow or overloaded: look at `tbverbs map`, and close a chain to a ring.");
	return true;
}

void judge_route_loss(struct json_object *findings, const char *host, struct json_object *peer,
		      enum severity severity)
{
	long long resent = number(peer, "retransmits"), missing = number(peer, "rx_missing");
	bool lost = notable(missing, number(peer, "rx_frames"));
	struct json_object *finding;

	if (!lost && !notable(resent, number(peer, "tx_frames")))
		return;

	/* A frame that only waits in a relay's queue may be resent too. */
	finding = add_finding(findings, lost ? severity : NOTE, "lossy-route",
			      "The route to %s loses or delays frames: %s resent %lld of %lld, "
			      "and missed %lld while it took %lld.",
			      text(peer, "name"), host, resent, number(peer, "tx_data_frames"),
			      missing, number(peer, "rx_frames"));
	set_fix(finding, "No data is lost. A relay drops frames, or the route changed: run "
			 "`tbverbs doctor` on the relays that `tbverbs status` names.");
}

void report_silent_route(struct json_object *findings, const char *host, struct json_object *peer)
{
	struct json_object *finding =
		add_finding(findings, ERROR, "route-silent",
			    "%s has a route to %s, but no answer comes back by it.", host,
			    text(peer, "name"));

	set_fix(finding, "Run `tbverbs doctor` there, and on the relays that `tbverbs status` "
			 "names. One of them may be paused or short of memory.");
}

void report_bypassed_cable(struct json_object *findings, struct json_object *cable)
{
	struct json_object *finding =
		add_finding(findings, WARNING, "cable-bypassed",
			    "Cable %s, to %s, is in but carries nothing, so other hosts relay "
			    "that traffic.",
			    text(cable, "name"), text(cable, "remote_name"));

	set_fix(finding, "Replug the cable. A transmit ring that has hung needs a reboot.");
}
