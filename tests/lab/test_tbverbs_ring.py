# SPDX-License-Identifier: GPL-2.0
"""What status, map, doctor and explain say of a ring of four."""

import itertools
import json
import re

import pytest

from doctor_support import finds, start_doctor
from link_support import wait_for_rails
from ring_support import CABLES, RING, set_cables, wait_for_routes, wait_for_whole_ring
from tbverbs_support import problems, report, snapshots, tbverbs
from tbvlab import traffic

pytestmark = RING

FRAME = 4096
# Keepalives go on between one host's snapshot and the next's.
PACKETS_IN_PASSING = 100


def cable_name(*ends):
    return "-".join(sorted(ends))


def mapped(lab, field):
    """That field of each cable in a's map."""
    cables = report(lab, "a", "map")["cables"]
    return {cable_name(cable["from"], cable["to"]): cable[field] for cable in cables}


def test_status_and_map_show_every_route_and_cable(lab):
    wait_for_whole_ring(lab)
    ways = {
        peer["name"]: (peer["link"], peer["hops"], sorted(way["via"] for way in peer["routes"]))
        for peer in report(lab, "a", "status")["peers"]
    }
    assert ways == {"b": ("up", 1, []), "c": ("up", 2, [["b"], ["d"]]), "d": ("up", 1, [])}
    shown = tbverbs(lab, "a", "status").stdout
    assert sorted(re.findall(r"direct|via \w", shown)) == ["direct", "direct", "via b", "via d"]
    assert sorted(tbverbs(lab, "a", "hosts --mpi").stdout.split()) == lab.hosts

    drawn = tbverbs(lab, "a", "map").stdout
    assert re.search(r"(?m)^ +c +2 cables away$", drawn)
    lines = re.findall(r"(?m)^ +(\w) -- (\w) +80 Gbit/s$", drawn)
    assert sorted(cable_name(*ends) for ends in lines) == sorted(CABLES)

    graph = tbverbs(lab, "a", "map --dot").stdout
    names = dict(re.findall(r'(?m)^\t"(\w+)" \[label="(\w)\\n', graph))
    edges = re.findall(r'"(\w+)" -- "(\w+)" \[label="80 Gbit/s"\]', graph)
    assert sorted(cable_name(names[x], names[y]) for x, y in edges) == sorted(CABLES)

    text = lab.on("a", "cat", "/sys/kernel/debug/thunderbolt_ibverbs/map").stdout
    assert sorted(re.findall(r"(?m)^host (\w)$", text)) == lab.hosts
    assert sorted(re.findall(r"(?m)^link (\w)$", text)) == sorted(2 * lab.hosts)


def test_doctor_tries_the_distant_host_too_and_names_a_split(lab):
    wait_for_whole_ring(lab)
    result = start_doctor(lab, "a").wait(check=False)
    assert problems(result) == {}
    tried = json.loads(result.stdout)["measurements"].values()
    paths = {path["address"]: path["tcp"] for each in tried for path in each["reach"]["paths"]}
    assert paths == {f"{lab.address(host)}/16": "answered" for host in "bcd"}

    for cable in ("b-c", "c-d"):
        lab.cable(cable, "--unplug")
    wait_for_routes(lab, "ac")
    cause = finds(lab, "a", "cluster-split")["cluster-split"]["cause"]
    assert "reaches c" in cause and "between b and c" in cause and "between d and c" in cause
    assert mapped(lab, "state") == {"a-b": "up", "a-d": "up", "b-c": "down", "c-d": "down"}
    assert "no route leads" in tbverbs(lab, "a", "status").stdout


@pytest.mark.slow
def test_doctor_names_a_slow_cable_on_a_route(lab):
    def retrain(speed, mbps):
        lab.cable("b-c", "--unplug", "--speed", speed)
        wait_for_rails(lab, 0, "bc")
        lab.cable("b-c", "--plug")
        lab.wait_until(lambda: mapped(lab, "speed_mbps").get("b-c") == mbps, f"a {speed} cable")
        wait_for_whole_ring(lab)

    retrain("gen2", 20000)
    cause = finds(lab, "a", "slow-route")["slow-route"]["cause"]
    assert re.search(r"between (b and c|c and b) trained at 20 Gbit/s.* route to c", cause)
    retrain("gen4", 80000)
    assert "slow-route" not in finds(lab, "a")


def test_explain_adds_up_across_relays(lab):
    wait_for_whole_ring(lab)
    files = snapshots(lab, "before")
    set_cables(lab, "--seed", 1, "--drop", "1/100")
    sent = traffic.run(lab, "--events --stream --sizes 1M --count 8", "ac")["bytes_sent"]
    set_cables(lab, "--clear")
    files += snapshots(lab, "after")
    explained = report(lab, "a", f"explain {' '.join(files)}")
    print(explained)

    directions = {(each["from"], each["to"]): each for each in explained["directions"]}
    assert directions.keys() == {*itertools.permutations(lab.hosts, 2)}
    across = directions["c", "a"]
    assert across["sent"]["verbs_bytes"] == across["arrived"]["verbs_bytes"] >= sent
    assert (sorted(across["via"]), across["sent"]["cable_frames"]) == (["b", "d"], 0)
    # The neighbours repaired what the cables lost.
    assert sum(each["lost_on_cable"] for each in directions.values()) > 0
    total = explained["relay_total"]
    assert across["lost_on_routes"] <= total["dropped"] + total["no_route"]

    forwarded = {each["host"]: each["forwarded"] for each in explained["relays"]}
    assert forwarded["b"] + forwarded["d"] > sent / FRAME
    assert total["delivered"] > sent / FRAME and total["refused"] == 0
    assert abs(total["between_hosts"] + total["unaccounted"]) < PACKETS_IN_PASSING * lab.slowdown
