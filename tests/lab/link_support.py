# SPDX-License-Identifier: GPL-2.0
"""What the tests of the link share."""

import contextlib
import signal

import pytest

from tbvlab import module, traffic
from verbs_support import parameter, pinned_pages, wait_until_no_page_is_pinned

MODULE = module.NAME
ENDLESS = "--events --seconds 3600 --stream --sizes 64,5000,300000"
# A slow cable keeps the rings full, and leaves the guests time for the rest of a test.
SLOW_CABLE = ("--rate", "10M")
ENDLESS_PORT = 18520
PEER_TIMEOUT_SECONDS = 10
SHORT_TIMEOUT_SECONDS = 2
LATENESS_SECONDS = 2

BACKPORTS = pytest.mark.lab(kernel="backports")
TWO_CPUS = pytest.mark.lab(iommu="translate", cpus=2)
on_both_kernels = pytest.mark.parametrize(
    (), [pytest.param(id="default"), pytest.param(id="backports", marks=BACKPORTS)]
)


def peer_timeout(lab, seconds):
    return parameter(lab, "peer_timeout_ms", 1000 * seconds * lab.slowdown)


def set_parameter(lab, host, name, value):
    lab.sh(host, f"echo {value} >/sys/module/{MODULE}/parameters/{name}")


def reload_module(lab, hosts, *parameters):
    script = f"rmmod {MODULE}; modprobe {MODULE} {' '.join(parameters)}"
    for job in [lab.start(host, "sh", "-ec", script) for host in hosts]:
        job.wait()


def peer(lab, host, name):
    return lab.counters(host).peers[name]


def wait_for_rails(lab, count, hosts="ab"):
    def reached():
        return all(lab.counters(x).rails_up(y) == count for x, y in (hosts, hosts[::-1]))

    lab.wait_until(reached, f"{count} rails between {hosts[0]} and {hosts[1]}")


def data_rings(lab, host, direction):
    """The model's view of the running data rings, "tx" or "rx", on the cable a-b."""
    rings = lab.cable("a-b", "--stats")["controllers"][host][f"{direction}_rings"]
    return [ring for ring in rings[1:] if ring["enabled"]]


@contextlib.contextmanager
def logging(lab, host, *phrases):
    """The block makes the host's kernel log each phrase."""
    lab.on(host, "dmesg", "--clear")
    yield

    def logged():
        log = lab.on(host, "dmesg").stdout
        return all(phrase in log for phrase in phrases)

    lab.wait_until(logged, f"{host} to log {phrases}", 20)


class Stream:
    """A checked, endless transfer from the second host to the first."""

    def __init__(self, lab, options="", hosts="ab", port=ENDLESS_PORT):
        self._lab = lab
        self._hosts = hosts
        patience = f"--timeout {120 * lab.slowdown}"
        self.ends = traffic.start(lab, f"{ENDLESS} {patience} --port {port} {options}", hosts)
        self.ends.connected()

    def flows(self):
        """Wait for more of it to arrive."""

        def arrived():
            assert all(end.running for end in self.ends), [end.stdout for end in self.ends]
            return peer(self._lab, *self._hosts)["verbs_rx_bytes"]

        goal = arrived() + 500_000
        self._lab.wait_until(lambda: arrived() > goal, "the transfer to go on")

    def finish(self):
        self.ends.client.kill(signal.SIGTERM)
        assert self.ends.finish()["sent"] > 0

    def failure(self, end, within):
        """The report of "client" or "server", whose error came within that many seconds."""
        report = traffic.report(getattr(self.ends, end))
        assert report["result"] == "error", report
        assert report["silent_for"] < (within + LATENESS_SECONDS) * self._lab.slowdown, report
        return report

    def ends_with_the_link(self, within):
        client, server = self.failure("client", within), self.failure("server", within)
        assert (client["status"], client["event"]) == ("RETRY_EXC_ERR", "QP_FATAL")
        assert (server["status"], server["event"]) == ("WR_FLUSH_ERR", "QP_FATAL")


@contextlib.contextmanager
def under_traffic(lab, options=""):
    """Run a stream through the block. Then a new connection works, and no page stays pinned."""
    for cable in lab.shape.all_cables:
        lab.cable(cable.name, *SLOW_CABLE)
    stream = Stream(lab, options)
    assert pinned_pages(lab)["a"] > 0
    yield stream
    lab.wait_for_links()
    traffic.run(lab, "--events --sizes 64,100000")
    wait_until_no_page_is_pinned(lab)


@contextlib.contextmanager
def surviving(lab, options=""):
    """As under_traffic(), for a block that costs the stream only time."""
    with peer_timeout(lab, 3 * PEER_TIMEOUT_SECONDS), under_traffic(lab, options) as stream:
        yield stream
        stream.flows()
        stream.finish()
