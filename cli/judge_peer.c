// SPDX-License-Identifier: GPL-2.0
/* What a peer's counters show to be wrong. */
#include "fields.h"
#include "judge.h"
#include "measure.h"
#include "snapshot.h"

/* Fewer events than this, or rarer ones, are what sound hardware does. */
#define NOTABLE_EVENTS 3
#define NOTABLE_ONE_IN 1000

/* An idle peer is asked for an answer every second. */
#define SILENT_MS 1800

#define AMD_CAP_LOW 9.5e9
#define AMD_CAP_HIGH 12.5e9

static void judge_sum(struct json_object *findings, const char *host, struct json_object *peer,
		      const char *total, const char *const *parts)
{
	struct json_object *finding;
	long long sum = 0;

	for (; *parts; parts++)
		sum += number(peer, *parts) + sum_of_rails(peer, *parts);
	if (sum == number(peer, total))
		return;

	finding = add_finding(findings, ERROR, "broken-sum",
			      "On %s, %s for %s is %lld, but its parts add up to %lld.", host,
			      total, text(peer, "name"), number(peer, total), sum);
	set_fix(finding, "Unless the snapshot was edited, this is a bug: report it with the file.");
}

void judge_sums(struct json_object *findings, const char *host, struct json_object *peer)
{
	/* clang-format off */
	static const char *const sums[][10] = {
		{ "tx_frames", "tx_data_frames", "retransmits", "tx_reports", "tx_probes" },
		{ "rx_frames", "rx_data_frames", "rx_duplicates", "rx_reports", "rx_probes",
		  "rx_crc_errors", "rx_overruns", "rx_stale", "rx_malformed" },
		{ "tx_data_frames", "tx_acked", "tx_abandoned", "frames_in_flight" },
		{ "tx_frames", "rail_tx_frames" },
		{ "rx_frames", "rail_rx_frames" },
		{ "relay_rx_packets", "relay_forwarded", "relay_delivered", "relay_no_route",
		  "relay_refused" },
		{ NULL },
	};
	/* clang-format on */

	for (size_t i = 0; sums[i][0]; i++)
		judge_sum(findings, host, peer, sums[i][0], &sums[i][1]);
}

bool notable(long long events, long long frames)
{
	return events >= NOTABLE_EVENTS && events > frames / NOTABLE_ONE_IN;
}

/* The counters alone cannot tell a lost interrupt from one that a timer has beaten. */
static void note_interrupts(struct json_object *findings, const char *host,
			    struct json_object *peer)
{
	struct json_object *finding;

	if (notable(number(peer, "rx_rescued"), number(peer, "rx_frames"))) {
		finding = add_finding(findings, NOTE, "lost-interrupts",
				      "On %s, a timer found %lld of %s from %s before their "
				      "interrupt did, so that was slow or lost.",
				      host, number(peer, "rx_rescued"),
				      counted(number(peer, "rx_frames"), "frame").text,
				      text(peer, "name"));
		set_fix(finding,
			"No data is lost. `tbverbs doctor` there warns if interrupts are.");
	}
}

static void judge_stranded(struct json_object *findings, const char *host, struct json_object *peer,
			   enum severity severity)
{
	struct json_object *finding;

	if (!number(peer, "rx_stranded"))
		return;

	finding = add_finding(findings, severity, "stranded-frames",
			      "On %s, %s from %s waited for a slow timer: no interrupt came in "
			      "time, and rx_supp_poll=0 turns off the quick one.",
			      host, counted(number(peer, "rx_stranded"), "frame").text,
			      text(peer, "name"));
	set_fix(finding, "There, run `echo -1 | sudo tee " PARAMETERS "/rx_supp_poll`.");
}

void judge_interrupts(struct json_object *findings, const char *host, struct json_object *peer,
		      struct json_object *trial)
{
	bool lost = number(trial, "lost") >= LOST_INTERRUPTS_TO_PROVE;
	struct json_object *finding;

	judge_stranded(findings, host, peer, ERROR);
	if (!lost || number(peer, "rx_stranded"))
		return;

	finding = add_finding(findings, WARNING, "lost-interrupts",
			      "%s loses interrupts: none came for %lld of %lld single messages "
			      "from %s.",
			      host, number(trial, "lost"), number(trial, "echoes"),
			      text(peer, "name"));
	set_fix(finding, "A timer finds each one, so no data is lost, but that takes up to a "
			 "millisecond. Try a newer kernel and BIOS.");
}

static void judge_cable_loss(struct json_object *findings, const char *host,
			     struct json_object *peer, enum severity severity)
{
	long long resent = number(peer, "retransmits"), missing = number(peer, "rx_missing");
	struct json_object *finding;

	if (notable(resent, number(peer, "tx_frames")) ||
	    notable(missing, number(peer, "rx_frames"))) {
		finding = add_finding(findings, severity, "lossy-cable",
				      "The cable to %s loses frames: %s resent %lld of %lld, "
				      "and missed %lld while it took %lld (%lld damaged).",
				      text(peer, "name"), host, resent,
				      number(peer, "tx_data_frames"), missing,
				      number(peer, "rx_frames"), number(peer, "rx_crc_errors"));
		set_fix(finding, "No data is lost, but each costs a round trip. Reseat the cable, "
				 "then try another cable or port.");
	}
}

void judge_frame_loss(struct json_object *findings, const char *host, struct json_object *peer,
		      enum severity severity)
{
	long long frames = number(peer, "tx_frames") + number(peer, "rx_frames");

	/* A pair that has had both is judged by the way that most of its frames took. */
	if (number(peer, "routed_tx_frames") + number(peer, "routed_rx_frames") > frames / 2 ||
	    (!frames && is_routed(peer)))
		judge_route_loss(findings, host, peer, severity);
	else
		judge_cable_loss(findings, host, peer, severity);
}

