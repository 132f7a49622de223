# SPDX-License-Identifier: GPL-2.0
"""Stock thunderbolt-net among three guests, each with a cable to both others."""

from tbvlab import Lab, net

CABLES = "a-b,b-c,a-c"
ADDRESSES = {"a": "10.9.0.1", "b": "10.9.0.2", "c": "10.9.0.3"}
# Its arguments are this host's address, and a neighbour's name and address.
RAISE = f"""
until name=$(grep -lsx "$2" /sys/class/net/thunderbolt*/device/../device_name); do sleep 0.1; done
netdev=$(basename "${{name%/device/*}}")
ip address add "$1" peer "$3" dev "$netdev"
ip link set "$netdev" mtu {net.MAX_MTU} up
until ping -c1 -W1 "$3"; do sleep 0.1; done
"""


def connect(lab: Lab) -> None:
    lab.on_all("modprobe", "thunderbolt_net")
    jobs = [
        lab.start(host, "sh", "-ec", RAISE, "sh", ADDRESSES[host], other, ADDRESSES[other])
        for host in ADDRESSES
        for other in ADDRESSES
        if other != host
    ]
    for job in jobs:
        job.wait()
