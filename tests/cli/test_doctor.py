# SPDX-License-Identifier: GPL-2.0
"""doctor on a stored report of a sound link, changed to show what the lab cannot stage."""

import re

import pytest

from tbvlab import paths

NO_MODULE = {"module_answers": False, "module_loaded": False}
INSTALLED = {"module_file": "/x.ko", "module_parameters": ["rx_supp_poll", "uc_rnr_budget_ms"]}


def parts(report):
    (measurement,) = report["measurements"].values()
    return {
        "host": report["host"],
        "netdev": report["host"]["netdev"],
        "rdma": report["host"]["rdma"],
        "cable": report["after"]["cables"][0],
        "rail": report["after"]["peers"][1]["rails"][0],
        "echoes": measurement,
    }


def test_a_sound_link(tbverbs, stored):
    done = tbverbs("doctor", stored["doctor"])
    assert (done.returncode, done.stdout) == (0, "No problem found.\n")


@pytest.mark.parametrize(
    ("part", "facts", "finding", "status"),
    [
        ("host", NO_MODULE | {"kernel": "6.8.0-31-generic"}, "kernel-too-old", 1),
        ("host", NO_MODULE | {"kernel": "6.12.0"}, "module-not-loaded", 1),
        ("host", NO_MODULE | {"signatures_enforced": True}, "secure-boot", 1),
        ("host", {"module_answers": False, "other_module_loaded": True}, "other-module-loaded", 1),
        ("host", NO_MODULE | {"module_file": "/x.ko"}, "other-module-installed", 1),
        ("host", {"module_file": "/x.ko"}, "other-module-installed", 1),
        ("host", {"other_provider": True}, "other-provider", 0),
        ("host", {"netdev_name_taken": True}, "netdev-name-taken", 1),
        ("host", {"rdma": None}, "no-rdma-device", 1),
        ("host", {"netdev": None}, "netdev-elsewhere", 1),
        ("host", {"self_test": {"failed_call": "ibv_create_qp"}}, "self-test-failed", 1),
        ("host", {"self_test": {"corrupt": True}}, "corrupt-data", 1),
        ("host", {"self_test": {"failed_call": "ibv_reg_mr"}, "memlock_kib": 0}, "low-memlock", 1),
        ("netdev", {"ipv4": None}, "no-address", 1),
        ("netdev", {"carrier": True, "ipv6": {"in_kernel": False}}, "gid-0-unusable", 1),
        ("rdma", {"gid_index": 2}, "gid-order", 1),
        ("rdma", {"cm_error": "No such device"}, "no-rdma-cm", 1),
        ("cable", {"remote_port_down": 1}, "peer-netdev-down", 1),
        ("echoes", {"interrupts": {"echoes": 9, "lost": 3}}, "lost-interrupts", 1),
        ("netdev", {"up": False}, "netdev-down", 1),
        ("netdev", {"overlaps": "wg0"}, "address-overlap", 1),
        ("netdev", {"mtu": 1500}, "small-mtu", 0),
        ("rdma", {"open_error": "Invalid argument"}, "open-failed", 1),
        ("cable", {"advertised": 0}, "peer-without-module", 1),
        ("cable", {"advertised": 0, "other_driver": 1}, "peer-other-driver", 1),
        ("cable", {"remote_max_version": 0}, "no-hello", 1),
        ("cable", {"problem": "no_common_version"}, "wire-version", 1),
        ("cable", {"rings_taken": 1, "rails_offered": 1}, "rings-taken", 1),
        ("cable", {"rails_agreed": 1}, "peer-has-fewer-rings", 0),
        ("cable", {"error": 16, "rails_running": 1}, "rail-failed", 1),
        ("rail", {"rail_state": "probing"}, "dead-rail", 1),
        ("echoes", {"corrupt": 1}, "corrupt-data", 1),
        ("echoes", {"complete": False}, "echoes-unanswered", 1),
    ],
)
def test_one_fact_gives_one_finding_and_its_fix(findings, stored, part, facts, finding, status):
    parts(stored["doctor"])[part].update(facts)
    got, found = findings("doctor", stored["doctor"])
    assert (got, list(found)) == (status, [finding])
    assert found[finding]["fix"]


@pytest.mark.parametrize(
    ("vendor", "gigabits", "hinted"),
    [(0x1022, 22, True), (0x1022, 36, False), (0x1022, 11, False), (0x8086, 22, False)],
)
def test_the_hint_for_two_amd_rails_near_11_gigabits(findings, stored, vendor, gigabits, hinted):
    report = parts(stored["doctor"])
    report["cable"]["vendor"] = vendor
    run = {"size": 1000, "received": gigabits * 125_000, "elapsed_ns": 10**9}
    report["echoes"]["bandwidth"].update(run)
    status, found = findings("doctor", stored["doctor"])
    assert (status, list(found)) == (0, ["amd-rail-cap"] * hinted)
    assert all("USB4 H2H Enhancement" in finding["fix"] for finding in found.values())


