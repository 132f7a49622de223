# SPDX-License-Identifier: GPL-2.0
"""doctor on a stored report of a sound link, changed to show what the lab cannot stage."""

import pytest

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
