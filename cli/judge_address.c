// SPDX-License-Identifier: GPL-2.0
/* What can be wrong with this host's netdev and its addresses. No fix may lose a user's address. */
#include <stdlib.h>

#include "fields.h"
#include "host.h"
#include "judge.h"

#define MTU_FOR_4096 4200
#define MAX_NAMED_USERS 8

void report_netdev_down(struct json_object *findings, const char *name)
{
	set_fix(add_finding(findings, ERROR, "netdev-down", "%s is down.", name),
		"Run `sudo ip link set %s up`.", name);
}

static void report_no_address(struct json_object *findings, struct json_object *netdev)
{
	const char *name = text(netdev, "name"), *bridge = text(netdev, "bridge");
	const char *address = text(netdev, "ipv4");
	struct json_object *finding;

	if (!*bridge) {
		finding =
			add_finding(findings, ERROR, "no-address", "%s has no IPv4 address.", name);
		set_fix(finding,
			"Run `sudo tbv-identity %s`, and keep network managers off it. With "
			"ADDRESS=none in " CONFIG_FILE ", add an address of your own.",
			name);
		return;
	}
	finding = add_finding(findings, ERROR, "no-address",
			      "%s is a port of the bridge %s, which has no IPv4 address.", name,
			      bridge);
	if (*address)
		set_fix(finding,
			"An address on a port does not work. Move it to the bridge: `sudo ip address "
			"add %s dev %s && sudo ip address delete %s dev %s`.",
			address, bridge, address, name);
	else
		set_fix(finding, "Give %s an address in the other hosts' network.", bridge);
}

/* The caller frees it. */
static char *list_users(struct json_object *users)
{
	struct json_object *named = new_list();
	char *names;

	for (size_t i = 0; i < length(users) && i < MAX_NAMED_USERS; i++)
		append_text(named, text(item(users, i), "name"));
	if (length(users) > MAX_NAMED_USERS)
		append_format(named, "and %zu more", length(users) - MAX_NAMED_USERS);
	names = joined(named, ", ");
	json_object_put(named);
	return names;
}

static void judge_gid_order(struct json_object *findings, const char *name,
			    struct json_object *rdma)
{
	long long index = number(rdma, "gid_index");
	struct json_object *finding;
	char *users;

	if (index <= 1)
		return;

	finding = add_finding(findings, WARNING, "gid-order",
			      "The IPv4 address is GID %lld, and many programs assume GID 1.",
			      index);
	users = list_users(member(rdma, "users"));
	if (*users)
		set_fix(finding,
			"A GID keeps its place while it is in use. Stop %s, then run `sudo "
			"tbv-identity %s`. Or tell your programs to use GID %lld.",
			users, name, index);
	else
		set_fix(finding,
			"Run `sudo tbv-identity %s`, or tell your programs to use GID %lld.", name,
			index);
	free(users);
}

/* tbv-identity does not manage a bridge or a VLAN, so its GID stays where it is. */
static void note_upper_gid(struct json_object *findings, struct json_object *address)
{
	struct json_object *finding;

	if (number(address, "gid_index") <= 1)
		return;

	finding = add_finding(findings, NOTE, "gid-order",
			      "The IPv4 address is on %s, where it is GID %lld.",
			      text(address, "netdev"), number(address, "gid_index"));
	set_fix(finding, "Give that number to programs that ask for a GID index.");
}

static void judge_missing_gid(struct json_object *findings, struct json_object *address)
{
	const char *name = text(address, "netdev");
	struct json_object *finding;

	if (!address || member(address, "gid_index"))
		return;

	finding = add_finding(findings, ERROR, "no-gid",
			      "%s, on %s, has no GID, so RDMA cannot use it.",
			      text(address, "ipv4"), name);
	set_fix(finding,
		"There are 64 GIDs. Remove addresses that you do not need from the cable's interfaces. "
		"Then have the kernel list them anew: `sudo ip link set %s address $(cat "
		"/sys/class/net/%s/address)`.",
		name, name);
}