@pytest.mark.parametrize("fact", ["module_answers", "controllers", "kernel"])
def test_a_missing_fact_is_not_taken_for_a_fault(tbverbs, stored, fact):
    del stored["doctor"]["host"][fact]
    done = tbverbs("doctor", stored["doctor"])
    assert done.returncode == 2 and f'the host has no "{fact}"' in done.stderr


def test_a_snapshot_is_not_a_report(tbverbs, stored):
    done = tbverbs("doctor", stored["a-after"])
    assert done.returncode == 2 and "not from `tbverbs doctor --json`" in done.stderr


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["rx_supp_poll=-1", 'rx-supp-poll="1"', 'dyndbg="func x +p"'], ["module-not-loaded"]),
        (["profile=mixed", "rx_supp_polls=2", None, 3], ["unknown-options", "module-not-loaded"]),
        *(([f"rx_supp_poll{value}"], ["refused-option"]) for value in ("=2", "=0x1", "=", "")),
    ],
)
def test_options_that_the_module_ignores_or_refuses(findings, stored, options, expected):
    stored["doctor"]["host"].update(NO_MODULE | INSTALLED | {"module_options": options})
    assert list(findings("doctor", stored["doctor"])[1]) == expected


@pytest.mark.parametrize("trial", [None, {"echoes": 48, "lost": 0}], ids=["released", "tried"])
def test_a_timer_that_beats_slow_interrupts_is_no_fault(tbverbs, stored, trial):
    stored["doctor"]["after"]["peers"][1]["rx_rescued"] = 500
    parts(stored["doctor"])["echoes"]["interrupts"] = trial
    assert tbverbs("doctor", stored["doctor"]).stdout == "No problem found.\n"


OWN = {"ipv4": "10.187.16.131/16", "netdev": "tbv0", "up": True, "gid_index": 1}
UNTRIED = {"address": "10.187.0.2/16", "facing": OWN["ipv4"]}
GOOD = UNTRIED | {"on_cable": True, "netdev": "tbv0", "tcp": "answered", "neighbour": True}
SILENT = GOOD | {"tcp": "silent"}


def with_paths(report, *tried):
    report["host"]["addresses"] = [OWN]
    parts(report)["echoes"]["reach"] = {"ip_addresses": [], "paths": tried}
    return report


@pytest.mark.parametrize(
    ("tried", "expected", "status"),
    [
        ([GOOD], [], 0),
        ([{"address": "172.16.0.2/24"}, GOOD], [], 0),
        ([SILENT, GOOD], ["firewall"], 0),
        ([SILENT, SILENT], ["firewall"], 1),
        ([], ["peer-no-address"], 1),
        ([{"address": "10.187.16.131/24"}], ["duplicate-address"], 1),
        ([{"address": "172.16.0.2/24"}], ["different-networks"], 1),
        ([SILENT | {"outside_its_network": True}], ["different-networks"], 1),
        ([GOOD | {"outside_its_network": True}], [], 0),
        ([UNTRIED | {"netdev": "wg0"}], ["wrong-route"], 1),
        ([SILENT | {"neighbour": False}], ["peer-unreachable"], 1),
        ([GOOD | {"failed_call": "rdma_resolve_route"}], ["connect-failed"], 1),
        ([None, 3, {"address": 5}], ["different-networks"], 1),
    ],
)
def test_the_paths_to_a_peer(findings, stored, tried, expected, status):
    got, found = findings("doctor", with_paths(stored["doctor"], *tried))
    assert (got, list(found)) == (status, expected)


def test_two_peers_with_one_address(findings, stored):
    report = with_paths(stored["doctor"], GOOD)
    report["measurements"]["0xc"] = parts(report)["echoes"]
    for snapshot in (report["before"], report["after"]):
        snapshot["peers"].append(snapshot["peers"][1] | {"name": "c", "host_id": "0xc"})
    cause = findings("doctor", report)[1]["duplicate-address"]["cause"]
    assert cause == "b and c both have the address 10.187.0.2."


@pytest.mark.parametrize(("earlier", "status"), [(0, 1), (1702, 0)])
def test_dropped_ud_messages_warn_only_while_they_rise(findings, stored, earlier, status):
    stored["doctor"]["before"]["peers"][1]["ud_tx_dropped"] = earlier
    stored["doctor"]["after"]["peers"][1]["ud_tx_dropped"] = 1702
    got, found = findings("doctor", stored["doctor"])
    assert got == status and "1702 UD messages on the link to b" in found["ud-dropped"]["cause"]


def test_its_own_words_are_explained(tbverbs, stored):
    parts(stored["doctor"])["cable"].update(error=12, rails_running=1)
    printed = tbverbs("doctor", stored["doctor"]).stdout
    assert "(Rails are " in printed and "(A cable is named " in printed
    assert "(A GID " not in printed and "swiotlb=" in printed


def test_troubleshooting_lists_every_finding():
    source = "".join(path.read_text() for path in (paths.CHECKOUT / "cli").glob("*.c"))
    used = set(re.findall(r'add_finding\([^"{]*"([a-z0-9-]+)",', source))
    manual = (paths.CHECKOUT / "docs/troubleshooting.md").read_text()
    assert "firewall" in used and {name for name in used if f"`{name}`" not in manual} == set()
