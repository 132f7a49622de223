# SPDX-License-Identifier: GPL-2.0
"""Stock thunderbolt-net in the guests, and the warnings that it causes by itself."""

from tbvlab import module

ADDRESSES = {"a": "10.9.0.1", "b": "10.9.0.2"}
NETDEV = "/sys/class/net/thunderbolt0"
# When thunderbolt-net stops, lockdep can find a cycle that lies wholly in the stock drivers.
STOCK_CYCLE = rf"(?s)\A(?!.*\[{module.NAME}\]).*net->connection_lock"
# It stops polling before it stops its ring, and a frame in between leaves the interrupt masked.
STOCK_MASKED_RING = r"(?s)interrupt for RX ring \d+ is already disabled.*\] +tbnet_tear_down\+"


def load_thunderbolt_net(lab):
    lab.on_all("modprobe", "thunderbolt_net")
    lab.on_all("sh", "-c", f"until [ -e {NETDEV} ]; do sleep 0.1; done")


def connect(lab):
    """With fixed neighbours and no IPv6, the link carries only what a test sends."""
    for host, address in ADDRESSES.items():
        lab.sh(host, "echo 1 >/proc/sys/net/ipv6/conf/thunderbolt0/disable_ipv6")
        lab.on(host, "ip", "address", "replace", f"{address}/24", "dev", "thunderbolt0")
        lab.on(host, "ip", "link", "set", "thunderbolt0", "mtu", 65522, "up")
    lab.on_all("sh", "-c", f"until grep -q 1 {NETDEV}/carrier; do sleep 0.1; done")
    for host, peer in ("ab", "ba"):
        mac = lab.on(peer, "cat", f"{NETDEV}/address").stdout.strip()
        lab.sh(host, f"ip neighbour replace {ADDRESSES[peer]} lladdr {mac} dev thunderbolt0")
    lab.wait_until(lambda: pings(lab, seconds=5), "a reply to ping")


def pings(lab, seconds):
    return lab.on("a", "ping", "-c1", f"-W{seconds}", ADDRESSES["b"], check=False).returncode == 0
