# SPDX-License-Identifier: GPL-2.0
"""More rails, more cables, more hosts, and another driver on the same controller."""

import itertools
import time

import pytest

from link_support import (
    SHORT_TIMEOUT_SECONDS,
    SLOW_CABLE,
    Stream,
    data_rings,
    logging,
    peer,
    peer_timeout,
    set_parameter,
    surviving,
    wait_for_rails,
)
from net_support import STOCK_CYCLE
from ring_support import RING, connect_at_once
from tbvlab import net, traffic
from tbvlab.traffic import FIELD_FAULTS

TWO_CABLES = pytest.mark.lab(cables="a-b,a-b")
# lockdep turns itself off at its first report, even an allowed one. Another shape, another boot.
FRESH_BOOT = pytest.mark.lab(memory=1024)
IDENTITY = """
cd /sys/class
echo net/tbv* infiniband/*
cat net/tbv0/address infiniband/tbv0/node_guid infiniband/tbv0/ports/1/gids/[01]
"""
REFUSAL_SECONDS = 5
# Writing a parameter makes the module announce itself, in a control packet of 48 words, or
# of 62 with a key's trailer.
COUNT_HELLOS = """
cd /sys/kernel/tracing
echo 'size == 48 || size == 62' >events/thunderbolt/tb_tx/filter
echo 1 >events/thunderbolt/tb_tx/enable
: >trace
echo 1 >/sys/module/thunderbolt_ibverbs/parameters/busy_poll
sleep 1
echo 0 >events/thunderbolt/tb_tx/enable
grep -c tb_tx trace || true
"""


def rail_bytes(lab):
    return [rail["rail_tx_bytes"] for rail in peer(lab, "b", "a").rails.values()]


@pytest.mark.parametrize(
    "rails",
    [
        pytest.param(2, id="one-cable"),
        pytest.param(4, id="two-cables", marks=TWO_CABLES),
        pytest.param(
            8,
            id="two-cables-intel",
            marks=[pytest.mark.lab(cables="a-b,a-b", controller="intel"), pytest.mark.slow],
        ),
    ],
)
def test_one_qp_uses_every_rail(lab, rails):
    """The cable limits each rail to less than the guests can send."""
    wait_for_rails(lab, rails)
    for cable in lab.shape.all_cables:
        lab.cable(cable.name, "--rate", f"{40 // rails // lab.slowdown}M", *FIELD_FAULTS)
    before = rail_bytes(lab)
    sent = traffic.run(lab, "--events --stream --sizes 1M --count 8")["bytes_sent"]
    shares = [late - early for early, late in zip(before, rail_bytes(lab), strict=True)]
    assert len(shares) == rails
    assert min(shares) > sent / rails / 2, shares


@TWO_CABLES
@pytest.mark.parametrize("kind", ["", "--uc"], ids=["rc", "uc"])
def test_a_second_cable_leaves_and_joins_under_traffic(lab, kind):
    def carried(cable):
        return lab.cable(cable, "--stats")["directions"]["b->a"]["delivered_bytes"]

    def wait_for_speed(mbps):
        lab.wait_until(lambda: lab.counters("a").device["speed_mbps"] == mbps, "the speed", 10)

    cable = "a-b/2" if kind else "a-b"
    with surviving(lab, kind) as stream:
        lab.cable(cable, "--unplug")
        wait_for_rails(lab, 2)
        stream.flows()
        wait_for_speed(80000)
        lab.cable(cable, "--plug")
        wait_for_rails(lab, 4)
        goal = carried(cable) + 200_000
        lab.wait_until(lambda: carried(cable) > goal, "the cable to carry its share")
        wait_for_speed(160000)


@pytest.mark.slow
@pytest.mark.parametrize(
    (),
    [
        pytest.param(id="four", marks=pytest.mark.lab(cables="a-b,b-c,c-d,a-d,a-c,b-d", cpus=1)),
        pytest.param(id="three", marks=pytest.mark.lab(cables="a-b,b-c,a-c")),
    ],
)
def test_every_pair_in_a_full_mesh_connects_through_one_device(lab):
    for shown in lab.on_all("ls", "/sys/class/infiniband").values():
        assert shown.stdout == "tbv0\n"
    for cable in lab.shape.all_cables:
        lab.cable(cable.name, *FIELD_FAULTS)
    connect_at_once(lab, itertools.combinations(lab.hosts, 2))


def expect_prompt_refusal(lab, host, stranger):
    address = lab.address(stranger)
    started = time.monotonic()
    assert lab.on(host, "rping", "-c", "-C", 1, "-a", address, check=False).returncode
    assert time.monotonic() - started < REFUSAL_SECONDS * lab.slowdown


