# SPDX-License-Identifier: GPL-2.0
"""tbv0 under bridges, VLANs and macvlans. Host b has them, and a reaches for their addresses."""

import pytest

from link_support import on_both_kernels, peer
from ring_support import RING
from test_netdev import copy_by_tcp, link_local
from test_reach import REACHED, REFUSED, outcomes

B = "192.168.53.2"
GUEST = "192.168.53.9"
IN_GUEST = ["ip", "netns", "exec", "guest"]

BRIDGE = f"""
ip link add br0 address 02:00:00:00:00:bb type bridge mcast_snooping 0
ip link set tbv0 master br0
ip address add {B}/24 dev br0
ip link set br0 up
"""
GUEST_ON_BRIDGE = f"""
ip netns add guest
ip link add veth0 mtu 9000 type veth peer eth0 mtu 9000 netns guest
ip link set veth0 master br0 up
ip -n guest address add {GUEST}/24 dev eth0
ip -n guest link set eth0 up
"""
MACVLAN_IN_GUEST = f"""
ip netns add guest
ip link add eth0 link tbv0 netns guest type macvlan mode bridge
ip -n guest address add {GUEST}/24 dev eth0
ip -n guest link set eth0 up
"""
VLAN = """
ip link add v7 link tbv0 type vlan id 7
echo 0 >/proc/sys/net/ipv6/conf/v7/accept_dad
ip address add {}/24 dev v7
ip link set v7 up
"""
CLEAR = """
for device in v7 veth0 br0; do ip link delete $device; done
ip -n guest link delete eth0
ip netns delete guest
ip address flush dev tbv0 to 192.168.53.0/24
ip neighbour flush dev tbv0
"""


@pytest.fixture(autouse=True)
def cleared(lab):
    yield
    lab.stop_jobs()
    lab.on_all("sh", "-c", CLEAR)


def set_up(lab, host, script):
    lab.on(host, "sh", "-ec", script)


def wait_until_listed(lab, address, host="b"):
    other = "a" if host == "b" else "b"
    lab.wait_until(lambda: f"{address}/" in peer(lab, other, host)["ip_addresses"], address)


def join_network(lab):
    lab.on("a", "ip", "address", "add", "192.168.53.1/24", "dev", "tbv0")


def ping(lab, address, count=1):
    lab.on("a", "ping", "-c", count, "-i", 0.01, "-w", 20 * lab.slowdown, address)


def rping(lab, address, server="b", client="a", on_server=(), on_client=()):
    options = ["-V", "-C", 3, "-a", address]
    serving = lab.start(server, *on_server, "rping", "-s", *options)
    listeners = [*on_server, "rdma", "resource", "show", "cm_id"]
    lab.wait_until(lambda: "LISTEN" in lab.on(server, *listeners).stdout, "rping to listen")
    lab.on(client, *on_client, "rping", "-c", *options, timeout=20)
    serving.wait(20)


@on_both_kernels
def test_a_bridges_own_address_is_reached(lab):
    join_network(lab)
    set_up(lab, "b", BRIDGE)
    wait_until_listed(lab, B)
    assert f"{lab.address('b')}/" not in peer(lab, "a", "b")["ip_addresses"]
    ping(lab, B)
    assert outcomes(lab, B) == REACHED
    rping(lab, B)
    rping(lab, "192.168.53.1", server="a", client="b")


def test_a_bridge_is_still_reached_with_a_new_mac_address_and_a_vlan_among_its_ports(lab):
    join_network(lab)
    set_up(lab, "b", BRIDGE)
    ping(lab, B)
    lab.on("b", "ip", "link", "set", "br0", "address", "02:00:00:00:00:bc")
    lab.on("a", "ip", "neighbour", "flush", "dev", "tbv0")
    lab.wait_until(lambda: outcomes(lab, B) == REACHED, "the new MAC address")
    set_up(lab, "b", "ip link add veth0 type veth peer veth1")
    set_up(lab, "b", "ip link add v7 link veth0 type vlan id 7")
    lab.on("b", "ip", "link", "set", "v7", "master", "br0")
    rping(lab, B)


def test_a_guest_behind_a_bridge_gets_ip_and_a_clear_refusal_of_rdma(lab):
    join_network(lab)
    set_up(lab, "b", BRIDGE + GUEST_ON_BRIDGE)
    ping(lab, GUEST)
    lab.sh("b", "head -c 1M /dev/urandom >/tmp/random")
    copy_by_tcp(lab, "192.168.53.1", IN_GUEST)
    assert outcomes(lab, GUEST) == REFUSED
    refused = lab.start("a", "rping", "-c", "-C", 1, "-a", GUEST)
    refused.wait_for_output("rdma_connect: No route to host", 10)


@on_both_kernels
def test_a_vlan_is_reached_at_its_own_address_and_at_the_link_local_one(lab):
    for host, address in {"a": "192.168.53.1", "b": B}.items():
        set_up(lab, host, VLAN.format(address))
        wait_until_listed(lab, address, host)
    lab.sh("b", "head -c 1M /dev/urandom >/tmp/random")
    copy_by_tcp(lab, "192.168.53.1")
    rping(lab, B)
    for device in ("v7", "tbv0"):
        rping(lab, f"{link_local(lab, 'b')}%{device}")


def test_a_macvlan_in_another_namespace_is_reached_and_reaches_out(lab):
    join_network(lab)
    set_up(lab, "b", MACVLAN_IN_GUEST)
    wait_until_listed(lab, GUEST)
    assert outcomes(lab, GUEST) == REACHED
    rping(lab, GUEST, on_server=IN_GUEST)
    rping(lab, "192.168.53.1", server="a", client="b", on_client=IN_GUEST)


@pytest.mark.slow
@RING
def test_only_frames_for_an_unknown_address_are_flooded(lab):
    def sent_to_c():
        return peer(lab, "a", "c")["ip_tx_packets"]

    join_network(lab)
    set_up(lab, "b", BRIDGE + GUEST_ON_BRIDGE)
    ping(lab, GUEST)
    before = sent_to_c()
    ping(lab, GUEST, 50)
    assert sent_to_c() - before < 25

    unknown = ["192.168.53.77", "lladdr", "02:00:00:00:00:77", "dev", "tbv0"]
    lab.on("a", "ip", "neighbour", "add", *unknown)
    lab.on("a", "bash", "-c", f"for _ in {{1..50}}; do echo >/dev/udp/{unknown[0]}/9; done")
    lab.wait_until(lambda: sent_to_c() - before >= 50, "the flood")
    lab.on("a", "ip", "neighbour", "delete", *unknown)


@pytest.mark.slow
@pytest.mark.lab(released=("b",))
def test_a_released_neighbours_bridge_gets_ip_and_a_clear_refusal_of_rdma(lab):
    """It lists no addresses, so its bridge cannot be told from a guest."""
    join_network(lab)
    set_up(lab, "b", BRIDGE)
    ping(lab, B)
    assert outcomes(lab, B) == REFUSED
    assert "ip_addresses" not in peer(lab, "a", "b")
