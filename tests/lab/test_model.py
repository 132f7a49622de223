# SPDX-License-Identifier: GPL-2.0
"""The model under Debian's own drivers: thunderbolt-net runs over it on both kernels."""

import json

import pytest

from model_driver import FATES
from tbvlab import net, wait_until

NET_THROTTLE_NS = 128_000
SEND_DATAGRAM = f"echo >/dev/udp/{net.ADDRESSES['b']}/9"
SUSPEND_SOON = """
cd /sys/bus/pci/drivers/thunderbolt
for delay in $(find 0*/ -name autosuspend_delay_ms); do echo 100 >$delay || true; done
"""


def net_count(lab, host, name):
    return int(lab.on(host, "cat", f"{net.SYSFS}/statistics/{name}").stdout)


def a_to_b(lab, cable="a-b"):
    return lab.cable(cable, "--stats")["directions"]["a->b"]


def check_iperf(lab, cable="a-b"):
    before = a_to_b(lab, cable)["delivered_bytes"]
    client = ["iperf3", "--json", "--bytes", "16M", "--client", net.ADDRESSES["b"]]
    _, result = lab.pair(["iperf3", "--server", "--one-off"], client, hosts="ba", port=5201)
    received = json.loads(result.stdout)["end"]["sum_received"]["bytes"]
    assert a_to_b(lab, cable)["delivered_bytes"] - before > received > 4 << 20


def check_rings(lab, count):
    for controller in lab.cable("a-b", "--stats")["controllers"].values():
        assert [ring["enabled"] for ring in controller["rx_rings"]] == [
            number < 2 for number in range(count)
        ]
        assert controller["rx_rings"][1]["throttle_ns"] == NET_THROTTLE_NS
        assert controller["rx_rings"][1]["e2e"]


def send_datagrams(lab, *faults):
    """Send 100 frames from a to b, and return what the cable and b's driver each counted."""

    def counts():
        driver = {name: net_count(lab, "b", name) for name in ("rx_packets", "rx_crc_errors")}
        return a_to_b(lab) | driver

    def since():
        return {name: value - before[name] for name, value in counts().items()}

    def quiet():
        new = since()
        return new["sent"] >= 100 and new["rx_packets"] + new["rx_crc_errors"] == new["delivered"]

    before = counts()
    lab.cable("a-b", "--from", "a", *faults)
    lab.on("a", "bash", "-ec", f"for _ in {{1..100}}; do {SEND_DATAGRAM}; done")
    wait_until(quiet, "b's driver to count every delivered frame", 20)
    lab.cable("a-b", "--clear")
    return since()


def check_seeded_faults(lab):
    faults = ["--drop", "1/10", "--corrupt", "1/10", "--seed", 7]
    first = send_datagrams(lab, *faults)
    assert first["dropped"] > 0
    assert first["rx_crc_errors"] == first["corrupted"] > 0
    assert first["rx_packets"] == 100 - first["dropped"] - first["corrupted"]
    assert send_datagrams(lab, *faults) == first


def check_lost_interrupt(lab):
    before = net_count(lab, "b", "rx_packets")
    lab.cable("a-b", "--from", "b", "--lose-irq", "1/1")
    assert not net.pings(lab, seconds=1)
    assert lab.cable("a-b", "--clear")["controllers"]["b"]["interrupts"]["rx_lost"] == 1
    assert net_count(lab, "b", "rx_packets") == before
    assert net.pings(lab, seconds=10)
    assert net_count(lab, "b", "rx_packets") == before + 2


def check_conservation(lab):
    for counts in lab.cable("a-b", "--stats")["directions"].values():
        assert counts["sent"] == sum(counts[fate] for fate in FATES)
        assert counts["bad_mark"] == counts["bad_dma"] == 0


def peer_attribute(lab, name):
    return lab.on("a", "cat", f"/sys/bus/thunderbolt/devices/0-1/{name}", check=False).stdout


def check_replugs(lab):
    lab.on_all("modprobe", "-r", "thunderbolt_net")
    lab.cable("a-b", "--speed", "gen3")
    for _ in range(50):
        lab.cable("a-b", "--unplug")
        lab.cable("a-b", "--plug")
    wait_until(lambda: peer_attribute(lab, "rx_speed") == "20.0 Gb/s\n", "a Gen 3 link")
    assert peer_attribute(lab, "rx_lanes") == "2\n"


def check_a_plug_wakes_the_controllers(lab):
    def controllers():
        return lab.cable("a-b", "--stats")["controllers"].values()

    lab.on_all("sh", "-ec", SUSPEND_SOON)
    lab.cable("a-b", "--unplug")
    lab.wait_until(lambda: all(end["power"] == "D3hot" for end in controllers()), "both to suspend")
    lab.cable("a-b", "--plug")
    lab.wait_for_links()
    assert all(end["power"] == "D0" and end["wake_requests"] for end in controllers())


@pytest.mark.lab(driver=False, kernel="stable")
def test_stable_kernel_on_an_amd_controller(lab):
    net.load(lab)
    net.connect(lab)
    check_rings(lab, 3)
    check_seeded_faults(lab)
    check_lost_interrupt(lab)
    check_iperf(lab)
    check_conservation(lab)
    check_replugs(lab)
    check_a_plug_wakes_the_controllers(lab)


@pytest.mark.slow
@pytest.mark.lab(driver=False, kernel="backports", controller="intel")
def test_backports_kernel_on_an_intel_controller(lab):
    net.load(lab)
    net.connect(lab)
    assert lab.sh("a", "cat /sys/bus/pci/drivers/thunderbolt/0*/vendor").stdout == "0x8086\n"
    check_rings(lab, 12)
    check_seeded_faults(lab)
    check_iperf(lab)
    check_conservation(lab)
    lab.on_all("modprobe", "-r", "thunderbolt_net")
    check_a_plug_wakes_the_controllers(lab)


@pytest.mark.slow
@pytest.mark.lab(driver=False, controller="intel-2port", cables="a-b,a-b", iommu="translate")
def test_a_second_port_behind_an_iommu(lab):
    def routes(host):
        return lab.sh(host, "cd /sys/bus/thunderbolt/devices; echo ?-[1-9]").stdout.split()

    assert routes("a") == routes("b") == ["0-1", "0-3"]
    lab.cable("a-b", "--unplug")
    lab.wait_until(lambda: routes("a") == routes("b") == ["0-3"], "the first cable to go")
    net.load(lab)
    net.connect(lab)
    check_iperf(lab, "a-b/2")
    assert lab.cable("a-b", "--stats")["controllers"]["b"]["dma_mappings"] > 256
    # A reset takes the mappings away while frames still come, which is no fault of the driver's.
    lab.start("a", "bash", "-c", f"while :; do {SEND_DATAGRAM}; done 2>&-")
    before = a_to_b(lab, "a-b/2")["delivered"]
    lab.wait_until(lambda: a_to_b(lab, "a-b/2")["delivered"] > before + 100, "datagrams")
    lab.reboot("b")
    for controller in lab.cable("a-b", "--stats")["controllers"].values():
        assert controller["dma_faults"] == 0
