// SPDX-License-Identifier: GPL-2.0
/* tbverbs doctor: gathers facts, then judges them. */
#include <net/if.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "commands.h"
#include "document.h"
#include "fields.h"
#include "host.h"
#include "judge.h"
#include "mac.h"
#include "measure.h"
#include "probe.h"
#include "snapshot.h"

#define REPORT_FORMAT "tbverbs-doctor"
#define REPORT_VERSION 1

/* Long enough for a peer that hears nothing to send a probe. */
#define LISTEN_SECONDS 2

/* Rails stay up when the far host unloads the module, or loads one that this host cannot use. */
static bool has_rails(struct json_object *snapshot, struct json_object *peer)
{
	struct json_object *cables = member(snapshot, "cables");

	if (is_routed(peer))
		return true;
	for (size_t i = 0; i < length(cables) && !is_loopback(peer); i++) {
		struct json_object *cable = item(cables, i);

		if (text_is(cable, "host_id", text(peer, "host_id")) &&
		    text_is(cable, "problem", "none") && number(cable, "advertised") &&
		    number(cable, "rails_running") && !number(cable, "remote_port_down"))
			return true;
	}
	return false;
}

/* Loss and silence show only under traffic, so it makes some between two snapshots. */
static void exercise_links(struct json_object *report, bool netdev_up)
{
	struct json_object *measurements = put(report, "measurements", new_record());
	struct json_object *before = member(report, "before"), *peers = member(before, "peers");
	bool listen = false;

	for (size_t i = 0; netdev_up && i < length(peers); i++) {
		struct json_object *peer = item(peers, i), *result;

		if (!has_rails(before, peer))
			continue;
		result = put(measurements, text(peer, "host_id"), measure_peer(peer, false));
		listen |= !number(result, "complete");
	}
	if (listen) {
		/* What arrived before the silence began must not count as a sign of life. */
		put(report, "before", snapshot_take());
		sleep(LISTEN_SECONDS);
	}
	put(report, "after", snapshot_take());
}

static struct json_object *measurement_of(struct json_object *report, struct json_object *peer)
{
	return member(member(report, "measurements"), text(peer, "host_id"));
}

/* Only a link that answers its echoes can show what else is wrong. */
static void probe_peers(struct json_object *report)
{
	struct json_object *change =
		snapshot_difference(member(report, "before"), member(report, "after"));
	struct json_object *host = member(report, "host"), *peers = member(change, "peers");

	for (size_t i = 0; i < length(peers); i++) {
		struct json_object *peer = item(peers, i), *result = measurement_of(report, peer);

		if (!number(result, "complete"))
			continue;
		if (!is_routed(peer) && number(peer, "rx_rescued") >= LOST_INTERRUPTS_TO_PROVE)
			put(result, "interrupts", count_lost_interrupts(peer));
		if (usable_address(host))
			put(result, "reach", probe_peer(host, peer));
	}
	json_object_put(change);
}

/* NULL if it is in another namespace, where its index may be that of another netdev here. */
static struct json_object *our_netdev(struct json_object *device)
{
	struct json_object *netdev;

	if (!*text(device, "netdev"))
		return NULL;
	netdev = netdev_facts(text(device, "netdev"));
	if (!*text(netdev, "address") || text_is(netdev, "address", text(device, "address")))
		return netdev;
	json_object_put(netdev);
	return NULL;
}

static void probe_host(struct json_object *host)
{
	const char *netdev = text(member(host, "netdev"), "name");
	struct json_object *rdma = rdma_facts(netdev);

	put_flag(host, "netdev_name_taken", strcmp(netdev, "tbv0") != 0 && if_nametoindex("tbv0"));
	if (rdma)
		add_access_facts(put(host, "rdma", rdma));
	if (number(rdma, "gid_index") > 1)
		add_user_facts(rdma);
	add_address_facts(host);
	if (device_opens(rdma))
		put(host, "self_test", probe_device(host));
}

