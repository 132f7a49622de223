# SPDX-License-Identifier: GPL-2.0
"""The standard port counters and `ethtool -S` say what the cable carried."""

import pytest

from port_counters import WORD, ethtool_statistics, port_counters
from tbvlab import traffic
from tbvlab.ledger import Ledger

MIB = 1 << 20


def cable_counts(lab):
    """The model's counts under the names of a's port, but with data in bytes."""
    directions = lab.cable("a-b", "--stats")["directions"]
    out, back = directions["a->b"], directions["b->a"]
    return {
        "port_xmit_packets": out["sent"],
        "port_xmit_data": out["sent_bytes"],
        "port_rcv_packets": back["delivered"],
        "port_rcv_data": back["delivered_bytes"],
        "port_rcv_errors": back["corrupted"],
    }


def read_both(lab):
    """The cable's counts and the port's, with no frame in between."""
    readings = []

    def quiet():
        Ledger.read_when_quiet(lab)
        readings[:] = cable_counts(lab), port_counters(lab, "a")
        return cable_counts(lab) == readings[0]

    lab.wait_until(quiet, "a reading between two keepalives")
    return readings


def cross_a_bad_cable_and_loop_back(lab):
    lab.cable("a-b", "--seed", 1, "--drop", "1/50", "--corrupt", "1/70")
    traffic.run(lab, "--sizes 1M --count 2")
    lab.cable("a-b", "--clear")
    lab.pair(["ibv_rc_pingpong", "-g", 1, "-n", 20], hosts="aa")


def test_the_port_counts_what_the_cable_does(lab):
    cable_before, port_before = read_both(lab)
    cross_a_bad_cable_and_loop_back(lab)
    cable, port = read_both(lab)
    for name in cable:
        unit = WORD if name.endswith("_data") else 1
        carried = cable[name] - cable_before[name]
        assert carried > 0, name
        assert abs((port[name] - port_before[name]) * unit - carried) < unit, name


def test_ethtool_shows_the_modules_counters(lab):
    cross_a_bad_cable_and_loop_back(lab)
    before = Ledger.read(lab)["a"]
    shown = ethtool_statistics(lab, "a")
    after = Ledger.read(lab)["a"]
    for name, value in shown.items():
        assert before[name] <= value <= after[name], name
    assert shown["retransmits"] > 0
    assert shown["rail_rx_bytes"] > shown["verbs_rx_bytes"] >= 2 * MIB


@pytest.mark.slow
def test_a_replug_is_counted_and_loses_no_count(lab):
    def read():
        return port_counters(lab, "a") | ethtool_statistics(lab, "a")

    before = read()
    lab.cable("a-b", "--unplug")
    lab.wait_until(lambda: read()["link_downed"] > before["link_downed"], "the link to go down")
    lab.cable("a-b", "--plug")
    lab.wait_for_links()
    after = read()
    assert after["link_downed"] == before["link_downed"] + 1
    assert [name for name in before if after[name] < before[name]] == []
