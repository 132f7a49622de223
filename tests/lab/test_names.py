# SPDX-License-Identifier: GPL-2.0
"""The NSS module: a finds b by its name, with no line for it in /etc/hosts."""

import pytest

UNKNOWN = "Name or service not known"
TRY_AGAIN = "Temporary failure in name resolution"
FILES = "hosts nsswitch.conf resolv.conf"
PREPARE = f"""
cd /etc
tar -cf /tmp/etc.tar {FILES}
echo 127.0.0.1 localhost >hosts
: >resolv.conf
sh -e /src/packaging/add-nss.sh
"""
# The module reads the host's name again when its port changes.
RENAME = """
printf %s "$1" >/proc/sys/kernel/hostname
ip link set tbv0 down
ip link set tbv0 up
"""


def resolve(lab, name, *rounds):
    done = lab.on("a", "tbv-resolve", name, *rounds)
    assert done.stderr == ""
    return done.stdout.strip()


def told(lab, name="b"):
    """The addresses that a has heard from a peer that is up."""
    peer = lab.counters("a").peers.get(name, {})
    return peer.get("ip_addresses", "") if peer.get("state") == "up" else ""


def rename(lab, host, name):
    lab.on(host, "sh", "-ec", RENAME, "rename", name)


def write(lab, file, text):
    lab.on("a", "sh", "-c", f'printf "%s\\n" "$1" >/etc/{file}', "write", text)


def claim(lab, *addresses):
    """Make these b's only IPv4 addresses."""
    adds = "".join(f"ip address add {address} dev tbv0\n" for address in addresses)
    lab.sh("b", f"ip -4 address flush dev tbv0\n{adds}")

    def heard():
        return {entry for entry in told(lab).split(",") if "." in entry} == set(addresses)

    lab.wait_until(heard, f"a to hear of {addresses}")


def serve_dns(lab, reply):
    server = lab.start("b", "python3", "-S", "/src/tests/lab/name_server.py", reply)
    server.wait_for_output("ready")
    return server


@pytest.fixture
def b(lab):
    """b's address, once a has only the NSS module to find it with."""
    address = lab.address("b")
    lab.wait_until(lambda: address in told(lab), "b's address")
    lab.sh("a", PREPARE)
    yield address
    lab.on("a", "tar", "-xf", "/tmp/etc.tar", "-C", "/etc")


def test_a_peer_is_reached_by_its_name(lab, b):
    lab.on("a", "ping", "-c1", "b")
    assert resolve(lab, "B") == b
    as_nobody = ["setpriv", "--reuid=65534", "getent", "hosts", "b"]
    assert lab.on("a", *as_nobody).stdout.split() == [b, "b"]
    assert resolve(lab, "b", 20) == b

    lab.cable("a-b", "--unplug")
    lab.wait_until(lambda: resolve(lab, "b") != b, "the name to go")


def test_the_other_sources_win_wherever_it_stands(lab, b):
    for line in ("files tbverbs", "tbverbs files"):
        write(lab, "nsswitch.conf", f"hosts: {line}")
        write(lab, "hosts", "")
        assert resolve(lab, "b") == b
        write(lab, "hosts", "192.0.2.9 b")
        assert resolve(lab, "b") == "192.0.2.9"
        write(lab, "hosts", "2001:db8::9 b")
        assert lab.on("a", "getent", "-A", "ahostsv4", "b", check=False).stdout == ""


@pytest.mark.parametrize("search", ["", "search example.org"], ids=["bare", "search"])
def test_a_name_waits_for_dns_to_deny_it(lab, b, search):
    write(lab, "resolv.conf", f"nameserver 192.0.2.53\n{search}")
    assert resolve(lab, "b") == b, "a host with no route to its server has no DNS"

    write(lab, "resolv.conf", f"nameserver {b}\noptions timeout:1 attempts:1\n{search}")
    assert resolve(lab, "b") == TRY_AGAIN, "the server's port is closed"
    for reply in ("server-failure", "silence", "no-such-name"):
        server = serve_dns(lab, reply)
        assert resolve(lab, "b") == (b if reply == "no-such-name" else TRY_AGAIN), reply
        if reply != "silence":
            assert resolve(lab, "c") == (UNKNOWN if reply == "no-such-name" else TRY_AGAIN)
        server.stop()


def test_only_a_plain_name_that_is_not_ours_is_served(lab, b):
    write(lab, "hosts", "")
    for claimed, served in (("WWW.example.org", "www"), ("localhost", ""), ("a.example.org", "")):
        rename(lab, "b", claimed)
        lab.wait_until(lambda name=claimed: b in told(lab, name), f"the name {claimed}")
        for name in {claimed, claimed.partition(".")[0].lower(), "b"}:
            assert (resolve(lab, name) == b) == (name == served), name
    rename(lab, "b", "b")


def test_only_an_address_over_the_cable_is_served(lab, b):
    lab.sh(
        "a",
        f"""
        ip link add lan type bridge
        ip address add 192.0.2.1/24 dev lan
        ip link set lan up
        ip route add 198.51.100.0/24 via {b}
        """,
    )
    own = lab.on("a", "ip", "-4", "-brief", "address", "show", "tbv0").stdout.split()[2]
    elsewhere = ["127.0.0.9/32", "192.0.2.7/24", "198.51.100.7/24", "203.0.113.7/24"]
    elsewhere += [own, "10.187.255.255/32"]
    claim(lab, *elsewhere)
    assert resolve(lab, "b") == TRY_AGAIN
    claim(lab, *elsewhere, f"{b}/32")
    assert resolve(lab, "b") == b

    lab.sh("a", "ip link add link tbv0 tagged type vlan id 5; ip link set tagged master lan up")
    assert resolve(lab, "b") == "192.0.2.7"
    lab.sh("a", "ip link delete tagged; ip link set tbv0 master lan")
    claim(lab, f"{b}/16", "192.0.2.7/24")
    assert resolve(lab, "b") == "192.0.2.7", "the route through a bridge's port is dead"
    lab.sh("a", "ip link delete lan; ip route delete 198.51.100.0/24")


def test_without_the_module_the_kernel_is_not_asked_to_load_it(lab, b):
    write(lab, "nsswitch.conf", "hosts: files tbverbs")
    lab.sh(
        "a",
        """
        rmmod thunderbolt_ibverbs
        printf '#!/bin/sh\\necho "$@" >>/tmp/asked\\n' >/tmp/modprobe
        chmod +x /tmp/modprobe
        : >/tmp/asked
        echo /tmp/modprobe >/proc/sys/kernel/modprobe
        """,
    )
    answer = resolve(lab, "b")
    lab.sh("a", "echo /sbin/modprobe >/proc/sys/kernel/modprobe")
    assert answer == UNKNOWN
    assert "tbverbs" not in lab.on("a", "cat", "/tmp/asked").stdout


@pytest.mark.slow
@pytest.mark.lab(cables="a-b,a-c")
def test_a_name_that_two_peers_have_belongs_to_neither(lab, b):
    rename(lab, "c", "B.example.org")
    lab.wait_until(lambda: "." in told(lab, "B.example.org"), "the second name")
    assert resolve(lab, "b") == TRY_AGAIN
    lab.cable("a-c", "--unplug")
    lab.wait_until(lambda: resolve(lab, "b") == b, "the name to return")
    rename(lab, "c", "c")
