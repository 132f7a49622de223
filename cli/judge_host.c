// SPDX-License-Identifier: GPL-2.0
/* What can be wrong on this host alone. */
#include <string.h>

#include "fields.h"
#include "judge.h"

#define OLDEST_KERNEL "6.12"
#define ENOUGH_LOCKED_MIB 1024
#define MTU_FOR_4096 4200

static void judge_missing_module(struct json_object *findings, struct json_object *host)
{
	struct json_object *finding;

	if (number(host, "module_loaded")) {
		finding = add_finding(findings, ERROR, "module-unreachable",
				      "The module is loaded, but not in this network namespace.");
		set_fix(finding, "Run on the host, or give the container host networking.");
	} else if (strverscmp(text(host, "kernel"), OLDEST_KERNEL) < 0) {
		finding = add_finding(findings, ERROR, "kernel-too-old",
				      "thunderbolt_ibverbs needs Linux %s or later, not %s.",
				      OLDEST_KERNEL, text(host, "kernel"));
		set_fix(finding, "Boot a newer kernel, with its headers installed. Look in "
				 "backports on Debian, and for the HWE kernel on Ubuntu.");
	} else if (!number(host, "module_installed")) {
		finding = add_finding(findings, ERROR, "module-not-installed",
				      "thunderbolt_ibverbs is not installed for kernel %s.",
				      text(host, "kernel"));
		set_fix(finding, "Install that kernel's headers and the DKMS package, then run "
				 "`sudo dkms autoinstall`.");
	} else if (number(host, "signatures_enforced")) {
		finding =
			add_finding(findings, ERROR, "secure-boot",
				    "thunderbolt_ibverbs is not loaded, and this kernel refuses a "
				    "module unless Secure Boot trusts the key that signed it.");
		set_fix(finding, "Run `sudo modprobe thunderbolt_ibverbs`. If the key is rejected, "
				 "run `sudo mokutil --import /var/lib/dkms/mok.pub` (on Ubuntu, "
				 "/var/lib/shim-signed/mok/MOK.der), reboot and enrol it.");
	} else {
		finding = add_finding(findings, ERROR, "module-not-loaded",
				      "thunderbolt_ibverbs is not loaded.");
		set_fix(finding, "Run `sudo modprobe thunderbolt_ibverbs`.");
	}
}

static void judge_bus(struct json_object *findings, struct json_object *host)
{
	struct json_object *finding;

	if (!number(host, "controllers")) {
		finding = add_finding(findings, ERROR, "no-controller",
				      "The kernel has found no Thunderbolt or USB4 controller.");
		set_fix(finding, "Run `sudo modprobe thunderbolt`, and enable USB4 or Thunderbolt "
				 "in the BIOS. Some controllers appear only with a cable in.");
	} else if (!number(host, "connected_hosts")) {
		finding = add_finding(findings, ERROR, "no-cable",
				      "No cable leads to another host that is running.");
		set_fix(finding, "Connect a Thunderbolt or USB4 cable, not a charging cable, to a "
				 "port with that logo on both hosts. If it is in, replug it.");
	}
}

static void judge_addresses(struct json_object *findings, struct json_object *netdev,
			    struct json_object *rdma)
{
	const char *name = text(netdev, "name");
	struct json_object *finding = NULL;

	if (!number(netdev, "up"))
		finding = add_finding(findings, ERROR, "netdev-down", "%s is down.", name);
	else if (!member(netdev, "ipv4"))
		finding =
			add_finding(findings, ERROR, "no-address", "%s has no IPv4 address.", name);
	else if (number(rdma, "gid_index") > 1)
		finding =
			add_finding(findings, WARNING, "gid-order",
				    "The IPv4 address is GID %lld, and many programs assume GID 1.",
				    number(rdma, "gid_index"));
	if (finding)
		set_fix(finding, "Run `sudo tbv-identity %s`, and keep network managers off it.",
			name);
}

