# SPDX-License-Identifier: GPL-2.0
"""The stand-in Mac, and the IP link that it shares with its neighbour."""

from pathlib import Path

from . import module, paths
from .kernels import Kernel

ADDRESS = "10.99.0.2"
NEIGHBOUR_ADDRESS = "10.99.0.1"
SOURCES = paths.LAB / "mac/kernel"
BECOME = "/src/lab/guest/become-mac"
COUNTERS = f"/sys/kernel/debug/{module.NAME}/macs"
# A Mac's port is active once the far host offers the service too.
PORT_ACTIVE = "grep -qx 64087 /sys/bus/thunderbolt/devices/*/prtcid"
DEVICE_ACTIVE = "grep -q ACTIVE /sys/class/infiniband/tbvmac0/ports/1/state"


def build(kernel: Kernel) -> Path:
    return module.build_other(kernel, SOURCES, "mac_stand_in")


def raise_link(address: str) -> str:
    """A script that does a network manager's job, and succeeds once the IP link is logged in."""
    return f"""
    ip address replace {address}/24 dev thunderbolt0
    ip link set thunderbolt0 up
    grep -qx 1 /sys/class/net/thunderbolt0/carrier
    """
