// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <string.h>

#include "fields.h"
#include "host.h"
#include "judge.h"
#include "mac.h"

static long long damaged_frames(struct json_object *mac)
{
	return number(mac, "rx_crc_errors") + number(mac, "rx_overruns") +
	       number(mac, "rx_malformed");
}

struct json_object *mac_status(struct json_object *mac)
{
	const char *netdev = text(mac, "netdev");
	struct json_object *rdma = *netdev ? rdma_facts(netdev) : NULL;
	struct json_object *status = NULL;

	if (json_object_deep_copy(mac, &status, NULL))
		fail("out of memory");
	if (*netdev)
		put(status, "netdev", netdev_facts(netdev));
	else
		json_object_object_del(status, "netdev");
	if (rdma)
		put(status, "rdma", rdma);
	return status;
}

void print_mac_status(struct json_object *status)
{
	struct json_object *netdev = member(status, "netdev"), *rdma = member(status, "rdma");

	printf("\n%sMac on cable %s%s\n", colour(BOLD), text(status, "name"), colour(PLAIN));
	printf("  link         %s%s%s\n", colour(text_is(status, "state", "up") ? GREEN : RED),
	       text(status, "state"), colour(PLAIN));
	if (rdma)
		printf("  RDMA device  %s, port 1 %s\n", text(rdma, "name"),
		       text(rdma, "port_state"));
	if (netdev)
		printf("  netdev       %s, %s\n", text(netdev, "name"),
		       member(netdev, "ipv4") ? text(netdev, "ipv4") : "no IPv4");
	if (member(rdma, "gid_index"))
		printf("  GID index    %lld\n", number(rdma, "gid_index"));
	printf("  queue pairs  %lld of %lld\n", number(status, "qps"), number(status, "max_qps"));
	printf("  messages     %lld sent, %lld received, %lld failed\n",
	       number(status, "verbs_tx_messages"), number(status, "verbs_rx_messages"),
	       number(status, "wr_errors"));
}

void judge_mac_link(struct json_object *findings, struct json_object *mac,
		    struct json_object *netdev)
{
	const char *cable = text(mac, "name"), *name = text(mac, "netdev");
	struct json_object *finding;

	if (text_is(mac, "state", "key_required")) {
		finding = add_finding(findings, ERROR, "mac-refused",
				      "The Mac on cable %s is refused: this host requires the "
				      "cluster key, which a Mac cannot prove.",
				      cable);
		set_fix(finding,
			"Plug it into a host that has no key, or take the key off the "
			"cluster: `sudo tbverbs key remove HOST...`, with every other host.");
	} else if (text_is(mac, "state", "no_netdev")) {
		finding = add_finding(findings, ERROR, "mac-no-netdev",
				      "The Mac on cable %s has no IP link, which its RDMA needs.",
				      cable);
		set_fix(finding, "Run `sudo modprobe thunderbolt_net`.");
	} else if (text_is(mac, "state", "netdev_down")) {
		finding = add_finding(findings, ERROR, "mac-netdev-down",
				      "%s, the IP link to the Mac on cable %s, is down.", name,
				      cable);
		set_fix(finding, "Run `sudo ip link set %s up`.", name);
	} else if (!text_is(mac, "state", "up")) {
		finding = add_finding(findings, ERROR, "mac-no-login",
				      "The Mac on cable %s has not logged in to %s.", cable, name);
		set_fix(finding, "Turn that port's interface on at the Mac, and replug the cable.");
	} else if (netdev && !member(netdev, "ipv4")) {
		finding =
			add_finding(findings, ERROR, "mac-no-address",
				    "%s has no IPv4 address, and a Mac connects to no other kind.",
				    name);
		set_fix(finding, "Give it one in the network of the Mac's own interface.");
	}
	if (number(mac, "error")) {
		finding = add_finding(findings, ERROR, "mac-path-failed",
				      "The path to the Mac on cable %s did not start: %s.", cable,
				      strerror((int)number(mac, "error")));
		set_fix(finding, "Read `dmesg`. Older Intel controllers allow one path to a host, "
				 "and a Mac needs two.");
	}
}

void judge_mac_flow_control(struct json_object *findings, struct json_object *cable,
			    struct json_object *host)
{
	struct json_object *finding;

	if (number(cable, "vendor") != AMD_VENDOR || !number(host, "thunderbolt_net_e2e"))
		return;

	finding = add_finding(findings, WARNING, "mac-two-e2e-rings",
			      "IP and RDMA from the Mac on cable %s both use flow control, "
			      "which can hang an AMD Strix Halo until it reboots.",
			      text(cable, "name"));
	set_fix(finding, "Put `options thunderbolt_net e2e=0` in a file in /etc/modprobe.d, "
			 "and reload thunderbolt_net.");
}

void judge_mac_traffic(struct json_object *findings, struct json_object *mac,
		       enum severity severity)
{
	long long broken =
		damaged_frames(mac) + number(mac, "rx_misfits") + number(mac, "rx_timeouts");
	const char *cable = text(mac, "name");
	struct json_object *finding;

	if (broken) {
		finding = add_finding(findings, severity, "mac-broken-messages",
				      "%s from the Mac on cable %s came damaged, cut short or with "
				      "the wrong length.",
				      counted(broken, "message").text, cable);
		set_fix(finding, "Post receives that span as many 4 KiB frames as the sends. If "
				 "they do, try another cable: this wire cannot resend.");
	}
	if (number(mac, "parked_qps")) {
		finding = add_finding(findings, severity, "mac-waits-for-receive",
				      "A message from the Mac on cable %s waits for a receive.",
				      cable);
		set_fix(finding, "The program on this host has to post one.");
	}
	if (number(mac, "sending_qps")) {
		finding = add_finding(findings, NOTE, "mac-waits-for-credit",
				      "A send to the Mac on cable %s is under way.", cable);
		set_fix(finding,
			"If that lasts though the Mac has posted receives, load the module "
			"with mac_tx_credits=0.");
	}
}

void print_mac_account(struct json_object *mac)
{
	printf("%sThe Mac on cable %s%s\n", colour(BOLD), text(mac, "name"), colour(PLAIN));
	printf("  %s went to it in %s, and %lld of those never left the ring.\n",
	       counted(number(mac, "verbs_tx_messages"), "message").text,
	       counted(number(mac, "tx_frames"), "frame").text, number(mac, "tx_cancelled"));
	printf("  %s came from it: %lld placed, %lld damaged, %lld of the wrong length, %lld with "
	       "no QP.\n",
	       counted(number(mac, "rx_frames"), "frame").text, number(mac, "rx_data_frames"),
	       damaged_frames(mac), number(mac, "rx_misfits"), number(mac, "rx_discarded"));
	printf("  They completed %s.\n\n",
	       counted(number(mac, "verbs_rx_messages"), "receive").text);
}
