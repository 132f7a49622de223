// SPDX-License-Identifier: GPL-2.0
/* What can be wrong before a cable carries a frame. */
#include <errno.h>
#include <string.h>

#include "fields.h"
#include "judge.h"

#define FULL_SPEED_MBPS 40000

static bool judge_handshake(struct json_object *findings, struct json_object *cable,
			    const char *remote)
{
	struct json_object *finding;

	if (number(cable, "other_driver")) {
		finding =
			add_finding(findings, ERROR, "peer-other-driver",
				    "%s, on cable %s, runs the hellas-ai driver of the same name, "
				    "which speaks another protocol.",
				    remote, text(cable, "name"));
		set_fix(finding, "Install this release there, then reload the module or reboot. "
				 "The link comes up by itself.");
	} else if (!number(cable, "advertised")) {
		finding = add_finding(findings, ERROR, "peer-without-module",
				      "%s, on cable %s, does not run thunderbolt_ibverbs.", remote,
				      text(cable, "name"));
		set_fix(finding,
			"Install and load the module there; `tbverbs doctor` there helps.");
	} else if (text_is(cable, "problem", "no_common_version")) {
		finding =
			add_finding(findings, ERROR, "wire-version",
				    "%s speaks wire versions %lld to %lld, and this host does not.",
				    remote, number(cable, "remote_min_version"),
				    number(cable, "remote_max_version"));
		set_fix(finding, "Install the same release on both hosts, and reload the module.");
	} else if (text_is(cable, "problem", "same_address")) {
		finding = add_finding(findings, ERROR, "same-identity",
				      "%s has this host's MAC address: one disk is a clone of the "
				      "other, or cable %s has both ends in this host.",
				      remote, text(cable, "name"));
		set_fix(finding, RENEW_MACHINE_ID);
	} else if (number(cable, "remote_port_down")) {
		finding = add_finding(findings, ERROR, "peer-netdev-down",
				      "tbv0 is down on %s, so cable %s carries nothing.", remote,
				      text(cable, "name"));
		set_fix(finding, "There, run `sudo ip link set tbv0 up`.");
	} else if (!number(cable, "remote_max_version")) {
		finding =
			add_finding(findings, ERROR, "no-hello",
				    "%s offers the service on cable %s, but has sent no greeting.",
				    remote, text(cable, "name"));
		set_fix(finding, "Wait a few seconds, then replug the cable.");
	} else {
		return true;
	}
	return false;
}

static void judge_taken_rings(struct json_object *findings, struct json_object *cable)
{
	long long offered = number(cable, "rails_offered"), taken = number(cable, "rings_taken");
	struct json_object *finding;

	/* A controller with many rings gives all that a cable can use, whoever else has some. */
	if (taken && offered + taken >= number(cable, "ring_pairs"))
		finding = add_finding(findings, offered ? WARNING : ERROR, "rings-taken",
				      "Another driver holds %lld of the controller's %s, "
				      "which leaves cable %s with %s.",
				      taken, counted(number(cable, "ring_pairs"), "ring pair").text,
				      text(cable, "name"), counted(offered, "rail").text);
	else if (number(cable, "ring_left_for_net"))
		finding = add_finding(findings, WARNING, "rings-taken",
				      "A ring pair is kept for thunderbolt-net, "
				      "which leaves cable %s with %s.",
				      text(cable, "name"), counted(offered, "rail").text);
	else
		return;
	set_fix(finding, "Unless you are logged in over it, run `sudo rmmod thunderbolt_net` and "
			 "replug the cable. This module carries IP too.");
}

static void report_failed_rail(struct json_object *findings, struct json_object *cable)
{
	long long running = number(cable, "rails_running"), error = number(cable, "error");
	struct json_object *finding = add_finding(findings, running ? WARNING : ERROR,
						  "rail-failed",
						  "A rail on cable %s did not start: %s.",
						  text(cable, "name"), strerror((int)error));

	if (error == ENOMEM)
		set_fix(finding,
			"Each rail needs 9 MiB. If `dmesg` says \"swiotlb buffer is full\", the "
			"kernel's bounce buffers have run out: boot with swiotlb=131072, which is "
			"256 MiB. Or use fewer rails: `echo %lld | sudo tee " PARAMETERS "/rails`.",
			running ?: 1);
	else if (number(cable, "vendor") == AMD_VENDOR)
		set_fix(finding, "Read `dmesg`, and replug the cable.");
	else
		set_fix(finding,
			"Read `dmesg`. Older Intel controllers allow one path to a host, so "
			"unload thunderbolt_net and load this module with rails=1.");
}

static void judge_rails(struct json_object *findings, struct json_object *cable, const char *remote)
{
	long long offered = number(cable, "rails_offered"), agreed = number(cable, "rails_agreed");
	struct json_object *finding;

	judge_taken_rings(findings, cable);
	if (agreed < offered) {
		finding = add_finding(findings, agreed ? NOTE : ERROR, "peer-has-fewer-rings",
				      "%s takes %lld of the %s on offer on cable %s.", remote,
				      agreed, counted(offered, "rail").text, text(cable, "name"));
		set_fix(finding, "Run `tbverbs doctor` there.");
	}
	if (number(cable, "error") && number(cable, "rails_running") < (agreed ?: 1))
		report_failed_rail(findings, cable);
}

bool is_slow(struct json_object *cable)
{
	return number(cable, "speed_mbps") && number(cable, "speed_mbps") < FULL_SPEED_MBPS;
}

static void judge_speed(struct json_object *findings, struct json_object *cable)
{
	struct json_object *finding;

	if (!is_slow(cable))
		return;

	finding = add_finding(findings, WARNING, "slow-link",
			      "Cable %s trained at %s on %s, not at 40 Gbit/s or more.",
			      text(cable, "name"), bit_rate(number(cable, "speed_mbps") * 1e6).text,
			      counted(number(cable, "lanes"), "lane").text);
	set_fix(finding, RETRAIN_CABLE);
}

void judge_cable(struct json_object *findings, struct json_object *host, struct json_object *cable)
{
	const char *remote = *text(cable, "remote_name") ? text(cable, "remote_name") : "A host";
	bool refused = number(cable, "advertised") &&
		       judge_cable_key(findings, host, cable, remote);

	if (!refused && judge_handshake(findings, cable, remote))
		judge_rails(findings, cable, remote);
	judge_speed(findings, cable);
}