@RING
def test_with_relaying_off_a_ring_reaches_its_neighbours_and_refuses_the_rest(lab):
    listener = lab.serve("c", "rping", "-s", "-P", port=7174, rdma_cm=True)
    lab.on("a", "rping", "-c", "-C", 1, "-a", "c")
    with peer_timeout(lab, SHORT_TIMEOUT_SECONDS):
        for host in lab.hosts:
            set_parameter(lab, host, "relay", 0)
        lab.wait_until(lambda: peer(lab, "a", "c")["state"] == "down", "a to lose c")
    connect_at_once(lab, ["ab", "bc", "cd", "da"])
    lab.on("a", "ip", "neighbour", "flush", "dev", "tbv0")
    expect_prompt_refusal(lab, "a", "c")
    assert listener.running
    ours, theirs = (lab.counters(host).device["address"] for host in "ac")
    with logging(lab, "b", f"c has another peer's MAC address, {ours}", "/etc/machine-id"):
        lab.on("c", "ip", "link", "set", "tbv0", "address", ours)
    assert peer(lab, "b", "c")["address"] == theirs
    lab.on("c", "ip", "link", "set", "tbv0", "address", theirs)
    for host in lab.hosts:
        set_parameter(lab, host, "relay", 1)


@RING
def test_a_lost_host_disturbs_no_other_and_returns_as_itself(lab):
    identities = lab.on_all("sh", "-ec", IDENTITY)
    for cable in lab.shape.all_cables:
        lab.cable(cable.name, *SLOW_CABLE)
    bystander, victim = Stream(lab, hosts="ba"), Stream(lab, hosts="da", port=18521)
    binds = peer(lab, "a", "b")["binds"]
    lab.reboot("d")
    assert victim.failure("client", 10)["status"] == "RETRY_EXC_ERR"
    lab.cable("a-d", "--unplug")
    wait_for_rails(lab, 0, "ad")
    lab.cable("a-d", "--plug")
    wait_for_rails(lab, 2, "ad")
    bystander.flows()
    bystander.finish()
    assert peer(lab, "a", "b")["binds"] == binds
    assert lab.on_all("sh", "-ec", IDENTITY) == identities
    assert sorted(lab.counters("a").peers) == ["(loopback)", "b", "c", "d"]
    connect_at_once(lab, ["da", "db", "dc", "ca"])


@FRESH_BOOT
def test_the_log_says_when_rails_leaves_thunderbolt_net_no_ring(lab):
    set_parameter(lab, "a", "rails", 2)
    with logging(lab, "a", "rails=2 leaves thunderbolt-net no ring pair", "set rails=0"):
        net.load(lab)
    assert lab.on("a", "ip", "link", "set", net.NETDEV, "up", check=False).returncode
    set_parameter(lab, "a", "rails", 0)
    wait_for_rails(lab, 1)
    lab.on("a", "ip", "link", "set", net.NETDEV, "up")
    lab.on_all("rmmod", "thunderbolt_net")


@FRESH_BOOT
@pytest.mark.allow_warning(STOCK_CYCLE)
def test_thunderbolt_net_gets_a_ring_while_it_is_loaded(lab):
    advice = ("using 1 of 2 ring pairs beside thunderbolt-net", "unload thunderbolt_net")
    with surviving(lab) as stream:
        with logging(lab, "a", *advice):
            net.load(lab)
        wait_for_rails(lab, 1)
        net.connect(lab)
        stream.flows()
        lab.on_all("rmmod", "thunderbolt_net")
        wait_for_rails(lab, 2)


@FRESH_BOOT
@pytest.mark.allow_warning(STOCK_CYCLE)
@pytest.mark.slow
def test_no_hello_goes_into_a_pulled_cable(lab):
    """The core tells thunderbolt-net first, which then takes seconds to log out."""

    def hellos_after_a_change():
        return int(lab.sh("a", COUNT_HELLOS).stdout)

    net.load(lab)
    net.connect(lab)
    assert hellos_after_a_change() > 0
    lab.cable("a-b", "--unplug")
    time.sleep(0.5)
    assert hellos_after_a_change() == 0
    assert "tbverbs" in lab.sh("a", "cat /sys/bus/thunderbolt/devices/*/key").stdout
    assert lab.counters("a").rails_up("b") == 0


@pytest.mark.slow
@pytest.mark.lab(controller="intel")
def test_a_large_controller_has_rings_for_both_drivers(lab):
    net.load(lab)
    net.connect(lab)
    wait_for_rails(lab, 4)
    assert len(data_rings(lab, "a", "rx")) == 5
    traffic.run(lab, "--events")
    assert "unload thunderbolt_net" not in lab.on("a", "dmesg").stdout
