# SPDX-License-Identifier: GPL-2.0
"""Faults of a host or a cable. Doctor names that fault and no other, and its fix cures it."""

import json
import re
import shutil
import subprocess

import pytest

from doctor_support import (
    IDENTITY,
    both_find,
    cables,
    cure,
    finds,
    follow,
    start_doctor,
    wait_for_cable,
)
from link_support import set_parameter, wait_for_rails
from tbverbs_support import problems, tbverbs
from tbvlab import kernels, module, paths, root


def without(folder):
    return f"""unshare --mount sh -ec 'mount -t tmpfs none {folder}; exec "$@"' -"""


def test_on_a_sound_link_it_takes_every_step_of_a_program(lab):
    before = lab.counters("a").peers["(loopback)"]["verbs_rx_bytes"]
    report = json.loads(start_doctor(lab, "a").wait().stdout)
    moved = lab.counters("a").peers["(loopback)"]["verbs_rx_bytes"] - before
    assert report["host"]["self_test"] == {"bytes_compared": moved, "corrupt": False}
    (measurement,) = report["measurements"].values()
    (path,) = measurement["reach"]["paths"]
    assert (path["source"], path["address"]) == (lab.address("a"), f"{lab.address('b')}/16")
    assert (path["tcp"], path["cm_device"], path["rtr"]) == ("answered", "tbv0", True)


def test_what_a_container_lacks(lab):
    finds(lab, "a", "module-unreachable", wrapper="unshare --net")
    finds(lab, "a", "no-device-node", wrapper=without("/dev/infiniband"))
    finds(lab, "a", "no-provider", wrapper=without("/etc/libibverbs.d"))


def test_what_a_user_lacks(lab):
    lab.sh("a", "chmod 600 /dev/infiniband/*")
    found = finds(lab, "a", "device-access", "low-memlock", wrapper="prlimit --memlock=8388608")
    assert "Permission denied" in found["device-access"]["cause"]
    assert "only 8192 KiB" in found["low-memlock"]["cause"]
    follow(lab, "a", found["device-access"])
    assert "Permission denied" in cure(lab, "no-rdma-cm")


def test_a_lossy_cable(lab):
    lab.cable("a-b", "--drop", "1/30")
    assert "The cable to b loses frames" in finds(lab, "a", "lossy-cable")["lossy-cable"]["cause"]
    lab.cable("a-b", "--clear")
    finds(lab, "a")


def test_lost_interrupts(lab):
    lab.cable("a-b", "--from", "a", "--lose-irq", "1/2")
    set_parameter(lab, "a", "rx_supp_poll", 0)
    follow(lab, "a", finds(lab, "a", "stranded-frames")["stranded-frames"])
    lab.cable("a-b", "--from", "a", "--lose-irq", "1/1")
    assert "a loses interrupts" in finds(lab, "a", "lost-interrupts")["lost-interrupts"]["cause"]
    lab.cable("a-b", "--clear")
    finds(lab, "a")


@pytest.mark.slow
def test_a_busy_host_on_a_clean_cable_draws_no_warning(lab):
    for host in lab.hosts:
        lab.start(host, "sh", "-c", "while :; do :; done")
    for _ in range(3):
        both_find(lab)


def test_both_ends_name_the_direction_that_carries_nothing(lab):
    lab.cable("a-b", "--from", "a", "--drop", "1/1")
    for found in both_find(lab, "dead-direction"):
        assert "Nothing gets from a to b" in found["dead-direction"]["cause"]
    assert "peer-" in tbverbs(lab, "a", "ping b", check=False).stdout


def test_two_hosts_with_one_identity(lab):
    cloned = lab.on("b", "cat", "/etc/machine-id").stdout.strip()
    lab.sh("a", f"cp /etc/machine-id /tmp; echo {cloned} >/etc/machine-id; {IDENTITY} tbv0")
    lab.sh("a", "cp /tmp/machine-id /etc")
    for host in lab.hosts:
        wait_for_cable(lab, host, problem="same_address")
    both_find(lab, "same-identity")
    lab.sh("a", f"{IDENTITY} tbv0")
    wait_for_rails(lab, 2)
    finds(lab, "a")


def test_rings_that_thunderbolt_net_takes(lab):
    lab.on("a", "modprobe", "thunderbolt_net")
    wait_for_cable(lab, "a", rails_running=1)
    finding = finds(lab, "a", "rings-taken")["rings-taken"]
    assert "thunderbolt-net" in finding["cause"]
    follow(lab, "a", finding)
    wait_for_rails(lab, 2)
    finds(lab, "a")


