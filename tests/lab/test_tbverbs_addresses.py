# SPDX-License-Identifier: GPL-2.0
"""What status, ping and hosts make of the names and addresses that peers tell."""

import contextlib
import json

import pytest

from link_support import reload_module
from tbverbs_support import report, tbverbs

TWO_PEERS = pytest.mark.lab(cables="a-b,a-c")


def wait_for_peer(lab, **fields):
    def found():
        return any(fields.items() <= each.items() for each in report(lab, "a", "status")["peers"])

    lab.wait_until(found, f"a peer with {fields}", 20)


def hosts_file(lab, flags=""):
    done = tbverbs(lab, "a", f"hosts {flags}")
    return [line.split() for line in done.stdout.splitlines()], done.stderr


@contextlib.contextmanager
def names_on_a(lab, line):
    lab.on("a", "sh", "-ec", 'cp /etc/hosts /tmp/hosts; echo "$0" >/etc/hosts', line)
    yield
    lab.on("a", "cp", "/tmp/hosts", "/etc/hosts")


@contextlib.contextmanager
def renamed(lab, host, name):
    def rename(to):
        lab.on(host, "sh", "-c", 'echo "$0" >/proc/sys/kernel/hostname', to)
        reload_module(lab, [host])

    address = lab.address(host)
    rename(name)
    wait_for_peer(lab, name=name, link="up", ipv4=address)
    yield
    rename(host)


def test_a_peers_addresses_are_known_with_no_traffic_and_follow_it(lab):
    usual = lab.address("b")
    lab.sh("a", "ip neighbour flush dev tbv0")
    wait_for_peer(lab, ipv4=usual)

    # ARP now remembers the address that b gives up. The first new one is out of a's reach.
    lab.on("a", "ping", "-c", 1, "b")
    added = ["192.0.2.2/24", "10.187.0.2/16", "fd00::2/64"]
    lab.sh("b", "ip -4 address flush dev tbv0")
    lab.sh("b", f"for each in {' '.join(added)}; do ip address add $each dev tbv0; done")
    lab.wait_until(lambda: "fd00::2/64" in tbverbs(lab, "a", "status").stdout, "the last one")
    shown = tbverbs(lab, "a", "status").stdout
    assert "addresses    10.187.0.2, fe80:" in shown and "192.0.2.2/24" in shown
    assert usual not in shown
    assert report(lab, "a", "ping FD00:0::2")["peer"] == "b"
    assert "no peer is called" in tbverbs(lab, "a", f"ping {usual}", check=False).stderr

    lab.sh("b", "ip address delete 10.187.0.2/16 dev tbv0")
    wait_for_peer(lab, ipv4="192.0.2.2")
    lines, complaints = hosts_file(lab, "--mpi")
    assert lines == [["a"]] and "'b' is left out: it has no IPv4 address in a network" in complaints


@pytest.mark.slow
def test_a_full_list_of_addresses_passes_whole(lab):
    added = [f"fd00:1111:2222:3333:4444:5555:6666:{0x7000 + each:x}/128" for each in range(62)]
    batch = "\n".join(f"address add {each} dev tbv0 nodad" for each in added)
    lab.sh("b", f"echo '{batch}' | ip -batch -")

    def told():
        return report(lab, "a", "status")["peers"][0]["ip_addresses"]

    lab.wait_until(lambda: set(added) <= set(told()), "every address", 20)
    snapshot = json.loads(tbverbs(lab, "a", "counters").stdout)
    assert snapshot["peers"][1]["ip_addresses"].split(",") == told()
    # Earlier tests' faults are in the counters, so the status may say that there are warnings.
    explained = lab.sh("a", "tbverbs counters | tbverbs explain -", check=False)
    assert "From b to a" in explained.stdout and explained.stderr == ""


def test_hosts_never_shadows_a_name(lab):
    a, b = lab.address("a"), lab.address("b")
    wait_for_peer(lab, ipv4=b)
    assert hosts_file(lab) == ([[a, "a"], [b, "b"]], "")
    assert hosts_file(lab, "--mpi") == ([["a"], ["b"]], "")

    with names_on_a(lab, "127.0.1.1 a"):
        lines, complaints = hosts_file(lab)
        assert lines == [[b, "b"]] and "this host 'a' is left out" in complaints
        assert hosts_file(lab, "--mpi") == ([[a], [b]], "")

    with names_on_a(lab, "192.0.2.9 b"):
        lines, complaints = hosts_file(lab)
        assert lines == [[a, "a"]] and "'b' is left out: that name stands for another" in complaints
        _, peer = report(lab, "a", "hosts")["hosts"]
        assert (peer["claimed_name"], peer.get("name"), peer["ipv4"]) == ("b", None, b)


@pytest.mark.slow
@TWO_PEERS
def test_ping_and_hosts_with_two_peers(lab):
    results = report(lab, "a", "ping")["peers"]
    assert {each["peer"]: each["complete"] for each in results} == {"b": True, "c": True}
    assert sorted(hosts_file(lab, "--mpi")[0]) == [["a"], ["b"], ["c"]]


@pytest.mark.slow
@TWO_PEERS
@pytest.mark.parametrize(
    ("name", "kept", "reason"),
    [
        ("B.example", "a", "two peers claim that name"),
        ("a", "ab", "this host has that name too"),
        ("x;reboot", "ab", "no valid host name"),
    ],
)
def test_hosts_refuses_a_name_and_keeps_the_address_for_mpi(lab, name, kept, reason):
    with renamed(lab, "c", name):
        lines, complaints = hosts_file(lab)
        assert lines == [[lab.address(host), host] for host in kept]
        assert f"'{name}' is left out: " in complaints and reason in complaints
        assert [lab.address("c")] in hosts_file(lab, "--mpi")[0]


@pytest.mark.slow
@pytest.mark.lab(released=("b",))
def test_a_released_peer_has_the_address_that_arp_has_seen(lab):
    lab.on("a", "ping", "-c", 1, "b")
    mac = lab.counters("a").peers["b"]["address"]
    strays = [f"198.51.100.{number} dev tbv0" for number in range(100, 116)]
    lab.sh("a", "\n".join(f"ip neighbour add {each} lladdr {mac} nud stale" for each in strays))
    (peer,) = report(lab, "a", "status")["peers"]
    lab.sh("a", "\n".join(f"ip neighbour delete {each}" for each in strays))
    assert (peer["ipv4"], peer.get("ip_addresses")) == (lab.address("b"), None)
    assert [lab.address("b"), "b"] in hosts_file(lab)[0]
