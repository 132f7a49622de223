# SPDX-License-Identifier: GPL-2.0
"""status, ping, watch and doctor's gathering, on a stand-in module that has distant peers."""

import json

import pytest
from made_up_clusters import CHAIN, RING, boot, host_id, named, snapshot


@pytest.fixture
def ask(on, tmp_path):
    def run(taken, line, first="true"):
        boot(tmp_path, taken)
        printed = on("a", f"{first}; tbverbs {line}").stdout
        return json.loads(printed) if "--json" in line else printed

    return run


def test_status_shows_both_ways_round_a_ring(ask):
    ring = snapshot(RING, slow="b-c")
    printed = ask(ring, "status")
    assert printed.count("  route        direct\n") == 2
    assert (
        "peer c\n  link         up, 60 Gbit/s, 2 of 2 routes up\n"
        "  route        via b (20 Gbit/s)\n               via d (40 Gbit/s)\n"
    ) in printed
    status = ask(ring, "status --json")
    near, far = named(status, "b"), named(status, "c")
    assert (near["route"], near["hops"], near["routes"]) == ("direct", 1, [])
    assert (far["route"], far["hops"], far["link"]) == ("relayed", 2, "up")
    assert [route["via_host_ids"] for route in far["routes"]] == [[host_id("b")], [host_id("d")]]


def test_a_neighbour_whose_cable_is_out_is_up_the_long_way(ask):
    printed = ask(snapshot(RING, pulled="a-b"), "status")
    assert (
        "peer b\n  link         up, 40 Gbit/s, 1 of 1 route up\n  route        via d, c " in printed
    )


def test_a_cable_that_is_bypassed_is_named(ask):
    taken = snapshot(RING, pulled="a-b")
    taken["cables"].append(snapshot(RING)["cables"][0] | {"name": "7-1"})
    assert "Cable 7-1, to b, carries nothing" in ask(taken, "status")


def test_a_route_that_does_not_answer_adds_no_speed(ask):
    ring = snapshot(RING)
    named(ring, "c")["rails"][1]["rail_state"] = "probing"
    printed = ask(ring, "status")
    assert "up, 40 Gbit/s, 1 of 2 routes up" in printed and "via d (no answer yet)" in printed


def test_only_a_lost_neighbour_is_unplugged(ask):
    status = ask(snapshot(CHAIN, pulled="a-b"), "status --json")
    assert [each["link"] for each in status["peers"]] == ["unplugged", "no_route", "no_route"]
    assert {each["route"] for each in status["peers"]} == {"none"}


def test_a_released_module_is_not_asked_for_a_map(ask, stored):
    released = stored["a-after"] | {"macs": []}
    assert "  route        direct\n" in ask(released, "status")
    assert "  a -- b  80 Gbit/s\n" in ask(released, "map")


def test_status_shows_the_key_and_relaying_that_is_off(ask):
    taken = snapshot(RING, plain="a")
    taken["device"].update(keys=1, key_required=1)
    assert "  relaying     off\n  cluster key  required\n" in ask(taken, "status")


def test_ping_names_the_routes(ask):
    printed = ask(snapshot(RING), "ping c")
    assert "  route        via b (40 Gbit/s)\n" in printed and "on 2 routes\n" in printed


def test_watch_marks_a_relayed_peer(ask):
    rows = ask(snapshot(RING), "watch -c 1 -i 0.01").splitlines()[1:]
    assert dict(row.split()[:2] for row in rows) == {"b": "up", "c": "relayed", "d": "up"}


def test_doctor_measures_distant_peers(ask):
    assert set(ask(snapshot(RING), "doctor --json")["measurements"]) == set(map(host_id, "bcd"))


def test_hosts_lists_a_distant_peer(ask):
    ring = snapshot(RING)
    named(ring, "c")["ip_addresses"] = "192.0.2.3/24"
    far = ask(ring, "hosts --json", "ip address add 192.0.2.1/24 dev lo label lo:1")["hosts"][-1]
    assert (far["name"], far["ipv4"]) == ("c", "192.0.2.3")


def test_doctor_finds_an_address_that_has_a_label(ask):
    made = ask(snapshot(RING), "doctor --json", "ip address add 192.0.2.1/24 dev lo label lo:1")
    assert made["host"]["addresses"][1] == {"ipv4": "192.0.2.1/24", "netdev": "lo", "up": True}


def test_the_route_to_a_distant_peers_address_is_looked_up(ask):
    ring = snapshot(RING)
    named(ring, "c")["ip_addresses"] = "192.0.2.3/30"
    made = ask(ring, "doctor --json", "ip address add 192.0.2.9/24 dev lo")
    (path,) = made["measurements"][host_id("c")]["reach"]["paths"]
    assert (path["netdev"], path["facing"], path["on_cable"]) == ("lo", "192.0.2.9/24", True)
