# SPDX-License-Identifier: GPL-2.0
"""Hosts with no cable between them reach each other through others, and go on when one fails."""

import contextlib
import itertools

import pytest

from link_support import (
    MODULE,
    PEER_TIMEOUT_SECONDS,
    SHORT_TIMEOUT_SECONDS,
    SLOW_CABLE,
    Stream,
    peer,
    peer_timeout,
    wait_for_rails,
)
from ring_support import (
    OPPOSITE,
    RING,
    connect_at_once,
    flow,
    set_cables,
    unbroken_streams,
    wait_for_routes,
    wait_for_whole_ring,
    without_relaying,
)
from tbvlab import traffic
from tbvlab.relay_ledger import Reading, RelayLedger
from test_ud import receiver

pytestmark = [RING, pytest.mark.usefixtures("settled")]

MEBIBYTE = 1 << 20
LOSS = ("--seed", 1, "--drop", "1/300")
NEVER = ("relay_refused", "wr_errors", "rx_malformed", "rx_bad_records", "peer_timeouts", "binds")
UNLOAD_NOTICE_SECONDS = 2


@pytest.fixture
def settled(lab):
    """The lab waits for one route to each host, and the second may come a moment later."""
    if "d" in lab.hosts and not lab.shape.released:
        wait_for_whole_ring(lab)


def audit(lab, work, *flags):
    """Do the work with these flags on every cable, and return a ledger that adds up."""
    start = Reading.take(lab)
    set_cables(lab, *flags)
    work()
    set_cables(lab, "--clear")
    added = RelayLedger(start, Reading.take(lab))
    assert added.broken_laws() == []
    assert [name for name in NEVER if added.rise(name).most] == []
    return added


def test_every_ordered_pair_carries_checked_data_over_lossy_cables(lab):
    pairs, sizes = list(itertools.permutations(lab.hosts, 2)), (64, 5000, 300_000)
    options = f"--sizes {','.join(map(str, sizes))}"
    added = audit(lab, lambda: connect_at_once(lab, pairs, options, count=6), *LOSS)
    assert added.rise("cable_dropped").least > 0
    for host, other in pairs:
        # Each is the client of one run and the server of another, which answers in kind.
        payload = added.rise("verbs_rx_bytes", host=host, peer=other).least
        routed = added.rise("routed_rx_bytes", host=host, peer=other)
        assert payload >= 4 * sum(sizes)
        assert routed.least > payload if other == OPPOSITE[host] else routed.most == 0
    assert all(added.rise("relay_forwarded", host=host).least for host in lab.hosts)


def test_uc_ud_rdma_cm_and_ip_reach_the_opposite_host_over_lossy_cables(lab):
    def use_each():
        connect_at_once(lab, ["ac", "db"], "--uc --sizes 64,5000,300000", count=6)

        job, destination = receiver(lab, "c", 300)
        lab.on("a", "tbv-ud", "send", 1, 300, destination)
        job.wait(30)

        rping = ["rping", "-V", "-C", 10, "-S", 5000]
        lab.pair([*rping, "-s"], [*rping, "-c", "-a", "b"], hosts="bd", port=7174, rdma_cm=True)

        pings = lab.on("a", "ping", "-c", 20, "-i", 0.02, "-s", 30000, "-w", 60, "c").stdout
        assert "wrong data" not in pings and "DUP" not in pings

    added = audit(lab, use_each, *LOSS)
    assert added.rise("cable_dropped").least > 0
    assert added.rise("ip_rx_bytes", host="c", peer="a").least > 20 * 30000
    assert added.rise("uc_dropped", "ud_tx_dropped", "ud_rx_dropped").most == 0


def test_one_qp_goes_both_ways_round_unless_there_is_a_cable(lab):
    def send(hosts):
        traffic.run(lab, "--events --stream --sizes 1M --count 3", hosts)

    # The cables are slower than the guests, so one way round is not enough.
    added = audit(lab, lambda: send("ac"), "--rate", f"{5 / lab.slowdown}M")
    for relay in "bd":
        assert added.rise("relay_tx_bytes", host=relay, peer="a").least > 3 * MEBIBYTE / 4
    # Two routes are too few rails for the whole window.
    sender = peer(lab, "c", "a")
    assert 0 < sender["send_window"] < sender["window"]

    # At that rate a full ring can hold an answer back until the cable counts as silent.
    before = peer(lab, "b", "a")["routed_tx_frames"]
    send("ab")
    assert peer(lab, "b", "a")["routed_tx_frames"] == before