static void add_mac_netdevs(struct json_object *host, struct json_object *macs)
{
	struct json_object *netdevs = put(host, "mac_netdevs", new_list());

	for (size_t i = 0; i < length(macs); i++)
		if (*text(item(macs, i), "netdev"))
			append(netdevs, netdev_facts(text(item(macs, i), "netdev")));
}

static struct json_object *gather(void)
{
	struct json_object *report = new_record();
	struct json_object *host, *before, *netdev;

	put_text(report, "format", REPORT_FORMAT);
	put_number(report, "version", REPORT_VERSION);
	host = put(report, "host", system_facts());
	if (!number(host, "module_answers"))
		return report;

	before = put(report, "before", snapshot_take());
	netdev = our_netdev(member(before, "device"));
	add_mac_netdevs(host, member(before, "macs"));
	exercise_links(report, number(netdev, "up"));
	/* After the echoes, so that a link that has just come up has had time for its addresses. */
	if (netdev) {
		put(host, "netdev", netdev);
		probe_host(host);
		probe_peers(report);
	}
	make_printable(report);
	return report;
}

static struct json_object *load(const char *path)
{
	struct json_object *report =
		document_read(path, REPORT_FORMAT, REPORT_VERSION, "tbverbs doctor --json");
	struct json_object *host = member(report, "host");

	document_need(report, "host", json_type_object, path, "the report");
	document_need(host, "kernel", json_type_string, path, "the host");
	document_need(host, "module_answers", json_type_boolean, path, "the host");
	document_need(host, "controllers", json_type_int, path, "the host");
	document_need(host, "connected_hosts", json_type_int, path, "the host");
	if (number(host, "module_answers")) {
		document_need(report, "measurements", json_type_object, path, "the report");
		document_need(report, "before", json_type_object, path, "the report");
		document_need(report, "after", json_type_object, path, "the report");
		snapshot_check(member(report, "before"), path);
		snapshot_check(member(report, "after"), path);
	}
	return report;
}

static void judge_unanswered(struct json_object *findings, const char *host,
			     struct json_object *peer, struct json_object *measurement)
{
	const char *name = text(peer, "name");

	if (text_is(peer, "state", "up") && number(peer, "unanswered_ms") < LISTEN_SECONDS * 1000)
		report_unanswered(findings, peer, measurement);
	else if (is_routed(peer))
		report_silent_route(findings, host, peer);
	else if (number(peer, "rx_frames") > number(peer, "rx_crc_errors"))
		report_dead_direction(findings, host, name,
				      "frames arrive the other way, but none answers ours");
	else if (number(peer, "tx_frames") || rails_in_state(peer, "probing") ||
		 text_is(peer, "state", "up"))
		report_dead_direction(findings, name, host,
				      "no frame arrived intact in two seconds, "
				      "so the other direction is untested");
	else
		judge_silence(findings, host, peer);
}

static void judge_peer(struct json_object *findings, struct json_object *change,
		       struct json_object *peer, struct json_object *measurement)
{
	const char *host = text(change, "host");
	struct json_object *finding;

	if (!number(measurement, "complete")) {
		judge_unanswered(findings, host, peer, measurement);
	} else if (!is_routed(peer) && rails_in_state(peer, "probing") &&
		   !sum_of_cables(change, peer, "error")) {
		finding = add_finding(findings, WARNING, "dead-rail",
				      "%lld of the rails to %s get no answer, and %lld work.",
				      rails_in_state(peer, "probing"), text(peer, "name"),
				      rails_in_state(peer, "up"));
		set_fix(finding, "Replug the cable. A transmit ring that has hung needs a reboot.");
	}
	judge_measurement(findings, change, peer, measurement);
	judge_frame_loss(findings, host, peer, WARNING);
	judge_interrupts(findings, host, peer, member(measurement, "interrupts"));
	judge_waiting(findings, host, peer, NOTE);
}

static void judge_macs(struct json_object *findings, struct json_object *report)
{
	struct json_object *netdevs = member(member(report, "host"), "mac_netdevs");
	struct json_object *cables = member(member(report, "after"), "cables");
	struct json_object *macs = member(member(report, "after"), "macs");

	for (size_t i = 0; i < length(macs); i++) {
		struct json_object *mac = item(macs, i);

		judge_mac_link(findings, mac, find(netdevs, "name", text(mac, "netdev")));
		judge_mac_flow_control(findings, find(cables, "name", text(mac, "name")),
				       member(report, "host"));
		judge_mac_traffic(findings, mac, NOTE);
	}
}

