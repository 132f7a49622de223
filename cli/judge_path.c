// SPDX-License-Identifier: GPL-2.0
/* What stops a program between this host's address and a peer's, on a link that works. */
#include <string.h>

#include "addresses.h"
#include "fields.h"
#include "host.h"
#include "judge.h"

#define ONE_NETWORK                                                                             \
	"Give the hosts addresses in one network: on each, set ADDRESS in " CONFIG_FILE ", or " \
	"remove that line, and run `sudo tbv-identity tbv0`."

struct pair {
	struct json_object *findings;
	struct json_object *host;
	const char *name; /* the peer's */
	struct json_object *paths;
};

/* The first path to an address that is also in that field of one of the records, or NULL. */
static struct json_object *shared_path(struct json_object *paths, struct json_object *records,
				       const char *field)
{
	for (size_t i = 0; i < length(paths); i++)
		for (size_t j = 0; j < length(records); j++)
			if (same_address(text(item(records, j), field),
					 text(item(paths, i), "address")))
				return item(paths, i);
	return NULL;
}

static void report_duplicate(struct json_object *findings, const char *one, const char *other,
			     struct json_object *path)
{
	struct json_object *finding = add_finding(findings, ERROR, "duplicate-address",
						  "%s and %s both have the address %s.", one, other,
						  plain_address(text(path, "address")).text);

	set_fix(finding, "Each host needs its own. On one of them, set ADDRESS in " CONFIG_FILE
			 " to another address of that network, and run `sudo tbv-identity tbv0`.");
}

void judge_two_peers(struct json_object *findings, const char *name, struct json_object *reach,
		     const char *other_name, struct json_object *other_reach)
{
	struct json_object *path =
		shared_path(member(reach, "paths"), member(other_reach, "paths"), "address");

	if (number(path, "on_cable") && member(reach, "ip_addresses") &&
	    member(other_reach, "ip_addresses"))
		report_duplicate(findings, name, other_name, path);
}

static bool works(struct json_object *path)
{
	return text_is(path, "tcp", "answered") && !member(path, "failed_call");
}

static void report_firewall(const struct pair *pair, struct json_object *path,
			    enum severity severity)
{
	const char *netdev = text(path, "netdev");
	struct json_object *finding =
		add_finding(pair->findings, severity, "firewall",
			    "A firewall on this host or on %s %s TCP to %s. Most RDMA programs "
			    "first meet over TCP.",
			    pair->name, text_is(path, "tcp", "silent") ? "drops" : "rejects",
			    plain_address(text(path, "address")).text);

	set_fix(finding,
		"On both hosts, let in what comes over the cable: `sudo ufw allow in on %s`, or "
		"`sudo firewall-cmd --permanent --zone=trusted --change-interface=%s && sudo "
		"firewall-cmd --reload`, or until the next boot `sudo iptables -I INPUT -i %s -j "
		"ACCEPT`.",
		netdev, netdev, netdev);
}

/* With another path that works, a program has a way, so the finding is only a note. */
static void judge_failed_path(const struct pair *pair, struct json_object *path, bool another_works)
{
	struct phrase address = plain_address(text(path, "address"));
	enum severity severity = another_works ? NOTE : ERROR;
	struct json_object *finding;

	if (!text_is(path, "tcp", "answered") && number(path, "outside_its_network")) {
		finding = add_finding(pair->findings, severity, "different-networks",
				      "%s has %s, and this host's %s is outside that network.",
				      pair->name, text(path, "address"), text(path, "source"));
		set_fix(finding, ONE_NETWORK);
	} else if (!text_is(path, "tcp", "answered") && !number(path, "neighbour")) {
		finding = add_finding(pair->findings, severity, "peer-unreachable",
				      "The link to %s works, but nothing answers at %s on %s.",
				      pair->name, address.text, text(path, "netdev"));
		set_fix(finding, "Run `tbverbs doctor` there. The interface with that address must "
				 "be up and in the same VLAN, and no filter may drop ARP.");
	} else if (!text_is(path, "tcp", "answered")) {
		report_firewall(pair, path, another_works ? NOTE : WARNING);
	} else {
		finding =
			add_finding(pair->findings, severity, "connect-failed",
				    "IP reaches %s at %s, but RDMA does not: %s fails with \"%s\".",
				    pair->name, address.text, text(path, "failed_call"),
				    text(path, "error"));
		set_fix(finding,
			"Run `tbverbs doctor` there. If it finds nothing, report this with "
			"`tbverbs doctor --json` from both hosts.");
	}
}