@contextlib.contextmanager
def going_round(lab, cable):
    """The block takes the cable out of use, and it comes back after."""
    near, far = cable.split("-")
    ends, across = near + far, near + OPPOSITE[near]
    with unbroken_streams(lab, ends, across[::-1]) as streams:
        yield
        wait_for_routes(lab, ends, f"{OPPOSITE[far]},{OPPOSITE[near]}")
        wait_for_routes(lab, across, OPPOSITE[far])
        assert peer(lab, near, far)["hops"] == 3
        flow(streams)

        lab.cable(cable, "--clear", "--plug", *SLOW_CABLE)
        wait_for_rails(lab, 2, ends)
        wait_for_routes(lab, ends)
        wait_for_whole_ring(lab)
        before = peer(lab, far, near)
        flow(streams)
        after = peer(lab, far, near)
        assert after["hops"] == 1 and after["tx_frames"] > before["tx_frames"]
        assert after["routed_tx_frames"] == before["routed_tx_frames"]


@pytest.mark.parametrize(
    "cable", ["a-b", *(pytest.param(c, marks=pytest.mark.slow) for c in ("b-c", "c-d", "a-d"))]
)
def test_traffic_goes_round_a_pulled_cable_and_returns_to_it(lab, cable):
    with going_round(lab, cable):
        lab.cable(cable, "--unplug")


@pytest.mark.slow
def test_traffic_goes_round_a_silent_cable_and_returns_to_it(lab):
    with going_round(lab, "a-b"):
        lab.cable("a-b", "--drop", "1/1")


@pytest.mark.slow
@pytest.mark.lab(cables="a-b,a-b,b-c,a-c", controller="intel")
def test_traffic_goes_round_two_silent_cables_that_have_every_rail(lab):
    wait_for_rails(lab, 8)
    with unbroken_streams(lab, "ab") as streams:
        for cable in ("a-b", "a-b/2"):
            lab.cable(cable, "--drop", "1/1")
        wait_for_routes(lab, "ab", "c")
        flow(streams)
        set_cables(lab, "--clear", *SLOW_CABLE)
        wait_for_rails(lab, 8)
        wait_for_routes(lab, "ab")


def test_unloading_a_relay_leaves_the_other_way_round(lab):
    with unbroken_streams(lab, "ac") as streams:
        lab.on("b", "rmmod", MODULE)
        wait_for_routes(lab, "ac", "d")
        flow(streams)
        lab.on("b", "modprobe", MODULE)
        wait_for_whole_ring(lab)


@pytest.mark.slow
def test_resetting_a_relay_leaves_the_other_way_round(lab):
    with unbroken_streams(lab, "ac", "ca"):
        lab.reboot("b")
        wait_for_whole_ring(lab)


def test_on_a_chain_a_relay_that_reloads_costs_only_time(lab):
    lab.cable("a-d", "--unplug")
    wait_for_routes(lab, "ad", "b,c")
    with peer_timeout(lab, 3 * PEER_TIMEOUT_SECONDS), unbroken_streams(lab, "ad"):
        lab.on("b", "rmmod", MODULE)
        wait_for_routes(lab, "ad")
        lab.on("b", "modprobe", MODULE)
        wait_for_routes(lab, "ad", "b,c")


def test_a_host_with_relaying_off_is_a_plain_neighbour(lab):
    def forwarded():
        return sum(each["relay_forwarded"] for each in lab.counters("b").peers.values())

    with without_relaying(lab, "b"):
        wait_for_routes(lab, "ac", "d")
        assert peer(lab, "b", "d")["hops"] == peer(lab, "d", "b")["hops"] == 0
        before = forwarded()
        connect_at_once(lab, ["ab", "cb", "ac"])
        assert forwarded() == before
    wait_for_whole_ring(lab)
    connect_at_once(lab, ["bd"])


@pytest.mark.slow
def test_a_distant_host_that_unloads_fails_its_peers_qps_at_once(lab):
    set_cables(lab, *SLOW_CABLE)
    stream = Stream(lab, hosts="ca")
    stream.flows()
    with peer_timeout(lab, 3 * PEER_TIMEOUT_SECONDS):
        lab.on("c", "rmmod", MODULE)
        report = stream.failure("client", UNLOAD_NOTICE_SECONDS)
        lab.on("c", "modprobe", MODULE)
    assert (report["status"], report["event"]) == ("RETRY_EXC_ERR", "QP_FATAL")
    lab.wait_for_links()
    connect_at_once(lab, ["ca"])


@pytest.mark.slow
@pytest.mark.lab(released=("b",), kernel="stable")
def test_a_released_host_is_a_plain_neighbour_in_a_ring_and_at_the_end_of_a_chain(lab):
    wait_for_routes(lab, "ac", "d")
    connect_at_once(lab, ["ab", "ba", "bc", "cb", "ac"])
    assert "b" not in lab.counters("d").peers and "d" not in lab.counters("b").peers

    with peer_timeout(lab, SHORT_TIMEOUT_SECONDS):
        lab.cable("a-b", "--unplug")
        lab.wait_until(lambda: peer(lab, "a", "b")["state"] == "down", "a to lose b")
    connect_at_once(lab, ["bc", "cb", "ac"])
    assert peer(lab, "a", "b")["hops"] == 0
    for name in ("rx_bad_records", "rx_malformed"):
        assert peer(lab, "b", "a")[name] == peer(lab, "b", "c")[name] == 0, name
