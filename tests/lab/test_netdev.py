# SPDX-License-Identifier: GPL-2.0
"""IP over tbv0, and the GIDs that follow its addresses."""

import contextlib
import ipaddress
import json

from link_support import on_both_kernels, peer, peer_timeout, wait_for_rails
from tbvlab.traffic import FIELD_FAULTS
from verbs_support import counting

IPV6 = {"a": "fd00:7b::a", "b": "fd00:7b::b"}
LARGEST_MTU = 65535
USUAL_MTU = 9000
QUEUE_BYTES = 4 << 20


def ping(lab, target, *options):
    shown = lab.on("a", "ping", "-c", 3, "-i", 0.01, "-w", 20 * lab.slowdown, *options, target)
    assert "wrong data" not in shown.stdout and "DUP" not in shown.stdout


@contextlib.contextmanager
def ipv6_addresses(lab):
    for host, address in IPV6.items():
        lab.on(host, "ip", "address", "add", f"{address}/64", "dev", "tbv0", "nodad")
    yield
    for host, address in IPV6.items():
        lab.on(host, "ip", "address", "delete", f"{address}/64", "dev", "tbv0")


def link_local(lab, host):
    shown = lab.on(host, "ip", "-json", "-6", "address", "show", "tbv0", "scope", "link").stdout
    return next(entry["local"] for entry in json.loads(shown)[0]["addr_info"] if entry)


def gids(lab, host):
    listed = lab.sh(host, "cat /sys/class/infiniband/tbv0/ports/1/gids/*").stdout.split()
    return [address for address in map(ipaddress.ip_address, listed) if int(address)]


def test_ping_over_both_families_at_the_largest_mtu(lab):
    ping(lab, f"{link_local(lab, 'b')}%tbv0")
    lab.on_all("ip", "link", "set", "tbv0", "mtu", LARGEST_MTU)
    with ipv6_addresses(lab):
        ping(lab, "b", "-M", "do", "-s", LARGEST_MTU - 28, "-p", "a55a17")
        ping(lab, IPV6["b"], "-M", "do", "-s", LARGEST_MTU - 48, "-p", "a55a17")
    lab.on_all("ip", "link", "set", "tbv0", "mtu", USUAL_MTU)


def test_gids_follow_the_addresses(lab):
    ipv4 = lab.address("a")
    usual = [ipaddress.ip_address(text) for text in (link_local(lab, "a"), f"::ffff:{ipv4}")]
    assert gids(lab, "a") == usual
    with ipv6_addresses(lab):
        lab.wait_until(lambda: all(len(gids(lab, host)) == 3 for host in "ab"), "a third GID")
        assert gids(lab, "a") == [*usual, ipaddress.ip_address(IPV6["a"])]
        for index in (0, 2):
            lab.pair(["ibv_rc_pingpong", "-e", "-g", index, "-n", 10])
    lab.wait_until(lambda: gids(lab, "a") == usual, "the third GID to go")


def copy_by_tcp(lab, target, on_client=()):
    """Checksums do not cross the cable, so only a comparison shows that the bytes did."""
    server = ["sh", "-c", "busybox nc -l -p 9000 -e sha256sum"]
    script = f"busybox nc {target} 9000 </tmp/random; sha256sum </tmp/random"
    client = [*on_client, "sh", "-c", script]
    arrived, sent = lab.pair(server, client, port=9000)[1].stdout.splitlines()
    assert arrived == sent


@on_both_kernels
def test_tcp_arrives_intact_over_a_faulty_cable(lab):
    lab.sh("b", "head -c 4M /dev/urandom >/tmp/random")
    with ipv6_addresses(lab), counting(lab, *FIELD_FAULTS, "--corrupt", "1/300") as added:
        copy_by_tcp(lab, "a")
        copy_by_tcp(lab, IPV6["a"])
        lab.on("b", "ethtool", "--offload", "tbv0", "tx", "off", "sg", "off")
        copy_by_tcp(lab, "a")
        lab.on("b", "ethtool", "--offload", "tbv0", "tx", "on", "sg", "on")
    assert added["a"]["ip_rx_bytes"] > 12 << 20
    assert added["b"]["retransmits"] > 0
    assert added.total("ip_tx_dropped") == added.total("ip_rx_dropped") == 0


def test_iperf3_sends_packets_larger_than_the_mtu(lab):
    client = ["iperf3", "--json", "--bytes", "32M", "--client", "a"]
    with counting(lab) as added:
        _, result = lab.pair(["iperf3", "--server", "--one-off"], client, port=5201)
    received = json.loads(result.stdout)["end"]["sum_received"]["bytes"]
    assert added["a"]["ip_rx_bytes"] > received > 16 << 20
    assert added["b"]["ip_tx_bytes"] / added["b"]["ip_tx_packets"] > USUAL_MTU


def test_a_silent_peer_gets_a_bounded_queue(lab):
    flood = "for _ in {1..1000}; do printf %9000s >/dev/udp/b/9; done"
    ping(lab, "b")
    dropped = peer(lab, "a", "b")["ip_tx_dropped"]
    with peer_timeout(lab, 60):
        lab.cable("a-b", "--drop", "1/1")
        lab.on("a", "bash", "-c", flood)
        counts = peer(lab, "a", "b")
        assert QUEUE_BYTES / 2 < counts["ip_queued_bytes"] <= QUEUE_BYTES
        assert counts["ip_tx_dropped"] > dropped
        lab.cable("a-b", "--clear")
        wait_for_rails(lab, 2)
        ping(lab, "b")
