# SPDX-License-Identifier: GPL-2.0
"""Each fault that the lab can stage, and doctor naming that fault and no other."""

import json
import re
import shutil
import subprocess

import pytest

from tbverbs_support import NOBODY, problems, tbverbs
from tbvlab import kernels, module, paths, root
from verbs_support import parameter

IDENTITY = "sh /src/packaging/tbv-identity tbv0"
# An emulated guest that the host holds up finds frames before their interrupt does.
INCIDENTAL = {"lost-interrupts"}


def start_doctor(lab, host, wrapper=""):
    return lab.start(host, "sh", "-ec", f"{wrapper} {NOBODY} tbverbs doctor --json")


def diagnosis(job, *expected):
    """The causes of the expected findings, each of which has a fix, as one text."""
    result = job.wait(check=False)
    found = problems(result)
    assert found.keys() - (INCIDENTAL - {*expected}) == {*expected}
    assert all(finding["fix"] for finding in json.loads(result.stdout)["findings"])
    return " ".join(found[name] for name in expected)


def finds(lab, host, *expected, wrapper=""):
    return diagnosis(start_doctor(lab, host, wrapper), *expected)


def without(folder):
    return f"""unshare --mount sh -ec 'mount -t tmpfs none {folder}; exec "$@"' -"""


def cables(lab, host):
    return json.loads(tbverbs(lab, host, "counters").stdout)["cables"]


def wait_for_cable(lab, host, **fields):
    def matches():
        return any(fields.items() <= cable.items() for cable in cables(lab, host))

    lab.wait_until(matches, f"a cable on {host} with {fields}")


def test_a_sound_link(lab):
    finds(lab, "a")


def test_what_a_container_or_a_user_lacks(lab):
    finds(lab, "a", "module-unreachable", wrapper="unshare --net")
    finds(lab, "a", "no-device-node", wrapper=without("/dev/infiniband"))
    finds(lab, "a", "no-provider", wrapper=without("/etc/libibverbs.d"))
    lab.sh("a", "chmod 600 /dev/infiniband/uverbs*")
    cause = finds(lab, "a", "device-access", "low-memlock", wrapper="prlimit --memlock=8388608")
    lab.sh("a", "chmod 666 /dev/infiniband/uverbs*")
    assert "Permission denied" in cause and "only 8192 KiB" in cause


def test_a_missing_or_misplaced_address_and_its_fix(lab):
    lab.sh("a", "ip -4 address flush dev tbv0")
    finds(lab, "a", "no-address")
    lab.sh(
        "a",
        "ip address replace 2001:db8::1/64 dev tbv0 nodad; ip address add 192.0.2.1/24 dev tbv0",
    )
    assert re.search(r"is GID [2-9]", finds(lab, "a", "gid-order"))
    lab.sh("a", IDENTITY)
    lab.wait_until(lambda: "GID index    1" in tbverbs(lab, "a", "status").stdout, "GID 1")


def test_a_lossy_cable(lab):
    lab.cable("a-b", "--drop", "1/30")
    assert "The cable to b loses frames" in finds(lab, "a", "lossy-cable")


def test_lost_interrupts(lab):
    lab.cable("a-b", "--from", "a", "--lose-irq", "1/2")
    assert "a loses interrupts" in finds(lab, "a", "lost-interrupts")
    with parameter(lab, "rx_supp_poll", 0):
        found = problems(start_doctor(lab, "a").wait(check=False))
    assert "its supplemental poll is off" in found["stranded-frames"]


def test_both_ends_name_the_direction_that_carries_nothing(lab):
    lab.cable("a-b", "--from", "a", "--drop", "1/1")
    for job in [start_doctor(lab, host) for host in lab.hosts]:
        assert "Nothing gets from a to b" in diagnosis(job, "dead-direction")
    assert "peer-" in tbverbs(lab, "a", "ping b", check=False).stdout


def test_two_hosts_with_one_identity(lab):
    cloned = lab.on("b", "cat", "/etc/machine-id").stdout.strip()
    lab.sh("a", f"cp /etc/machine-id /tmp; echo {cloned} >/etc/machine-id; {IDENTITY}")
    lab.sh("a", "cp /tmp/machine-id /etc")
    for host in lab.hosts:
        wait_for_cable(lab, host, problem="same_address")
        finds(lab, host, "same-identity")
    lab.sh("a", IDENTITY)


def test_rings_that_thunderbolt_net_takes(lab):
    lab.on("a", "modprobe", "thunderbolt_net")
    wait_for_cable(lab, "a", rails_running=1)
    assert "thunderbolt-net" in finds(lab, "a", "rings-taken")
    lab.on("a", "rmmod", "thunderbolt_net")


def test_no_module_and_then_no_controller(lab):
    lab.on("a", "rmmod", module.NAME)
    finds(lab, "a", "module-not-loaded")
    finds(lab, "a", "module-not-installed", wrapper=without("/usr/lib/modules"))
    refused = tbverbs(lab, "a", "status", check=False)
    assert refused.returncode == 2 and "`tbverbs doctor` says why" in refused.stderr
    wait_for_cable(lab, "b", advertised=0)
    assert finds(lab, "b", "peer-without-module").startswith("a, on cable")

    lab.on("a", "rmmod", "thunderbolt")
    finds(lab, "a", "module-not-loaded", "no-controller")
    lab.sh("a", f"modprobe thunderbolt; modprobe {module.NAME}")


def test_no_cable_and_then_a_slow_one(lab):
    lab.cable("a-b", "--unplug")
    lab.wait_until(lambda: not cables(lab, "a"), "the cable to go")
    finds(lab, "a", "no-cable")
    lab.cable("a-b", "--speed", "gen2", "--plug")
    lab.wait_for_links()
    assert re.search("trained at [12]0 Gbit/s", finds(lab, "a", "slow-link"))
    lab.cable("a-b", "--speed", "gen4", "--unplug", "--plug")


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
    lab.sh("b", f"rmmod {module.NAME}; insmod {other}; {IDENTITY}")
    for host in lab.hosts:
        wait_for_cable(lab, host, problem="no_common_version")
    assert "b speaks wire versions 99 to 99" in finds(lab, "a", "wire-version")
    finds(lab, "b", "wire-version")
    lab.sh("b", f"rmmod {module.NAME}; modprobe {module.NAME}")
