# SPDX-License-Identifier: GPL-2.0
"""Finds the devices to compare on any two hosts, and sets up the stock ones in the lab."""

import ipaddress
import re
from typing import NamedTuple

from tbvlab import Lab, net

from . import output, tools
from .hosts import BOTH, CLIENT, DEVICE, GID_INDEX, SERVER, Hosts

OURS, SOFT_ROCE, TCP = "thunderbolt_ibverbs", "Soft-RoCE", "TCP"
RELEASED = "released"
# Both hold RoCE's largest packet.
MTUS = (9000, net.MAX_MTU)

LIST_SOFT_ROCE_GIDS = f"""
cd /sys/class/infiniband
for parent in $(grep -lx {net.NETDEV} */parent); do
    grep -H ffff: "${{parent%/*}}"/ports/1/gids/*
done
"""


class Contenders(NamedTuple):
    """Each contender that the hosts have, by name."""

    devices: dict[str, tools.Device]
    addresses: dict[str, str]  # the server's


def _soft_roce_options(hosts: Hosts, host: str, address: str) -> list[object]:
    listing = hosts.on(host, "sh", "-c", LIST_SOFT_ROCE_GIDS, check=False)
    ending = ipaddress.IPv4Address(address).packed.hex(":", 2)
    found = re.search(rf"^(\S+)/ports/1/gids/(\d+):\S+:ffff:{ending}$", listing, re.MULTILINE)
    return ["-d", found[1], "-x", found[2]] if found else []


def find(hosts: Hosts) -> Contenders:
    """This changes nothing on the hosts."""
    options: list[object] = ["-d", DEVICE, "-x", GID_INDEX]
    ours = tools.Device(options, [*options, hosts.server_address])
    found = Contenders({OURS: ours}, {OURS: hosts.server_address})
    server, client = (hosts.address(host, net.NETDEV) for host in BOTH)
    if server and client:
        found.addresses[TCP] = server
        serving = _soft_roce_options(hosts, SERVER, server)
        asking = _soft_roce_options(hosts, CLIENT, client)
        if serving and asking:
            found.devices[SOFT_ROCE] = tools.Device(serving, [*asking, server])
    return found


def set_up(hosts: Hosts, lab: Lab, seconds: int) -> int:
    """Start thunderbolt-net at the MTU that gives TCP the most, and Soft-RoCE over it."""
    net.load(lab)
    net.connect(lab)
    lab.on_all("modprobe", "rdma_rxe")
    lab.on_all("rdma", "link", "add", "rxe0", "type", "rxe", "netdev", net.NETDEV)
    rates = {}
    for mtu in MTUS:
        lab.on_all("ip", "link", "set", net.NETDEV, "mtu", mtu)
        rates[mtu] = tools.tcp(hosts, net.ADDRESSES[SERVER], seconds)[tools.MEGABITS]
        output.say(f"bench: thunderbolt-net at MTU {mtu}: {output.number(rates[mtu])} Mbit/s")
    best = max(rates, key=rates.__getitem__)
    lab.on_all("ip", "link", "set", net.NETDEV, "mtu", best)
    return best