def test_no_module_and_then_no_controller(lab):
    lab.on("a", "rmmod", module.NAME)
    finds(lab, "a", "module-not-loaded")
    finds(lab, "a", "module-not-installed", wrapper=without("/usr/lib/modules"))
    refused = tbverbs(lab, "a", "status", check=False)
    assert refused.returncode == 2 and "`tbverbs doctor` says why" in refused.stderr
    wait_for_cable(lab, "b", advertised=0)
    found = finds(lab, "b", "peer-without-module")
    assert found["peer-without-module"]["cause"].startswith("a, on cable")

    lab.on("a", "rmmod", "thunderbolt")
    found = finds(lab, "a", "module-not-loaded", "no-controller")
    follow(lab, "a", found["no-controller"])
    follow(lab, "a", found["module-not-loaded"])
    wait_for_rails(lab, 2)
    both_find(lab)


def test_no_cable_and_then_a_slow_one(lab):
    lab.cable("a-b", "--unplug")
    lab.wait_until(lambda: not cables(lab, "a"), "the cable to go")
    finds(lab, "a", "no-cable")
    lab.cable("a-b", "--speed", "gen2", "--plug")
    lab.wait_for_links()
    assert re.search("at [12]0 Gbit/s", finds(lab, "a", "slow-link")["slow-link"]["cause"])
    lab.cable("a-b", "--speed", "gen4", "--unplug", "--plug")


@pytest.mark.slow
@pytest.mark.lab(cables="a-b,a-b", controller="intel", iommu="bounce")
def test_bounce_buffers_that_run_out(lab):
    wait_for_cable(lab, "a", error=12)
    result = start_doctor(lab, "a").wait(check=False)
    assert "rail-failed" in problems(result)
    finding = next(x for x in json.loads(result.stdout)["findings"] if x["id"] == "rail-failed")
    assert "swiotlb=" in finding["fix"] and "Intel" not in finding["fix"]
    assert "swiotlb buffer is full" in lab.on("a", "dmesg").stdout
    follow(lab, "a", finding)

    def all_run():
        ends = cables(lab, "a") + cables(lab, "b")
        return all(end["rails_running"] == end["rails_agreed"] for end in ends)

    lab.wait_until(all_run, "the rails that are left to run")
    finds(lab, "a")


@pytest.mark.slow
def test_a_kernel_that_refuses_the_module(lab):
    lab.sh("a", f"rmmod {module.NAME}; echo 1 >/sys/module/module/parameters/sig_enforce")
    assert "Key was rejected" in lab.on("a", "modprobe", module.NAME, check=False).stderr
    finds(lab, "a", "secure-boot")
    lab.reboot("a")


def module_of_wire_version_99(kernel):
    """Its path in a guest. The copies keep their times, so a second build does little."""
    tree = paths.BUILD / "lab" / kernel.name / "version-99"
    for folder in module.SOURCE_FOLDERS:
        shutil.copytree(paths.CHECKOUT / folder, tree / folder, dirs_exist_ok=True)
    shutil.copy2(paths.CHECKOUT / "Kbuild", tree)
    header = tree / "engine/wire.h"
    header.write_text(re.sub(r"(define TBV_WIRE_VERSION) \d+", r"\1 99", header.read_text()))
    shutil.copystat(paths.CHECKOUT / "engine/wire.h", header)
    make = ["make", "-sj2", f"-C{kernel.headers}", f"M={tree}", "CONFIG_DEBUG_INFO_BTF_MODULES="]
    subprocess.run(root.inside(make), check=True)
    return f"/src/{tree.relative_to(paths.CHECKOUT)}/{module.NAME}.ko"


@pytest.mark.slow
def test_another_wire_version(lab):
    other = module_of_wire_version_99(kernels.find(lab.shape.kernel))
    lab.sh("b", f"rmmod {module.NAME}; insmod {other}; {IDENTITY} tbv0")
    for host in lab.hosts:
        wait_for_cable(lab, host, problem="no_common_version")
    on_a, _ = both_find(lab, "wire-version")
    assert "b speaks wire versions 99 to 99" in on_a["wire-version"]["cause"]
    lab.sh("b", f"rmmod {module.NAME}; modprobe {module.NAME}")
