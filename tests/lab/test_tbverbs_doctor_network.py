# SPDX-License-Identifier: GPL-2.0
"""Set-ups in which the cable works and programs cannot connect, and doctor's fix for each."""

import contextlib
import re

import pytest

from doctor_support import IDENTITY, both_find, cure, finds, follow, wait_for_cable
from link_support import reload_module, wait_for_rails

CONFIG = "/etc/thunderbolt-ibverbs.conf"
with_admin_tools = pytest.mark.lab(package_sets=("admin",))


@contextlib.contextmanager
def staged(lab, host, script, undo):
    """For what a reload of the module would not put right."""
    lab.sh(host, script)
    yield
    lab.sh(host, undo)


def configure(lab, host, address):
    lab.sh(host, f"echo ADDRESS={address} >{CONFIG}")


def addresses(lab, host):
    return lab.sh(host, "ip -brief address show tbv0 scope global").stdout.split()[2:]


def programs_connect(lab, address=None):
    address = address or lab.address("a")
    rping = ["rping", "-a", address, "-V", "-C", 3]
    lab.pair([*rping, "-s"], [*rping, "-c"], port=7174, rdma_cm=True)


def test_a_host_with_no_address(lab):
    lab.sh("b", "ip -4 address flush dev tbv0")
    assert finds(lab, "b", "no-address")
    assert cure(lab, "peer-no-address", fix_on="b").startswith("b has no IPv4 address")


def test_a_host_whose_netdev_is_down(lab):
    lab.sh("b", "ip link set tbv0 down")
    wait_for_cable(lab, "a", remote_port_down=1)
    finds(lab, "b", "netdev-down")
    follow(lab, "b", finds(lab, "a", "peer-netdev-down")["peer-netdev-down"])
    wait_for_rails(lab, 2)
    both_find(lab)


@pytest.mark.slow
def test_a_program_that_holds_the_old_gid(lab):
    holder = lab.serve("b", "rping", "-s", "-a", lab.address("b"), port=7174, rdma_cm=True)
    lab.sh("b", f"ip -4 address flush dev tbv0; ip address add {lab.address('b')}/16 dev tbv0")
    finding = finds(lab, "b", "gid-order")["gid-order"]
    (process,) = re.findall(r"Stop rping \(process (\d+)\), then", finding["fix"])
    lab.on("b", "sh", "-c", f"kill {process}")
    holder.wait(check=False)
    follow(lab, "b", finding)
    finds(lab, "b")


def test_an_address_on_a_bridge(lab):
    bridge = "ip link add br0 address 02:00:00:00:00:aa up type bridge; ip link set tbv0 master br0"
    with staged(lab, "a", bridge, "ip link delete br0"):
        assert "a port of the bridge br0" in cure(lab, "no-address")
        finds(lab, "b")
        programs_connect(lab)


@pytest.mark.slow
def test_an_address_that_found_the_gid_table_full(lab):
    batch = "".join(f"address add fd00::{each}/128 dev tbv0 nodad\n" for each in range(1, 64))
    lab.sh("a", f"ip -4 address flush dev tbv0; echo '{batch}' | ip -batch -")
    lab.sh("a", f"ip address add {lab.address('a')}/16 dev tbv0")
    finding = finds(lab, "a", "no-gid")["no-gid"]
    lab.sh("a", "ip -6 address flush dev tbv0 scope global")
    follow(lab, "a", finding)
    finds(lab, "a")


@pytest.mark.slow
def test_a_port_that_keeps_its_own_address(lab):
    bridge = """
    ip link add br0 address 02:00:00:00:00:aa up type bridge
    ip address add 192.168.53.1/24 dev br0; ip link set tbv0 master br0
    """
    lab.sh("b", "ip address add 192.168.53.2/24 dev tbv0")
    with staged(lab, "a", bridge, "ip link delete br0"):
        on_a, _ = both_find(lab)
        assert lab.address("a") in on_a["address-on-port"]["cause"]
        programs_connect(lab, "192.168.53.1")
        follow(lab, "a", on_a["address-on-port"])
        assert "address-on-port" not in finds(lab, "a")


@pytest.mark.slow
def test_only_an_interface_off_the_cable_overlaps(lab):
    macvlan = "ip link add m0 link tbv0 up type macvlan; ip address add 10.187.0.3/32 dev m0"
    with staged(lab, "a", macvlan, "ip link delete m0"):
        finds(lab, "a")
    lan = "ip link add lan up type bridge; ip address add 10.187.0.3/32 dev lan"
    with staged(lab, "a", lan, "ip link delete lan"):
        finds(lab, "a", "address-overlap")


@pytest.mark.slow
def test_a_netdev_in_another_namespace(lab):
    index = lab.on("a", "cat", "/sys/class/net/tbv0/ifindex").stdout.strip()
    with staged(lab, "a", "ip netns add box; ip link set tbv0 netns box", "ip netns delete box"):
        finds(lab, "a", "netdev-elsewhere")
        with staged(lab, "a", f"ip link add br0 index {index} type bridge", "ip link delete br0"):
            finding = finds(lab, "a", "netdev-elsewhere")["netdev-elsewhere"]
        follow(lab, "a", finding, NAME="box")
    wait_for_rails(lab, 2)
    both_find(lab)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("sysctl net.ipv6.conf.tbv0.disable_ipv6=1", "has IPv6 turned off"),
        ("ip -6 address flush dev tbv0", "lacks its link-local"),
    ],
    ids=["off", "flushed"],
)
def test_gid_0_without_ipv6(lab, script, cause):
    lab.sh("a", script)
    assert cause in cure(lab, "gid-0-unusable")
    tentative = "ip -6 address show dev tbv0 tentative"
    lab.wait_until(lambda: not lab.sh("a", tentative).stdout, "duplicate address detection")
    lab.pair(["ibv_rc_pingpong", "-g", 0, "-n", 5])


