# SPDX-License-Identifier: GPL-2.0
"""doctor on saved reports from clusters that relay, and that have keys."""

import pytest
from made_up_clusters import CHAIN, PAIR, RING, TRIANGLE, add, host_id, named, report, snapshot

KEYED = {"keys": 1, "key_required": 1}
PRIVATE = {"exposed": False}


@pytest.fixture
def only(findings):
    """The one finding of a report, which must have a fix."""

    def run(made, expected, status=1):
        got, found = findings("doctor", made)
        assert (got, list(found)) == (status, [expected])
        assert found[expected]["fix"]
        return found[expected]

    return run


@pytest.mark.parametrize(
    "taken",
    [
        *(snapshot(cables, me) for cables in (RING, CHAIN, TRIANGLE, PAIR) for me in "ab"),
        *(snapshot(RING, pulled=cable) for cable in RING.split()),
        snapshot(TRIANGLE, plain="c"),
        snapshot(PAIR, plain="ab"),
        snapshot(TRIANGLE, slow="b-c"),
    ],
)
def test_no_finding_while_every_host_is_reached(tbverbs, taken):
    assert tbverbs("doctor", report(taken)).stdout == "No problem found.\n"


def test_one_silent_route_of_two_is_no_fault(findings):
    ring = snapshot(RING)
    named(ring, "c")["rails"][0]["rail_state"] = "probing"
    assert findings("doctor", report(ring)) == (0, {})


@pytest.mark.parametrize(
    ("cables", "pulled", "words"),
    [
        (CHAIN, "b-c", "reaches c, d, because the cable between b and c carries nothing."),
        (RING, "b-c c-d", "between b and c carries nothing; the cable between d and c carries"),
    ],
)
def test_a_split_names_the_hosts_and_the_gap(only, cables, pulled, words):
    assert words in only(report(snapshot(cables, pulled=pulled)), "cluster-split")["cause"]


def test_a_split_names_a_relay_that_has_stopped(findings):
    taken = snapshot(CHAIN, pulled="b-c")
    taken["links"] += [snapshot(CHAIN, plain="c")["links"][2]]
    found = findings("doctor", report(taken))[1]
    assert found["cluster-split"]["cause"].endswith("reaches d, because c no longer relays for d.")


def test_a_neighbour_with_a_cause_of_its_own_is_no_split(only):
    taken = snapshot(PAIR, pulled=PAIR)
    taken["cables"] = [{"name": "0-1", "remote_name": "b", "advertised": 0}]
    only(report(taken), "peer-without-module")


def test_a_neighbour_that_reloaded_and_is_not_up_is_no_split(only):
    taken = snapshot(PAIR, pulled=PAIR)
    named(taken, "b")["host_id"] = "0x1"
    taken["cables"] = [snapshot(PAIR)["cables"][0] | {"host_id": "0x1", "remote_port_down": 1}]
    only(report(taken), "peer-netdev-down")


def test_a_distant_host_that_does_not_relay(only):
    finding = only(report(snapshot(CHAIN, plain="d")), "host-does-not-relay")
    assert finding["cause"].startswith("d, on a cable of c,")


def test_relaying_is_off_here(only):
    only(report(snapshot(RING, plain="a")), "relay-off")


def test_a_slow_cable_is_named_once(only):
    cause = only(report(snapshot(CHAIN, slow="b-c")), "slow-route")["cause"]
    assert "between b and c trained at 20 Gbit/s" in cause and cause.endswith("route to c, d.")
    only(report(snapshot(CHAIN, slow="a-b")), "slow-link")


@pytest.mark.parametrize(
    ("problem", "expected"),
    [
        ("same_address", "same-identity"),
        ("no_room", "too-many-hosts"),
        ("no_memory", "host-not-admitted"),
    ],
)
def test_a_host_with_a_problem(only, problem, expected):
    taken = snapshot(CHAIN)
    named(taken, "d", "hosts").update(problem=problem, reachable=0)
    only(report(taken), expected)


def test_a_silent_cable_that_relays_stand_in_for(only):
    taken = snapshot(RING, pulled="a-b")
    taken["cables"].append(snapshot(RING)["cables"][0] | {"name": "7-1"})
    only(report(taken), "cable-bypassed")


def test_a_silent_route_is_not_blamed_on_a_cable(only):
    taken = snapshot(CHAIN)
    named(taken, "d")["unanswered_ms"] = 3000
    made = report(taken)
    made["measurements"][host_id("d")]["complete"] = False
    only(made, "route-silent")


@pytest.mark.parametrize(
    ("name", "amounts", "expected", "status"),
    [
        ("b", {"relay_refused": 1}, "relay-refused", 1),
        ("b", {"relay_dropped": 9}, "relay-drops", 1),
        ("c", {"rx_missing": 9, "tx_frames": 50, "routed_tx_frames": 50}, "lossy-route", 1),
        ("c", {"retransmits": 9, "tx_frames": 50, "routed_tx_frames": 50}, "lossy-route", 0),
    ],
)
def test_counters_that_rise(only, name, amounts, expected, status):
    made = report(snapshot(RING))
    add(named(made["after"], name), **amounts)
    only(made, expected, status)


def test_drops_that_have_stopped_are_a_note(only):
    taken = snapshot(RING)
    named(taken, "b")["relay_dropped"] = 9
    only(report(taken), "relay-drops", 0)


def test_the_addresses_of_a_distant_host(only):
    made = report(snapshot(CHAIN))
    path = {"address": "10.187.0.2/16", "on_cable": True, "tcp": "answered"}
    for name in "bd":
        made["measurements"][host_id(name)]["reach"] = {"ip_addresses": [], "paths": [path]}
    assert only(made, "duplicate-address")["cause"].startswith("b and d both")


@pytest.mark.parametrize(
    ("problem", "expected", "fix"),
    [
        ("no_key_there", "key-missing-there", "key add HOST` here"),
        ("no_key_here", "key-missing-here", "key add HOST`, with this host"),
        ("wrong_key", "key-mismatch", "key add HOST"),
        ("replayed", "key-replayed", "Replug"),
        ("replayed_there", "key-replayed-there", "Replug"),
    ],
)
def test_a_cable_that_the_key_stops(only, problem, expected, fix):
    taken = snapshot(PAIR)
    taken["cables"].append({"name": "1-1", "remote_name": "x", "advertised": 1, "problem": problem})
    assert fix in only(report(taken), expected)["fix"]


@pytest.mark.parametrize(
    ("file", "device", "expected"),
    [
        (PRIVATE, KEYED, {}),
        ({"exposed": True}, KEYED, {"key-file-exposed": "warning"}),
        (PRIVATE, {}, {"key-not-loaded": "error"}),
        (PRIVATE, {"key_required": 1}, {"key-not-loaded": "error"}),
        (None, {"key_required": 1}, {"key-file-missing": "error"}),
        (None, KEYED, {"key-file-missing": "note"}),
        (PRIVATE, KEYED | {"keys": 2}, {"key-change-unfinished": "warning"}),
        (PRIVATE, {"keys": 1}, {"key-change-unfinished": "warning"}),
    ],
)
def test_the_key_file_against_the_module(findings, file, device, expected):
    made = report(snapshot(PAIR))
    made["host"]["key_file"] = file
    made["after"]["device"].update(device)
    found = findings("doctor", made)[1]
    assert {name: each["severity"] for name, each in found.items()} == expected
