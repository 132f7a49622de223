# SPDX-License-Identifier: GPL-2.0
"""explain on snapshots of frames that went through relays."""

import copy
import json

import pytest
from made_up_clusters import CHAIN, RING, add, named, snapshot


def carry(hosts, source, target, sent, arrived, routed=False):
    out, back = named(hosts[source], target), named(hosts[target], source)
    add(out, tx_frames=sent, tx_data_frames=sent, tx_acked=sent, routed_tx_frames=sent * routed)
    add(back, rx_frames=arrived, rx_data_frames=arrived, routed_rx_frames=arrived * routed)
    add(back, rx_missing=sent - arrived)
    add(out["rails"][0], rail_tx_frames=sent)
    add(back["rails"][0], rail_rx_frames=arrived)


def relay(hosts, source, middle, target, frames, dropped):
    left = frames - dropped
    carry(hosts, source, target, frames, left, routed=True)
    carry(hosts, source, middle, frames, frames)
    carry(hosts, middle, target, left, left)
    add(named(hosts[source], middle), relay_originated=frames, relay_tx_packets=frames)
    add(named(hosts[middle], source), relay_rx_packets=frames, relay_forwarded=frames)
    add(named(hosts[middle], target), relay_tx_packets=left, relay_dropped=dropped)
    add(named(hosts[target], middle), relay_rx_packets=left, relay_delivered=left)


@pytest.fixture
def ring():
    hosts = {name: snapshot(RING, name) for name in "abcd"}
    relay(hosts, "a", "b", "c", 100, dropped=7)
    relay(hosts, "a", "d", "c", 50, dropped=0)
    return hosts


@pytest.fixture
def explained(tbverbs):
    def run(*snapshots):
        result = json.loads(tbverbs("explain", "--json", *snapshots).stdout)
        return result | {each["from"] + each["to"]: each for each in result["directions"]}

    return run


def test_all_hosts_say_which_relay_dropped_what(tbverbs, explained, ring):
    result = explained(*ring.values())
    assert [each["unaccounted"] for each in result["directions"]] == [0] * 12
    assert [(each["forwarded"], each["dropped"]) for each in result["relays"][1::2]] == [
        (100, 7),
        (50, 0),
    ]
    assert {each["id"] for each in result["findings"]} == {"relay-drops", "lossy-route"}
    printed = tbverbs("explain", *ring.values()).stdout
    assert "150 packets set out: 143 delivered, 7 dropped" in printed
    assert "Every packet is accounted for." in printed and "The cable lost" not in printed


def test_the_two_ends_are_enough(tbverbs, explained, ring):
    result = explained(ring["a"], ring["c"])
    out = result["ac"]
    assert (out["sent"]["cable_frames"], out["sent"]["routed_frames"]) == (0, 150)
    assert (out["lost_on_cable"], out["lost_on_routes"], out["unaccounted"]) == (0, 7, 0)
    assert "relay_total" not in result
    printed = tbverbs("explain", ring["a"], ring["c"]).stdout
    assert "150 by relays, now via b and via d.\n  The routes lost 7 frames" in printed


def test_a_pair_that_had_a_cable_and_then_a_route(tbverbs, explained, ring):
    carry(ring, "a", "c", 40, 38)
    out = explained(ring["a"], ring["c"])["ac"]
    assert (out["lost"], out["lost_on_cable"], out["lost_on_routes"]) == (9, 2, 7)
    assert "The cable or the routes lost 9 frames." in tbverbs("explain", ring["c"]).stdout


def test_late_frames_of_an_old_route_are_not_lost(explained, ring):
    add(named(ring["c"], "a"), rx_missing=5)
    out = explained(ring["a"], ring["c"])["ac"]
    assert (out["lost"], out["unaccounted"]) == (7, 0)


def test_an_interval_counts_what_was_queued_at_its_start(explained, ring):
    add(named(ring["a"], "b"), relay_originated=3, relay_queue_packets=3)
    before = copy.deepcopy(ring)
    relay(ring, "a", "b", "c", 20, dropped=1)
    add(named(ring["a"], "b"), relay_originated=-2, relay_queue_packets=-2)
    for each in ring.values():
        add(each, uptime_us=1)
    total = explained(*before.values(), *ring.values())["relay_total"]
    expected = {"originated": 18, "queued_before": 3, "queued": 1, "delivered": 19, "dropped": 1}
    assert total == total | expected | {"unaccounted": 0, "between_hosts": 0}


def test_a_relays_own_sum_must_hold(findings, ring):
    add(named(ring["b"], "a"), relay_forwarded=1)
    assert (
        "relay_rx_packets for a is 100" in findings("explain", ring["b"])[1]["broken-sum"]["cause"]
    )


def test_a_dead_route_is_not_a_dead_cable(findings):
    hosts = {name: snapshot(CHAIN, name) for name in "abc"}
    relay(hosts, "a", "b", "c", 20, dropped=20)
    found = findings("explain", hosts["a"], hosts["c"])[1]
    assert "route-silent" in found and not {"dead-direction", "lossy-cable"} & set(found)


def test_hosts_that_are_not_peers_are_not_paired(explained):
    result = explained(*(snapshot("a-b b-c", name, plain="c") for name in "abc"))
    assert [each["from"] + each["to"] for each in result["directions"]] == ["ab", "ba", "bc", "cb"]


def test_a_missing_relay_counter_is_not_taken_for_zero(tbverbs, ring):
    del named(ring["b"], "c")["relay_dropped"]
    assert 'a peer has no "relay_dropped"' in tbverbs("explain", ring["b"]).stderr


def test_32_hosts_and_no_more(tbverbs, explained):
    names = [chr(ord("A") + i) for i in range(33)]
    cables = " ".join(f"A-{name}" for name in names[1:])
    hosts = [snapshot(cables, name) for name in names]
    assert len(explained(*hosts[:32])["directions"]) == 32 * 31
    assert "one host more than the 32" in tbverbs("explain", *hosts).stderr