static void judge_netdev(struct json_object *findings, struct json_object *netdev)
{
	struct json_object *finding;

	if (member(netdev, "overlaps")) {
		finding = add_finding(findings, WARNING, "address-overlap",
				      "The network of %s, %s, overlaps that of %s.",
				      text(netdev, "name"), text(netdev, "ipv4"),
				      text(netdev, "overlaps"));
		set_fix(finding,
			"On every host, set ADDRESS in /etc/thunderbolt-ibverbs.conf and "
			"run `sudo tbv-identity %s`.",
			text(netdev, "name"));
	}
	if (number(netdev, "mtu") < MTU_FOR_4096) {
		finding = add_finding(findings, NOTE, "small-mtu",
				      "An MTU of %lld keeps rdma_cm below a path MTU of 4096.",
				      number(netdev, "mtu"));
		set_fix(finding, "Run `sudo ip link set %s mtu 9000`.", text(netdev, "name"));
	}
}

static void judge_rdma(struct json_object *findings, struct json_object *rdma)
{
	struct json_object *finding;

	if (!rdma) {
		finding =
			add_finding(findings, ERROR, "no-rdma-device",
				    "The module has no RDMA device. Unloading rdma_rxe removes it "
				    "for a moment.");
		set_fix(finding, "If this lasts, reload thunderbolt_ibverbs and read `dmesg`.");
	} else if (!number(rdma, "node_exists")) {
		finding = add_finding(findings, ERROR, "no-device-node",
				      "%s has no device node in /dev/infiniband.",
				      text(rdma, "name"));
		set_fix(finding, "Run `sudo modprobe ib_uverbs`. Start a container with "
				 "`--device /dev/infiniband`.");
	} else if (member(rdma, "node_error")) {
		finding = add_finding(findings, ERROR, "device-access", "Cannot open %s: %s.",
				      text(rdma, "node"), text(rdma, "node_error"));
		set_fix(finding,
			"Install rdma-core, whose udev rule opens it to every user, or run "
			"`sudo chmod 666 %s`.",
			text(rdma, "node"));
	} else if (!number(rdma, "provider")) {
		finding =
			add_finding(findings, ERROR, "no-provider",
				    "libibverbs does not list %s, so its rxe provider is missing.",
				    text(rdma, "name"));
		set_fix(finding,
			"Install ibverbs-providers (Debian, Ubuntu) or libibverbs (Fedora).");
	} else if (member(rdma, "open_error")) {
		finding = add_finding(findings, ERROR, "open-failed",
				      "libibverbs cannot open %s: %s.", text(rdma, "name"),
				      text(rdma, "open_error"));
		set_fix(finding, "Read `dmesg`, and report it with `tbverbs doctor --json`.");
	}
}

static void judge_locked_memory(struct json_object *findings, struct json_object *host)
{
	struct json_object *finding;

	if (!member(host, "memlock_kib") || number(host, "memlock_kib") >= ENOUGH_LOCKED_MIB * 1024)
		return;

	finding = add_finding(findings, WARNING, "low-memlock",
			      "This user may lock only %lld KiB, so registering more memory fails.",
			      number(host, "memlock_kib"));
	set_fix(finding,
		"Put `* - memlock unlimited` in /etc/security/limits.d/rdma.conf and log in "
		"again. A service needs LimitMEMLOCK=infinity, and a container "
		"`--ulimit memlock=-1`.");
}

void judge_host(struct json_object *findings, struct json_object *host)
{
	struct json_object *netdev = member(host, "netdev"), *rdma = member(host, "rdma");

	if (!judge_leftovers(findings, host) && !number(host, "module_answers"))
		judge_missing_module(findings, host);
	judge_bus(findings, host);
	if (netdev) {
		judge_addresses(findings, netdev, rdma);
		judge_netdev(findings, netdev);
		judge_rdma(findings, rdma);
	}
	judge_locked_memory(findings, host);
}
