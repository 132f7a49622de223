# SPDX-License-Identifier: GPL-2.0
"""tbv-identity on a netdev that is already in use."""

import pytest

IDENTITY = "sh /src/packaging/tbv-identity"
# The guests lack dos2unix, and these files need no converting.
CONFIGURED = """
mkdir -p /tmp/bin; echo 'exec cat' >/tmp/bin/dos2unix; chmod +x /tmp/bin/dos2unix
echo ADDRESS={} >/tmp/conf
PATH=/tmp/bin:$PATH {} --config /tmp/conf tbv0
"""


def identity(lab, address=None, check=True):
    script = CONFIGURED.format(address, IDENTITY) if address else f"{IDENTITY} tbv0"
    return lab.sh("b", script, check=check)


def addresses(lab, scope="global"):
    lines = lab.on("b", "ip", "-o", "address", "show", "tbv0", "scope", scope).stdout.splitlines()
    return {line.split()[3] for line in lines}


def gid_1(lab):
    gid = lab.on("b", "cat", "/sys/class/infiniband/tbv0/ports/1/gids/1").stdout
    return ".".join(map(str, bytes.fromhex(gid.replace(":", ""))[-4:]))


def test_it_names_the_program_that_holds_gid_1_and_succeeds_once_that_ends(lab):
    usual, link_local = lab.address("b"), addresses(lab, "link")
    holder = lab.serve("b", "rping", "-s", "-a", usual, port=7174, rdma_cm=True)
    assert identity(lab).stderr == ""

    lab.sh("b", "ip address flush dev tbv0")
    refused = identity(lab, check=False)
    assert refused.returncode == 1 and "stop rping (pid " in refused.stderr
    assert (addresses(lab), addresses(lab, "link")) == ({f"{usual}/16"}, link_local)

    holder.stop()
    watcher = lab.start("b", "ip", "monitor", "address")
    identity(lab)
    assert gid_1(lab) == usual and "Deleted" not in watcher.stdout
    lab.pair(["ibv_rc_pingpong", "-g", 1, "-n", 10])


def test_your_own_address_stays_and_becomes_gid_1(lab):
    identity(lab, "none")
    assert addresses(lab) == set()
    lab.sh(
        "b",
        """
        ip link set tbv0 down
        ip address add 2001:db8::1/64 dev tbv0 nodad; ip address add 192.0.2.1/24 dev tbv0
        """,
    )
    identity(lab, "none")
    assert (addresses(lab), gid_1(lab)) == ({"192.0.2.1/24", "2001:db8::1/64"}, "192.0.2.1")
    assert lab.on("b", "ip", "link", "show", "tbv0", "up").stdout
    assert "GID 1 stays with your own address 192.0.2.1/24" in identity(lab).stderr


@pytest.mark.slow
def test_a_new_setting_replaces_only_the_address_that_it_gave(lab):
    identity(lab, "192.0.2.1/24")
    assert (addresses(lab), gid_1(lab)) == ({"192.0.2.1/24"}, "192.0.2.1")
    lab.sh("b", "ip address add 192.0.2.7/24 dev tbv0")
    identity(lab, "198.51.100.1/24")
    assert addresses(lab) == {"192.0.2.7/24", "198.51.100.1/24"}


def test_a_port_of_a_bridge_is_left_alone(lab):
    lab.sh("b", "ip -4 address flush dev tbv0; ip link add br0 type bridge")
    lab.sh("b", "ip link set tbv0 master br0")
    assert "is a port of br0" in identity(lab).stderr
    assert addresses(lab) == set()
    lab.sh("b", f"ip link delete br0; {IDENTITY} tbv0")
