# SPDX-License-Identifier: GPL-2.0
"""What the lab expects of a cabling, and what its ledger of relays lets pass. No guest boots."""

import itertools
from collections import Counter

import pytest

from tbvlab import Shape, cabling
from tbvlab.peers import Counters
from tbvlab.relay_ledger import Reading, RelayLedger

RING = "a-b,b-c,c-d,a-d"
PEERS = """
peer b
host_id: 0x0b
peer c
host_id: 0x0c
peer d
state: up
rail 0
rail_state: up
rail_route: 0x0b,0x0c
rail 1
rail_state: probing
rail_route: 0x0c
"""


@pytest.mark.parametrize(
    ("cables", "relays", "expected"),
    [
        (RING, "abcd", {"c": 2}),
        (RING, "acd", {"c": 2}),
        (RING, "abd", {}),
        (RING, "bcd", {}),
        ("a-b,b-c,c-d", "abcd", {"c": 2, "d": 3}),
        ("a-b,b-c,c-d", "acd", {}),
    ],
)
def test_routes_go_only_through_and_to_hosts_that_relay(cables, relays, expected):
    assert cabling.distant("a", Shape(cables).all_cables, relays) == expected


def test_a_route_is_no_rail_of_a_cable():
    counters = Counters(PEERS)
    assert (counters.routes("d"), counters.rails_up("d")) == (["b,c"], 0)


def counts(frames):
    """After a has sent that many probes to c through b, each in a data frame of its own."""
    found = {pair: Counter() for pair in itertools.permutations("abc", 2)}

    def add(host, peer, names):
        found[host, peer].update(dict.fromkeys(names.split(), frames))

    add("a", "c", "tx_frames tx_probes rail_tx_frames routed_tx_frames")
    add("c", "a", "rx_frames rx_probes rail_rx_frames routed_rx_frames")
    for near, far in ("ab", "bc"):
        add(near, far, "tx_frames tx_data_frames rail_tx_frames direct_tx_frames relay_tx_packets")
        add(near, far, "cable_sent cable_delivered")
        add(far, near, "rx_frames rx_data_frames rail_rx_frames direct_rx_frames relay_rx_packets")
    add("a", "b", "relay_originated")
    add("b", "a", "relay_forwarded")
    add("c", "b", "relay_delivered")
    return found


@pytest.mark.parametrize(
    ("pair", "name", "broken"),
    [
        ("ab", "relay_originated", "on a, not true that every packet left its queue"),
        ("cb", "relay_delivered", "from c to b, not true that relay_rx_packets is the sum"),
        ("bc", "cable_sent", "from b to c, not true that the cable took every frame"),
        ("bc", "relay_tx_bytes", "from b to c, not true that every relayed byte arrived"),
        ("ac", "routed_tx_frames", "from a to c, not true that only a relay lost routed frames"),
    ],
)
def test_a_count_beyond_what_passed_during_the_readings_breaks_its_law(pair, name, broken):
    ledger = RelayLedger(Reading(counts(0), counts(2)), Reading(counts(100), counts(102)))
    assert ledger.broken_laws() == []
    for each in ledger.end:
        each[tuple(pair)][name] += 5
    (complaint,) = ledger.broken_laws()
    assert complaint.startswith(broken)