static void judge_port_address(struct json_object *findings, struct json_object *netdev)
{
	struct json_object *finding =
		add_finding(findings, NOTE, "address-on-port",
			    "%s is a port of the bridge %s, so its own address, %s, does not work.",
			    text(netdev, "name"), text(netdev, "bridge"), text(netdev, "ipv4"));

	set_fix(finding,
		"Use the bridge's address. Run `sudo ip address delete %s dev %s`, and put "
		"ADDRESS=none in " CONFIG_FILE " to keep it from coming back.",
		text(netdev, "ipv4"), text(netdev, "name"));
}

static void judge_ipv4(struct json_object *findings, struct json_object *host)
{
	struct json_object *netdev = member(host, "netdev"), *rdma = member(host, "rdma");
	struct json_object *address = usable_address(host);

	if (member(netdev, "ipv4") && !member(netdev, "bridge"))
		judge_gid_order(findings, text(netdev, "name"), rdma);
	else if (address)
		note_upper_gid(findings, address);
	else if (length(member(host, "addresses")))
		report_netdev_down(findings, text(item(member(host, "addresses"), 0), "netdev"));
	else
		report_no_address(findings, netdev);

	if (address && member(netdev, "ipv4") && member(netdev, "bridge"))
		judge_port_address(findings, netdev);
	if (rdma)
		judge_missing_gid(findings, address);
}

/* The kernel adds the link-local address only once a peer is up, and a bridge's port needs none. */
static void judge_ipv6(struct json_object *findings, struct json_object *netdev)
{
	struct json_object *ipv6 = member(netdev, "ipv6"), *finding;
	const char *name = text(netdev, "name");

	if (!ipv6 || number(ipv6, "has_gid_0") || !number(netdev, "carrier") ||
	    member(netdev, "bridge"))
		return;

	finding = add_finding(findings, WARNING, "gid-0-unusable",
			      "%s %s, so programs that use GID 0, as many do by default, cannot "
			      "connect.",
			      name,
			      number(ipv6, "enabled") ? "lacks its link-local IPv6 address" :
							"has IPv6 turned off");
	if (!number(ipv6, "in_kernel"))
		set_fix(finding, "Boot without ipv6.disable=1, or tell your programs to use the "
				 "GID index that `tbverbs status` shows.");
	else if (!number(ipv6, "enabled"))
		set_fix(finding,
			"Run `sudo sysctl net.ipv6.conf.%s.disable_ipv6=0`, and put that setting in "
			"/etc/sysctl.d. Or tell your programs to use the GID index that `tbverbs "
			"status` shows.",
			name);
	else
		set_fix(finding, "Run `sudo ip address add %s/64 dev %s`.", text(ipv6, "gid_0"),
			name);
}

static void judge_network(struct json_object *findings, struct json_object *netdev)
{
	struct json_object *finding;

	if (member(netdev, "overlaps")) {
		finding = add_finding(findings, WARNING, "address-overlap",
				      "The network of %s, %s, overlaps that of %s.",
				      text(netdev, "name"), text(netdev, "ipv4"),
				      text(netdev, "overlaps"));
		set_fix(finding,
			"On every host, set ADDRESS in " CONFIG_FILE " and run `sudo tbv-identity "
			"%s`.",
			text(netdev, "name"));
	}
	if (number(netdev, "mtu") < MTU_FOR_4096) {
		finding = add_finding(findings, NOTE, "small-mtu",
				      "An MTU of %lld keeps rdma_cm below a path MTU of 4096.",
				      number(netdev, "mtu"));
		set_fix(finding, "Run `sudo ip link set %s mtu 9000`.", text(netdev, "name"));
	}
}

void judge_netdev(struct json_object *findings, struct json_object *host)
{
	struct json_object *netdev = member(host, "netdev");

	if (number(netdev, "up")) {
		judge_ipv4(findings, host);
		judge_ipv6(findings, netdev);
	} else {
		report_netdev_down(findings, text(netdev, "name"));
		if (!member(netdev, "ipv4") && !length(member(host, "addresses")))
			report_no_address(findings, netdev);
	}
	judge_network(findings, netdev);
}