void judge_loss(struct json_object *findings, const char *host, struct json_object *peer,
		enum severity severity)
{
	judge_frame_loss(findings, host, peer, severity);
	judge_stranded(findings, host, peer, severity);
	note_interrupts(findings, host, peer);
}

void judge_waiting(struct json_object *findings, const char *host, struct json_object *peer,
		   enum severity severity)
{
	const char *name = text(peer, "name");
	struct json_object *finding;

	if (number(peer, "parked_qps")) {
		finding = add_finding(findings, severity, "waiting-for-receive",
				      "On %s, %s from %s wait on %s with no receive posted.", host,
				      counted(number(peer, "parked_bytes"), "byte").text, name,
				      counted(number(peer, "parked_qps"), "UC queue pair").text);
		set_fix(finding, "If this lasts, the program on %s has stopped receiving.", host);
	}
	if (number(peer, "refused_qps") || number(peer, "creditless_qps")) {
		finding = add_finding(findings, severity, "sender-blocked",
				      "On %s, %lld RC and %lld UC queue pairs wait "
				      "for %s to accept more.",
				      host, number(peer, "refused_qps"),
				      number(peer, "creditless_qps"), name);
		set_fix(finding, "If this lasts, the program on %s has stopped receiving.", name);
	}
}

void judge_errors(struct json_object *findings, const char *host, struct json_object *peer)
{
	static const char *const errors[][3] = {
		{ "wr_errors", "failed-requests", "work requests that failed" },
		{ "access_errors", "access-errors", "requests with a bad key, range or right" },
		{ "uc_expired", "expired-messages", "UC messages that outwaited uc_rnr_budget_ms" },
		{ "peer_timeouts", "peer-timeouts", "links that ended in silence" },
		{ "rx_malformed", "malformed-frames", "frames that broke the protocol" },
		{ "rx_bad_records", "malformed-records", "records that broke the protocol" },
		{ NULL },
	};

	for (size_t i = 0; errors[i][0]; i++)
		if (number(peer, errors[i][0]))
			add_finding(findings, WARNING, errors[i][1], "On %s, with %s, %s: %lld.",
				    host, text(peer, "name"), errors[i][2],
				    number(peer, errors[i][0]));
}

void report_dead_direction(struct json_object *findings, const char *from, const char *to,
			   const char *evidence)
{
	struct json_object *finding = add_finding(findings, ERROR, "dead-direction",
						  "Nothing gets from %s to %s: %s.", from, to,
						  evidence);

	set_fix(finding,
		"Replug the cable. If that does not help, the transmit ring of %s has hung, "
		"and only a reboot of %s frees it.",
		from, from);
}

bool judge_silence(struct json_object *findings, const char *host, struct json_object *peer)
{
	const char *name = text(peer, "name");
	struct json_object *finding;

	if (text_is(peer, "state", "up") && number(peer, "unanswered_ms") < SILENT_MS)
		return false;

	if (text_is(peer, "state", "up"))
		finding = add_finding(findings, ERROR, "peer-silent",
				      "%s has not answered %s for %s, with %s unacknowledged.",
				      name, host,
				      duration(number(peer, "unanswered_ms") * 1e6).text,
				      counted(number(peer, "frames_in_flight"), "frame").text);
	else
		finding = add_finding(findings, ERROR, "peer-down", "On %s, the link to %s is %s.",
				      host, name, text(peer, "state"));
	set_fix(finding, "Run `tbverbs doctor` on both hosts.");
	return true;
}

void report_unanswered(struct json_object *findings, struct json_object *peer,
		       struct json_object *measurement)
{
	struct json_object *finding =
		add_finding(findings, ERROR, "echoes-unanswered",
			    "%s answered only %lld of %lld echoes in time.", text(peer, "name"),
			    number(measurement, "received"), number(measurement, "sent"));

	set_fix(finding,
		"It may be paused or short of memory. Run `tbverbs doctor` on both hosts.");
}

static void judge_amd_cap(struct json_object *findings, struct json_object *snapshot,
			  struct json_object *peer, double rate)
{
	struct json_object *cable =
		find(member(snapshot, "cables"), "host_id", text(peer, "host_id"));
	double cable_rate = sum_of_cables(snapshot, peer, "speed_mbps") * 1e6;
	double rail_rate = rate / (rails_in_state(peer, "up") ?: 1);
	struct json_object *finding;

	if (is_routed(peer) || number(cable, "vendor") != AMD_VENDOR || rail_rate < AMD_CAP_LOW ||
	    rail_rate > AMD_CAP_HIGH || rate > 0.8 * cable_rate)
		return;

	finding = add_finding(findings, NOTE, "amd-rail-cap",
			      "Each rail to %s carries %s, which is where an AMD BIOS caps it.",
			      text(peer, "name"), bit_rate(rail_rate).text);
	set_fix(finding, "Enable \"USB4 H2H Enhancement\" in the BIOS of both hosts.");
}

void judge_measurement(struct json_object *findings, struct json_object *snapshot,
		       struct json_object *peer, struct json_object *measurement)
{
	struct json_object *finding;

	if (number(measurement, "corrupt")) {
		finding = add_finding(findings, ERROR, "corrupt-data",
				      "%lld of %lld echoes came back from %s with other bytes.",
				      number(measurement, "corrupt"),
				      number(measurement, "received"), text(peer, "name"));
		set_fix(finding,
			"Do not trust this link. Test the memory of both hosts, and report "
			"it with `tbverbs doctor --json`.");
	}
	judge_amd_cap(findings, snapshot, peer, echo_rate(member(measurement, "bandwidth")));
}
