# SPDX-License-Identifier: GPL-2.0
"""hellas-ai/thunderbolt-ibverbs, which has our names: on a neighbour, and left on this host."""

import json
import shutil

import pytest

from link_support import MODULE, data_rings, logging
from tbverbs_support import NOBODY, problems, report, tbverbs
from tbvlab import kernels, module, paths, traffic

NAMED = "b runs the hellas-ai driver"
STAND_IN = "other_driver.ko"
TO_THE_OTHER = f"rmmod {MODULE}; insmod /lab/{STAND_IN}"
TO_OURS = f"rmmod {MODULE}; modprobe {MODULE}"
# While no control packet arrives, a sees neither the service go nor another come.
UNHEARD = ("a-b", "--from", "b", "--drop-control", "1/1")


@pytest.fixture(autouse=True)
def stand_in(lab):
    kernel = kernels.find(lab.shape.kernel)
    built = module.build_other(kernel, paths.LAB / "other_driver", MODULE)
    shutil.copy(built, lab.dir / STAND_IN)


def cable(lab):
    (only,) = json.loads(tbverbs(lab, "a", "counters").stdout)["cables"]
    return only


def packets_sent(lab):
    stats = lab.cable("a-b", "--stats")
    return stats["controllers"]["a"]["control"]["xdomain_sent"], stats["directions"]["a->b"]["sent"]


def services(lab):
    """Each one's inode, which is new when the core removes and adds it."""
    return lab.sh("a", "stat -c %i /sys/bus/thunderbolt/devices/*/key", check=False).stdout


def is_left_alone(lab):
    def quiet():
        before = packets_sent(lab)
        lab.on("a", "sleep", 2)
        return packets_sent(lab) == before

    lab.wait_until(quiet, "a to send nothing", 20)
    assert data_rings(lab, "a", "tx") == data_rings(lab, "a", "rx") == []
    found = cable(lab)
    assert (found["other_driver"], found["advertised"], found["rails_offered"]) == (1, 0, 0)


def comes_up(lab):
    lab.wait_for_links()
    traffic.run(lab, "--events --sizes 64,100000")
    assert (cable(lab)["other_driver"], cable(lab)["advertised"]) == (0, 1)


def unheard(lab, script):
    before = services(lab)
    lab.cable(*UNHEARD)
    lab.sh("b", script)
    lab.cable("a-b", "--clear")
    return before


def test_it_is_named_and_left_alone_until_a_quick_upgrade(lab):
    lab.on_all("rmmod", MODULE)
    lab.wait_until(lambda: not services(lab), "our service to go")
    lab.on("b", "insmod", f"/lab/{STAND_IN}")
    lab.wait_until(lambda: services(lab), "the other's service")
    with logging(lab, "a", NAMED):
        lab.on("a", "modprobe", MODULE)
    is_left_alone(lab)
    assert report(lab, "a", "status")["peers"] == []
    assert "the hellas-ai driver" in tbverbs(lab, "a", "status").stdout
    found = problems(tbverbs(lab, "a", "doctor --json", check=False))
    assert list(found) == ["peer-other-driver"] and found["peer-other-driver"].startswith("b, ")

    before = unheard(lab, TO_OURS)
    comes_up(lab)
    assert services(lab) == before


def test_a_peer_that_goes_back_to_it_loses_its_rings(lab):
    with logging(lab, "a", NAMED):
        unheard(lab, TO_THE_OTHER)
    is_left_alone(lab)
    lab.sh("b", TO_OURS)
    comes_up(lab)


def doctor(lab, staging=""):
    """Its findings about this host. The staging script's mounts go with it."""
    script = f"{staging}\nexec {NOBODY} tbverbs doctor --json"
    done = lab.on("a", "unshare", "--mount", "--net", "sh", "-ec", script, check=False)
    found = {each["id"]: each["cause"] for each in json.loads(done.stdout)["findings"]}
    found.pop("module-unreachable", None)
    return found


def test_doctor_names_its_options_and_its_provider(lab):
    lab.on("a", "rmmod", MODULE)
    (lab.dir / "left.conf").write_text(
        "options thunderbolt-ibverbs profile=linux_perf rails=1 \\\n"
        '\tdyndbg="func x +p" rx_supp_poll=2\n'
        "# options thunderbolt_ibverbs tbnet=block\n"
        "options thunderbolt_net lanes=2\n"
    )
    (lab.dir / "cmdline").write_text(f"quiet {MODULE}.register_verbs=1\n")
    staging = """
    mount -t tmpfs none /etc/modprobe.d; cp /lab/left.conf /etc/modprobe.d
    mount -t tmpfs none /etc/libibverbs.d; touch /etc/libibverbs.d/usb4_rdma.driver
    mount --bind /lab/cmdline /proc/cmdline
    """
    found = doctor(lab, staging)
    assert list(found) == ["unknown-options", "refused-option", "other-provider"]
    assert found["unknown-options"].endswith(": profile=linux_perf register_verbs=1.")
    assert "with rx_supp_poll=2." in found["refused-option"]
    load = lab.on("a", "unshare", "-m", "sh", "-ec", f"{staging} modprobe {MODULE}", check=False)
    assert "Invalid argument" in load.stderr
    assert list(doctor(lab)) == ["module-not-loaded"]


def test_doctor_names_its_module_and_its_dummy_interface(lab):
    in_our_place = f"mount --bind /lab/{STAND_IN} $(modinfo -F filename {MODULE})"
    assert f"/{MODULE}.ko" in doctor(lab, in_our_place)["other-module-installed"]

    lab.sh("a", TO_THE_OTHER)
    assert list(doctor(lab)) == ["other-module-loaded"]

    lab.sh("a", f"rmmod {MODULE}; ip link property add dev lo altname tbv0")
    lab.on("a", "modprobe", "--ignore-install", MODULE)
    found = problems(tbverbs(lab, "a", "doctor --json", check=False))
    lab.sh("a", f"ip link property del dev lo altname tbv0; {TO_OURS}")
    assert found["netdev-name-taken"].endswith("is tbv1.")
