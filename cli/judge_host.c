// SPDX-License-Identifier: GPL-2.0
/* What can be wrong on this host alone. */
#include <string.h>

#include "fields.h"
#include "host.h"
#include "judge.h"

#define OLDEST_KERNEL "6.12"
#define ENOUGH_LOCKED_MIB 1024

static void judge_missing_module(struct json_object *findings, struct json_object *host)
{
	struct json_object *finding;

	if (number(host, "module_loaded")) {
		finding =
			add_finding(findings, ERROR, "module-unreachable",
				    "The module is loaded, but answers tbverbs only in the host's "
				    "own network namespace.");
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

static void judge_connection_manager(struct json_object *findings, struct json_object *rdma)
{
	struct json_object *finding;

	if (!member(rdma, "cm_error"))
		return;

	finding = add_finding(findings, ERROR, "no-rdma-cm",
			      "Cannot open " CM_NODE ", through which many programs connect: %s.",
			      text(rdma, "cm_error"));
	if (number(rdma, "cm_node_exists"))
		set_fix(finding,
			"Install rdma-core, whose udev rule opens it to every user, or run "
			"`sudo chmod 666 " CM_NODE "`.");
	else
		set_fix(finding, "Run `sudo modprobe rdma_ucm`. Start a container with "
				 "`--device /dev/infiniband`.");
}

static bool locks_too_little(struct json_object *host)
{
	return member(host, "memlock_kib") &&
	       number(host, "memlock_kib") < ENOUGH_LOCKED_MIB * 1024;
}

static void judge_self_test(struct json_object *findings, struct json_object *host)
{
	struct json_object *test = member(host, "self_test"), *finding;

	if (text_is(test, "failed_call", "ibv_reg_mr") && locks_too_little(host))
		return;

	if (member(test, "failed_call")) {
		finding = add_finding(findings, ERROR, "self-test-failed",
				      "RDMA fails even within this host: %s gives \"%s\".",
				      text(test, "failed_call"), text(test, "error"));
		set_fix(finding,
			"See that the interface lo is up, and whether `rdma resource` or "
			"`free` shows something used up. If not, read `dmesg`, and report it "
			"with `tbverbs doctor --json`.");
	} else if (number(test, "corrupt")) {
		finding = add_finding(findings, ERROR, "corrupt-data",
				      "A message within this host arrived with other bytes.");
		set_fix(finding,
			"Test this host's memory, and report it with `tbverbs doctor --json`.");
	}
}

static void report_moved_netdev(struct json_object *findings)
{
	struct json_object *finding =
		add_finding(findings, ERROR, "netdev-elsewhere",
			    "tbv0 has been moved to another network namespace, so programs here "
			    "cannot use it.");

	set_fix(finding, "Move it back: `sudo ip -netns NAME link set tbv0 netns 1 && sudo "
			 "tbv-identity tbv0`, with a NAME from `ip netns`. Or stop the container "
			 "that has it, and give that host networking.");
}

static void judge_locked_memory(struct json_object *findings, struct json_object *host)
{
	struct json_object *finding;

	if (!locks_too_little(host))
		return;

	finding = add_finding(findings, WARNING, "low-memlock",
			      "This user may lock only %lld KiB, so registering more memory fails.",
			      number(host, "memlock_kib"));
	set_fix(finding,
		"Log in again if you have just installed. Otherwise put `* - memlock unlimited` in "
		"/etc/security/limits.d/30-thunderbolt-ibverbs.conf first. A service needs "
		"LimitMEMLOCK=infinity, and a container `--ulimit memlock=-1`.");
}

void judge_host(struct json_object *findings, struct json_object *host)
{
	struct json_object *netdev = member(host, "netdev"), *rdma = member(host, "rdma");

	if (!judge_leftovers(findings, host) && !number(host, "module_answers"))
		judge_missing_module(findings, host);
	judge_bus(findings, host);
	if (netdev) {
		judge_netdev(findings, host);
		judge_rdma(findings, rdma);
		judge_connection_manager(findings, rdma);
		judge_self_test(findings, host);
	} else if (number(host, "module_answers")) {
		report_moved_netdev(findings);
	}
	judge_locked_memory(findings, host);
}