static void judge_reach(struct json_object *findings, struct json_object *report)
{
	struct json_object *peers = member(member(report, "after"), "peers");

	for (size_t i = 0; i < length(peers); i++) {
		struct json_object *reach = member(measurement_of(report, item(peers, i)), "reach");
		const char *name = text(item(peers, i), "name");

		if (!reach)
			continue;
		judge_paths(findings, member(report, "host"), name, reach);
		for (size_t j = 0; j < i; j++)
			judge_two_peers(findings, text(item(peers, j), "name"),
					member(measurement_of(report, item(peers, j)), "reach"),
					name, reach);
	}
}

static void judge_own_cable(struct json_object *findings, struct json_object *report,
			    struct json_object *cable)
{
	struct json_object *peers = member(member(report, "after"), "peers");
	size_t earlier = length(findings);

	judge_cable(findings, member(report, "host"), cable);
	if (length(findings) == earlier &&
	    is_routed(find(peers, "host_id", text(cable, "host_id"))))
		report_bypassed_cable(findings, cable);
}

/* Drops that have ended say nothing against the relay as it is now. */
static void judge_relaying(struct json_object *findings, struct json_object *after,
			   struct json_object *change)
{
	struct json_object *peers = member(after, "peers");
	const char *host = text(after, "host");

	for (size_t i = 0; i < length(peers); i++) {
		struct json_object *peer = item(peers, i);

		judge_refused_packets(findings, host, peer);
		if (!judge_relay_drops(findings, host, same_peer(change, after, peer), WARNING))
			judge_relay_drops(findings, host, peer, NOTE);
	}
}

static void judge_links(struct json_object *findings, struct json_object *report)
{
	struct json_object *change =
		snapshot_difference(member(report, "before"), member(report, "after"));
	struct json_object *cables = member(change, "cables"), *peers = member(change, "peers");
	/* While it is down, no cable carries anything. */
	bool netdev_up = number(member(member(report, "host"), "netdev"), "up");
	size_t about_host = length(findings);
	bool cables_sound;

	for (size_t i = 0; i < length(cables); i++)
		if (!find(member(change, "macs"), "name", text(item(cables, i), "name")) &&
		    (netdev_up || !number(item(cables, i), "advertised")))
			judge_own_cable(findings, report, item(cables, i));
	cables_sound = length(findings) == about_host;
	for (size_t i = 0; netdev_up && i < length(peers); i++) {
		struct json_object *peer = item(peers, i);
		struct json_object *measurement = measurement_of(report, peer);

		if (measurement && has_rails(change, peer))
			judge_peer(findings, change, peer, measurement);
		else if (cables_sound && sum_of_cables(change, peer, "advertised"))
			judge_silence(findings, text(change, "host"), peer);
	}
	/* With no cable or no netdev, every host is out of reach for a reason already given. */
	if (netdev_up && length(cables))
		judge_cluster(findings, change);
	judge_relaying(findings, member(report, "after"), change);
	judge_key(findings, member(report, "host"), member(change, "device"));
	judge_reach(findings, report);
	judge_datagrams(findings, member(report, "before"), member(report, "after"));
	judge_macs(findings, report);
	json_object_put(change);
}

enum exit_status run_doctor(const struct options *options)
{
	struct json_object *report = options->operand_count ? load(options->operands[0]) : gather();
	struct json_object *findings = put(report, "findings", new_list());
	enum exit_status status;

	judge_host(findings, member(report, "host"));
	if (number(member(report, "host"), "module_answers"))
		judge_links(findings, report);

	status = findings_status(findings);
	if (options->json) {
		print_json(report);
	} else {
		print_findings(findings);
		if (status == EXIT_FINE)
			printf("%sNo problem found.%s\n", colour(GREEN), colour(PLAIN));
	}
	json_object_put(report);
	return status;
}
