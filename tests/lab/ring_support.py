# SPDX-License-Identifier: GPL-2.0
"""What the tests on a ring of four share."""

import contextlib

import pytest

from link_support import ENDLESS_PORT, SLOW_CABLE, Stream, peer, set_parameter
from tbvlab import traffic

CABLES = ("a-b", "b-c", "c-d", "a-d")
# More CPUs than this would only wait for the host's.
RING = pytest.mark.lab(cables=",".join(CABLES), cpus=1)
OPPOSITE = dict(zip("abcd", "cdab", strict=True))


def set_cables(lab, *flags):
    for cable in lab.shape.all_cables:
        lab.cable(cable.name, *flags)


def wait_for_routes(lab, hosts, *routes):
    """Both ends have just these, given as the relays from the first host on: "b,c"."""
    near, far = hosts
    back = [",".join(reversed(route.split(","))) for route in routes]

    def reached():
        found = lab.counters(near).routes(far), lab.counters(far).routes(near)
        return found == (sorted(routes), sorted(back))

    lab.wait_until(reached, f"the routes from {near} to {far} to be {routes}")


def wait_for_whole_ring(lab):
    wait_for_routes(lab, "ac", "b", "d")
    wait_for_routes(lab, "bd", "a", "c")


def connect_at_once(lab, pairs, options="--sizes 64,100000", count=4):
    """Each pair's second host sends to the first, and compares the answers."""
    options = f"--events {options} --count {count} --port"
    runs = [traffic.start(lab, f"{options} {18530 + n}", pair) for n, pair in enumerate(pairs)]
    for run in runs:
        assert run.finish()["received"] == count


@contextlib.contextmanager
def without_relaying(lab, host):
    """In the block, nothing reaches the host but by its own cables."""
    set_parameter(lab, host, "relay", 0)
    wait_for_routes(lab, host + OPPOSITE[host])
    yield
    set_parameter(lab, host, "relay", 1)


def flow(streams):
    for stream in streams:
        stream.flows()


@contextlib.contextmanager
def unbroken_streams(lab, *pairs):
    """A checked transfer for each pair runs through the block, with no error and no new bind."""

    def binds():
        return [peer(lab, *pair)["binds"] for pair in pairs]

    before = binds()
    set_cables(lab, *SLOW_CABLE)
    streams = [Stream(lab, hosts=pair, port=ENDLESS_PORT + n) for n, pair in enumerate(pairs)]
    flow(streams)
    yield streams
    flow(streams)
    for stream in streams:
        stream.finish()
    assert binds() == before
