# SPDX-License-Identifier: GPL-2.0
"""Each host tells its peers its addresses and the state of its netdev."""

import pytest

from link_support import MODULE, peer
from test_netdev import link_local
from test_reach import configured

MOST_ADDRESSES = 64


def told(lab):
    return set(peer(lab, "a", "b").get("ip_addresses", "").split(","))


def usual(lab):
    return {f"{link_local(lab, 'b')}/64", f"{lab.address('b')}/16"}


def test_a_peer_hears_of_each_change(lab):
    lab.wait_until(lambda: told(lab) == usual(lab), "the usual addresses")
    with (
        configured(lab, "b", "address", "192.0.2.7/27"),
        configured(lab, "b", "address", "fd00:5::7/48"),
    ):
        more = usual(lab) | {"192.0.2.7/27", "fd00:5::7/48"}
        lab.wait_until(lambda: told(lab) == more, "two more")
    lab.wait_until(lambda: told(lab) == usual(lab), "those to go")


@pytest.mark.slow
def test_a_full_list_of_the_longest_addresses_is_shown_whole(lab):
    network = "fd00:1111:2222:3333:4444:5555:6666"
    added = [f"{network}:{1000 + i}/128" for i in range(MOST_ADDRESSES - 2)]
    batch = "".join(f"address add {address} dev tbv0 nodad\n" for address in added)
    lab.on("b", "sh", "-c", 'printf "$0" | ip -batch -', batch)
    lab.wait_until(lambda: told(lab) == usual(lab) | set(added), "them all")
    assert added[-1] in lab.on("a", "tbverbs", "counters").stdout
    lab.on("b", "ip", "address", "flush", "dev", "tbv0", "to", "fd00:1111::/32")


def test_a_new_stream_brings_the_addresses_with_no_ip_traffic(lab):
    expected = usual(lab)
    silence = "echo {0} >/proc/sys/net/ipv6/conf/tbv0/disable_ipv6; ip link set tbv0 arp {1}"
    lab.on_all("sh", "-ec", silence.format(1, "off"))
    before = peer(lab, "a", "b")
    lab.on("b", "ip", "link", "set", "tbv0", "down")
    lab.wait_until(lambda: told(lab) == {""}, "the addresses to go with the peer")
    lab.on("b", "ip", "link", "set", "tbv0", "up")
    lab.wait_until(lambda: told(lab) == expected, "the addresses")
    assert peer(lab, "a", "b")["binds"] > before["binds"]
    assert peer(lab, "a", "b")["ip_rx_packets"] == before["ip_rx_packets"]
    lab.on_all("sh", "-ec", silence.format(0, "on"))


def test_a_peer_hears_that_the_netdev_is_down(lab):
    def said_down():
        return "remote_port_down: 1" in lab.on("a", "cat", cables).stdout

    cables = f"/sys/kernel/debug/{MODULE}/cables"
    assert not said_down()
    lab.on("b", "ip", "link", "set", "tbv0", "down")
    lab.wait_until(said_down, "word of it")
    lab.on("b", "ip", "link", "set", "tbv0", "up")
    lab.wait_until(lambda: not said_down(), "word that it is up")
