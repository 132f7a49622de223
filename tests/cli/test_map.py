# SPDX-License-Identifier: GPL-2.0
"""map on saved snapshots."""

import json
import subprocess
from xml.etree import ElementTree

import pytest
from made_up_clusters import CHAIN, PAIR, RING, TRIANGLE, host_id, named, snapshot

from tbvlab import host


@pytest.fixture
def drawn(tbverbs):
    """Each host's kind, and each cable's ends, speed and state."""

    def run(taken):
        result = json.loads(tbverbs("map", "--json", taken).stdout)
        cables = [
            ("-".join(sorted([each["from"], each["to"]])), each["speed_mbps"], each["state"])
            for each in result["cables"]
        ]
        return {each["label"]: each["kind"] for each in result["hosts"]}, sorted(cables)

    return run


@pytest.mark.parametrize("cables", [RING, CHAIN, TRIANGLE, PAIR, "a-b a-b", "a-b b-c b-c"])
@pytest.mark.parametrize("me", "ab")
def test_each_cable_is_there_once(drawn, cables, me):
    assert drawn(snapshot(cables, me))[1] == [(c, 40000, "up") for c in sorted(cables.split())]


def test_two_cables_between_a_pair_keep_their_own_speeds(drawn):
    taken = snapshot("a-b b-c b-c")
    taken["links"][2]["speed_mbps"] = taken["links"][5]["speed_mbps"] = 20000
    assert drawn(taken)[1][1:] == [("b-c", 20000, "up"), ("b-c", 40000, "up")]


def test_the_text(tbverbs):
    taken = snapshot("a-b b-c c-d d-e b-f", pulled="c-d", slow="b-c", plain="f")
    assert tbverbs("map", taken).stdout.splitlines() == [
        "hosts",
        "  a  this host",
        "  b  1 cable away",
        "  c  2 cables away",
        "  d  lost: it was reachable, and is not now",
        "  e  lost: it was reachable, and is not now",
        "  f  plain neighbour of another host, out of reach",
        "",
        "cables",
        "  a -- b  40 Gbit/s",
        "  b -- c  20 Gbit/s",
        "  d -- c  40 Gbit/s, down",
        "  d -- e  40 Gbit/s, when last heard of",
        "  b -- f  40 Gbit/s",
    ]


@pytest.mark.parametrize("plain", "ab")
def test_a_plain_neighbour(drawn, plain):
    expected = ({"a": "self", "b": "plain"}, [("a-b", 40000, "up")])
    assert drawn(snapshot(CHAIN, plain=plain)) == expected


def test_a_host_that_reloaded_is_there_once(drawn):
    taken = snapshot(CHAIN)
    taken["hosts"].append(named(taken, "c", "hosts") | {"host_id": "0x1", "reachable": 0})
    taken["links"].append(named(taken, "c", "links") | {"host_id": "0x1"})
    assert drawn(taken) == drawn(snapshot(CHAIN))


@pytest.mark.parametrize(("name", "kind"), [("x", "stranger"), ("c", "relay")])
def test_a_refused_cable_is_down(drawn, name, kind):
    taken = snapshot(CHAIN)
    refused = {"name": "1-1", "remote_name": name, "problem": "wrong_key", "speed_mbps": 40000}
    taken["cables"].append(refused)
    hosts, cables = drawn(taken)
    assert hosts[name] == kind and (f"a-{name}", 40000, "down") in cables


@pytest.mark.parametrize("name", ['"];x--y[a="', "b\\", "\\N\\n", "&lt;<b>&", "{a|b}%s", "node"])
def test_graphviz_shows_any_name_as_it_is_even_twice(tbverbs, name):
    host.install(["graphviz"])
    taken = snapshot(RING, slow="b-c")
    for each in "bc":
        named(taken, each, "hosts")["name"] = name
    graph = tbverbs("map", "--dot", taken).stdout
    picture = ElementTree.fromstring(
        subprocess.check_output(["dot", "-Tsvg"], input=graph.encode())
    )
    texts = {"node": [], "edge": [], "graph": []}
    for group in picture.iterfind(".//{*}g[@class]"):
        texts[group.get("class")].append(group.findtext("{*}text"))
    assert set(texts["node"]) == {"a", "d", *(f"{name}({host_id(each)})" for each in "bc")}
    assert sorted(texts["edge"]) == ["20 Gbit/s", *["40 Gbit/s"] * 3]


@pytest.mark.parametrize(
    ("facts", "message"),
    [
        ({"links": None}, 'the snapshot has no "links"'),
        ({"hosts": [{"name": "a"}]}, 'a host has no "host_id"'),
        ({"links": [3]}, 'a link has no "host_id"'),
        ({"links": [{}] * 5000}, "more links than any cluster"),
    ],
)
def test_a_damaged_map_is_refused(tbverbs, facts, message):
    done = tbverbs("map", snapshot(RING) | facts)
    assert done.returncode == 2 and message in done.stderr
