# SPDX-License-Identifier: GPL-2.0
"""Guests that boot systemd and udev: a installs the packages, and b installs from a git URL.

The tests run in order, on one boot.
"""

import json

INSTALL = {
    "a": "dpkg --install /lab/release/deb/*.deb",
    "b": "git clone file:///lab/release/source /root/clone; make -C /root/clone install CFLAGS=-O0",
}
REMOVE = {
    "a": "dpkg --purge thunderbolt-ibverbs-dkms thunderbolt-ibverbs-tools",
    "b": "make -C /root/clone uninstall",
}
TRACES = """
find /run/modules /var/lib/dkms /var/lib/dpkg/info /usr/local /etc/udev /usr/lib/udev/rules.d \
    /usr/sbin /usr/bin /usr/src /sys/module /sys/class/net /sys/class/infiniband/ \
    /etc/security /etc/profile.d /usr/lib/*/libnss_* \
    -path '/usr/src/linux*' -prune -o -path '/sys/*/*/*/*' -prune -o \
    \\( -name '*thunderbolt?ibverbs*' -o -name '*tbverbs*' -o -name 'tbv[-0]*' \\) -print
grep tbverbs /etc/nsswitch.conf || true
"""


def each(lab, scripts):
    for job in [lab.start(host, "sh", "-ec", script) for host, script in scripts.items()]:
        job.wait(600)


def working_status(lab, host):
    status = json.loads(lab.on(host, "tbverbs", "--json", check=False).stdout or "{}")
    up = [peer["state"] for peer in status.get("peers", [])] == ["up"]
    return status if up and status.get("rdma", {}).get("gid_index") == 1 else None


def ping_pong(lab):
    lab.wait_until(lambda: all(working_status(lab, host) for host in lab.hosts), "the link")
    status = working_status(lab, "a")
    assert (status["netdev"]["name"], status["rdma"]["name"]) == ("tbv0", "tbv0")
    address = status["netdev"]["ipv4"].partition("/")[0]
    command = ["ibv_uc_pingpong", "-d", "tbv0", "-g", 1, "-c", "--events", "-n", 100]
    for end in lab.pair(command, [*command, address]):
        assert "100 iters in" in end.stdout and "invalid data" not in end.stdout
    return address


def test_the_guests_start_clean(guests):
    for host in guests.hosts:
        assert guests.on(host, "cat", "/proc/1/comm").stdout == "systemd\n"
        assert guests.sh(host, TRACES).stdout == ""


def test_installing_is_enough_with_the_cable_in(guests):
    each(guests, INSTALL)
    assert ping_pong(guests).startswith("10.187.")
    for host in guests.hosts:
        assert "NM_UNMANAGED=1" in guests.on(host, "udevadm", "info", "/sys/class/net/tbv0").stdout


def test_plugging_in_loads_the_module_with_the_configured_address(guests):
    guests.cable("a-b", "--unplug")
    configure = "rmmod thunderbolt_ibverbs; echo ADDRESS={} >/etc/thunderbolt-ibverbs.conf"
    each(guests, {"a": configure.format("192.0.2.1/24"), "b": configure.format("192.0.2.2/24")})
    guests.cable("a-b", "--plug")
    assert ping_pong(guests) == "192.0.2.1"
    assert guests.on("a", "getent", "hosts", "b").stdout.split() == ["192.0.2.2", "b"]
    assert guests.on("b", "getent", "hosts", "a").stdout.split() == ["192.0.2.1", "a"]


def test_removal_leaves_nothing(guests):
    assert all(traces.stdout for traces in guests.on_all("sh", "-ec", TRACES).values())
    each(guests, REMOVE)
    for host, traces in guests.on_all("sh", "-ec", TRACES).items():
        assert traces.stdout == ""
        guests.on(host, "test", "-d", "/sys/bus/thunderbolt/devices/domain0")