@pytest.mark.slow
def test_a_route_that_leads_elsewhere(lab):
    vpn = f"ip link add vpn0 up type bridge; ip route add {lab.address('b')} dev vpn0"
    with staged(lab, "a", vpn, f"ip link delete vpn0; ip route delete {lab.address('b')}"):
        assert "through vpn0" in cure(lab, "wrong-route")


@pytest.mark.slow
def test_a_peer_that_does_not_answer_arp(lab):
    ignore = "sysctl net.ipv4.conf.tbv0.arp_ignore"
    with staged(lab, "b", f"{ignore}=8", f"{ignore}=0"):
        lab.sh("a", "ip neighbour flush dev tbv0")
        finds(lab, "a", "peer-unreachable")
    finds(lab, "a")


@pytest.mark.slow
def test_ud_messages_that_the_sender_drops(lab):
    stream = ["ib_send_bw", "-c", "UD", "-s", 4096, "-x", 1, "-F", "--run_infinitely"]
    before = lab.counters("a").peers["b"]["verbs_tx_messages"]
    lab.serve("b", *stream)
    lab.start("a", *stream, "b")

    def counter(name):
        return lab.counters("a").peers["b"][name]

    lab.wait_until(lambda: counter("verbs_tx_messages") > before + 100, "the stream to start")
    lab.on("b", "ip", "link", "set", "tbv0", "down")
    lab.wait_until(lambda: counter("ud_tx_dropped") > 1000, "messages to be dropped")
    found = finds(lab, "a", "peer-netdev-down", "ud-dropped")
    lab.stop_jobs()
    follow(lab, "b", found["peer-netdev-down"])
    wait_for_rails(lab, 2)
    assert "That has stopped" in finds(lab, "a")["ud-dropped"]["cause"]
    reload_module(lab, "ab")


@pytest.mark.slow
@with_admin_tools
@pytest.mark.parametrize(
    ("of_a", "of_b", "expected"),
    [
        ("192.168.77.2/24", "192.168.77.2/24", "duplicate-address"),
        ("192.168.78.1/24", "192.168.77.2/24", "different-networks"),
        ("192.168.78.1/16", "192.168.77.2/24", "different-networks"),
    ],
)
def test_addresses_that_do_not_fit_together(lab, of_a, of_b, expected):
    for host, address in (("a", of_a), ("b", of_b)):
        configure(lab, host, address)
        lab.sh(host, f"{IDENTITY} tbv0")
    finding = both_find(lab, expected)[0][expected]
    assert f"set ADDRESS in {CONFIG}" in finding["fix"]
    configure(lab, "a", "192.168.77.1/24")
    follow(lab, "a", finding)
    both_find(lab)
    for host in lab.hosts:
        lab.sh(host, f"rm {CONFIG}; {IDENTITY} tbv0")


@pytest.mark.slow
@with_admin_tools
def test_no_fix_loses_an_address_of_the_user(lab):
    own = ["10.187.0.9/16", "2001:db8::1/64"]
    with staged(lab, "a", f"echo ADDRESS=none >{CONFIG}; {IDENTITY} tbv0", f"rm {CONFIG}"):
        lab.sh("a", f"ip address add {own[1]} dev tbv0 nodad; ip address add {own[0]} dev tbv0")
        cure(lab, "gid-order")
        assert addresses(lab, "a") == own

        lab.on("a", "ip", "link", "set", "tbv0", "down")
        follow(lab, "a", finds(lab, "a", "netdev-down")["netdev-down"])
        wait_for_rails(lab, 2)
        finds(lab, "a")
        assert own[0] in addresses(lab, "a")


@pytest.mark.slow
@with_admin_tools
@pytest.mark.parametrize(
    ("host", "rule", "verb"),
    [("a", "-j DROP", "drops"), ("b", "-p tcp -j DROP", "drops"), ("b", "-j REJECT", "rejects")],
)
def test_a_firewall(lab, host, rule, verb):
    with staged(lab, host, f"iptables -A INPUT -i tbv0 {rule}", "iptables -F"):
        finding = finds(lab, "a", "firewall")["firewall"]
        assert f"{verb} TCP to {lab.address('b')}" in finding["cause"]
        follow(lab, host, finding, "iptables")
        finds(lab, "a")


@pytest.mark.slow
@pytest.mark.lab(released=("b",))
def test_a_released_peer_which_tells_no_address(lab):
    lab.sh("a", "ip neighbour flush dev tbv0")
    assert "peer-address-unknown" in finds(lab, "a")
    lab.on("a", "ping", "-c", 1, "b")
    assert "peer-address-unknown" not in finds(lab, "a")

    lab.on("b", "ip", "link", "set", "tbv0", "down")
    lab.sh("a", "ip neighbour flush dev tbv0")
    finds(lab, "a", "peer-unreachable")
    lab.on("b", "ip", "link", "set", "tbv0", "up")