static void judge_no_path(const struct pair *pair)
{
	struct json_object *addresses = member(pair->host, "addresses"), *finding;

	for (size_t i = 0; i < length(pair->paths); i++) {
		struct json_object *path = item(pair->paths, i);
		struct json_object *facing = find(addresses, "ipv4", text(path, "facing"));
		struct phrase address = plain_address(text(path, "address"));

		if (!facing)
			continue;
		if (!number(facing, "up")) {
			report_netdev_down(pair->findings, text(facing, "netdev"));
			return;
		}
		finding = add_finding(pair->findings, ERROR, "wrong-route",
				      "The route to %s at %s leads %s%s, not straight over %s.",
				      pair->name, address.text,
				      member(path, "netdev") ? "through " : "nowhere",
				      text(path, member(path, "gateway") ? "gateway" : "netdev"),
				      text(facing, "netdev"));
		set_fix(finding,
			"Run `sudo ip route replace %s dev %s`. If a VPN claims that network, set "
			"ADDRESS in " CONFIG_FILE " to another on every host.",
			address.text, text(facing, "netdev"));
		return;
	}
	finding = add_finding(pair->findings, ERROR, "different-networks",
			      "%s has %s and this host has %s, which are in different networks.",
			      pair->name, text(item(pair->paths, 0), "address"),
			      text(usable_address(pair->host), "ipv4"));
	set_fix(finding, ONE_NETWORK);
}

static struct json_object *working_path(struct json_object *paths)
{
	for (size_t i = 0; i < length(paths); i++)
		if (works(item(paths, i)))
			return item(paths, i);
	return NULL;
}

/* True if any path was tried. Where none works, the first tells the cause. */
static bool judge_tried_paths(const struct pair *pair)
{
	bool one_works = working_path(pair->paths);

	for (size_t i = 0; i < length(pair->paths); i++) {
		struct json_object *path = item(pair->paths, i);

		if (!member(path, "tcp") || works(path))
			continue;
		judge_failed_path(pair, path, one_works);
		if (!one_works)
			return true;
	}
	return one_works;
}

static void judge_untold(const struct pair *pair)
{
	struct json_object *working = working_path(pair->paths), *finding;

	if (working && !strchr(text(working, "address"), ':'))
		return;
	if (judge_tried_paths(pair) && !working)
		return;

	finding = add_finding(pair->findings, NOTE, "peer-address-unknown",
			      "%s has not told its IPv4 address, so IPv4 is untested. "
			      "The module that runs there, or here, is an older release.",
			      pair->name);
	set_fix(finding, "Upgrade both hosts and reboot them. Or compare the addresses in `tbverbs "
			 "status` on both: they must differ, and lie in one network.");
}

void judge_paths(struct json_object *findings, struct json_object *host, const char *name,
		 struct json_object *reach)
{
	struct pair pair = { findings, host, name, member(reach, "paths") };
	struct json_object *shared = shared_path(pair.paths, member(host, "addresses"), "ipv4");
	struct json_object *finding;

	if (!member(reach, "ip_addresses")) {
		judge_untold(&pair);
	} else if (!length(pair.paths)) {
		finding = add_finding(findings, ERROR, "peer-no-address",
				      "%s has no IPv4 address on the cable.", name);
		set_fix(finding, "There, run `sudo tbv-identity tbv0`. If you set that host's "
				 "addresses yourself, `tbverbs doctor` there says more.");
	} else if (shared) {
		report_duplicate(findings, name, "this host", shared);
	} else if (!judge_tried_paths(&pair)) {
		judge_no_path(&pair);
	}
}
