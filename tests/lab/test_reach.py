# SPDX-License-Identifier: GPL-2.0
"""RDMA reaches the addresses that a neighbour has, and is refused for those behind it."""

import contextlib

import pytest

from link_support import peer
from test_ud import receiver, rping

REACHED = ["ok"] * 3
REFUSED = ["EHOSTUNREACH"] * 3
BOTH_FAMILIES = pytest.mark.parametrize(
    ("far", "length"), [("198.51.100.7", 32), ("fd00:2::7", 128)], ids=["ipv4", "ipv6"]
)
# With no event channel, rdma_disconnect() waits for the far end's answer.
DISCONNECT_ON_CUE = """
import os, sys, time
from pyverbs.cmid import CMID, AddrInfo
from pyverbs.qp import QPCap, QPInitAttr
RDMA_PS_TCP = 0x106
server = AddrInfo(dst=sys.argv[1], dst_service="7174", port_space=RDMA_PS_TCP)
connection = CMID(creator=server, qp_init_attr=QPInitAttr(cap=QPCap()))
connection.connect()
print("connected", flush=True)
while not os.path.exists("/tmp/cue"):
    time.sleep(0.05)
os.remove("/tmp/cue")
connection.disconnect()
"""


@contextlib.contextmanager
def configured(lab, host, kind, *words):
    """An address, route or neighbour on tbv0, for the block."""
    extra = ["nodad"] if kind == "address" and ":" in words[0] else []
    lab.on(host, "ip", kind, "add", *words, "dev", "tbv0", *extra)
    yield
    lab.on(host, "ip", kind, "del", *words, "dev", "tbv0")


@contextlib.contextmanager
def routed_through_b(lab, far):
    with (
        configured(lab, "a", "address", "fd00:1::a/64"),
        configured(lab, "b", "address", "fd00:1::b/64"),
        configured(lab, "a", "route", far, "via", "fd00:1::b" if ":" in far else lab.address("b")),
    ):
        yield


def outcomes(lab, address):
    """Of RTR for RC and for UC, and of creating an address handle."""
    return lab.on("a", "tbv-ud", "try", address).stdout.split()


@BOTH_FAMILIES
def test_a_route_through_a_neighbour_reaches_only_its_own_addresses(lab, far, length):
    client = ["rping", "-c", "-C", 1, "-a", far]
    with routed_through_b(lab, far):
        assert outcomes(lab, far) == REFUSED
        refused = lab.start("a", *client)
        refused.wait_for_output("rdma_connect: No route to host", 10)
        refused.stop()
        with configured(lab, "b", "address", f"{far}/{length}"):
            server = ["rping", "-s", "-C", 1, "-a", far]
            lab.pair(server, client, hosts="ba", port=7174, rdma_cm=True)
            assert outcomes(lab, far) == REACHED
        assert outcomes(lab, far) == REFUSED


def test_a_neighbour_that_answers_for_another_host_is_not_that_host(lab):
    """As with proxy ARP, there is no gateway to give it away."""
    far, mac = "198.51.100.8", lab.counters("b").device["address"]
    with configured(lab, "a", "route", far), configured(lab, "a", "neighbour", far, "lladdr", mac):
        lab.on("a", "ping", "-c", 1, "b")
        assert outcomes(lab, far) == REFUSED


@BOTH_FAMILIES
def test_a_second_address_of_this_host_is_reached(lab, far, length):
    with (
        configured(lab, "a", "address", "fd00:1::a/64"),
        configured(lab, "a", "address", f"{far}/{length}"),
    ):
        job, destination = receiver(lab, "a", 1)
        assert outcomes(lab, far) == REACHED
        lab.on("a", "tbv-ud", "send", 1, 1, f"{far}/{destination.split('/')[1]}")
        job.wait(10)


def test_a_message_for_an_address_that_this_host_gave_up_is_counted_and_not_delivered(lab):
    def seen(name):
        return lab.counters("b").device[name] - before[name]

    far = "198.51.100.9"
    before = lab.counters("b").device
    lab.cable("a-b", "--rate", "5M")
    with routed_through_b(lab, far):
        with configured(lab, "b", "address", f"{far}/32"):
            lab.wait_until(lambda: outcomes(lab, far) == REACHED, "the new address")
            lab.start("a", "tbv-ud", "send", 1, 10**8, f"{far}/5")
            lab.wait_until(lambda: seen("ud_no_qp"), "messages to be looked up by QP", 10)
        lab.wait_until(lambda: seen("ud_wrong_host"), "messages to be turned away", 10)
        looked_up, goal = seen("ud_no_qp"), seen("ud_wrong_host") + 50
        lab.wait_until(lambda: seen("ud_wrong_host") > goal, "more of them", 10)
        assert seen("ud_no_qp") == looked_up


def disconnect_from_a_host_that_has_lost_its_address(lab):
    """Returns the client, once the server has heard of the end."""
    address = "198.51.100.2"
    with configured(lab, "a", "address", "198.51.100.1/24"):
        with configured(lab, "b", "address", f"{address}/24"):
            server = lab.serve("b", "rping", "-s", "-a", address, port=7174, rdma_cm=True)
            client = lab.start("a", "python3", "-c", DISCONNECT_ON_CUE, address)
            client.wait_for_output("connected")
        lab.wait_until(lambda: address not in peer(lab, "a", "b")["ip_addresses"], "it to go")
        lab.on("a", "touch", "/tmp/cue")
        server.wait_for_output("server DISCONNECT EVENT", 10)
    return client


def test_a_host_that_has_lost_its_address_hears_of_a_disconnect(lab):
    before = lab.counters("b").device["ud_wrong_host"]
    disconnect_from_a_host_that_has_lost_its_address(lab)
    assert lab.counters("b").device["ud_wrong_host"] == before


@pytest.mark.slow
def test_that_disconnect_returns_when_the_connection_manager_gives_up(lab):
    """The kernel's connection manager cannot answer from an address that has gone."""
    client = disconnect_from_a_host_that_has_lost_its_address(lab)
    assert "Connection timed out" in client.wait(120, check=False).stderr


@pytest.mark.slow
@pytest.mark.lab(released=("b",))
@BOTH_FAMILIES
def test_a_released_neighbour_is_judged_by_the_route(lab, far, length):
    """It sends no list of GIDs."""
    with routed_through_b(lab, far):
        assert outcomes(lab, lab.address("b")) == REACHED
        assert outcomes(lab, far) == REFUSED
        with configured(lab, "b", "address", f"{far}/{length}"):
            lab.on("a", "ip", "neighbour", "flush", "to", far, "nud", "all")
            assert outcomes(lab, far) == REACHED
    job, destination = receiver(lab, "b", 100)
    lab.on("a", "tbv-ud", "send", 1, 100, destination)
    job.wait(10)
    rping(lab, "b")
