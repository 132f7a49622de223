# SPDX-License-Identifier: GPL-2.0
"""The RDMA device as the rest of its host sees it: in sysfs, short of memory, and removed."""

import re
import subprocess

import pytest

from link_support import BACKPORTS, MODULE
from tbvlab import kernels, module
from verbs_support import CASE_PATIENCE_SECONDS, CASES_PORT

UNLOAD = f"rmmod {MODULE}"
SMALL_CGROUP = """
mkdir -p /tmp/cgroup
mountpoint -q /tmp/cgroup || mount -t cgroup2 none /tmp/cgroup
cd /tmp/cgroup
echo +memory >cgroup.subtree_control
mkdir -p small
echo 128M >small/memory.max
echo $$ >small/cgroup.procs
"""


def run_alone(lab, case, preamble=""):
    """Run a case on one host, with no need of tbv0's address."""
    patience = CASE_PATIENCE_SECONDS * lab.slowdown
    lab.serve("a", "tbv-cases", patience, port=CASES_PORT)
    script = f"{preamble}\nexec tbv-cases {patience} 127.0.0.1 {case}"
    result = lab.sh("a", script, check=False, timeout=240)
    assert result.returncode == 0, result.stdout + result.stderr


def test_the_device_has_a_parent_and_udev_leaves_its_name(lab):
    parent = lab.on("a", "realpath", "-e", "/sys/class/infiniband/tbv0/device").stdout
    assert parent == f"/sys/devices/{MODULE}\n"
    lab.on("a", "/usr/lib/udev/rdma_rename", "tbv0", "NAME_FALLBACK", check=False)
    assert "tbv0" in lab.on("a", "ls", "/sys/class/infiniband").stdout.split()


def test_the_module_takes_little_of_the_per_cpu_memory_that_all_modules_share(lab):
    """There are 8 KiB, and the last module to find none left does not load."""
    built = module.build(kernels.find(lab.shape.kernel)) / f"updates/{module.NAME}.ko"
    sections = subprocess.check_output(["size", "-A", built], text=True)
    assert int(re.search(r"^\.data\.\.percpu +(\d+)", sections, re.MULTILINE)[1]) <= 512


def test_nvme_is_told_why_it_gets_no_key_for_all_memory(lab):
    target = f"transport=rdma,traddr={lab.address('b')},trsvcid=4420,nqn=none"
    lab.on("a", "modprobe", "nvme_rdma", "register_always=N")
    lab.sh("a", f"echo {target} >/dev/nvme-fabrics", check=False)
    lab.on("a", "rmmod", "nvme_rdma")
    assert "nvme_rdma needs register_always=Y" in lab.on("a", "dmesg").stdout


@pytest.mark.parametrize(
    "preamble",
    [pytest.param(SMALL_CGROUP, id="cgroup"), pytest.param("", id="host", marks=pytest.mark.slow)],
)
def test_queues_beyond_the_memory_are_refused(lab, preamble):
    if preamble and lab.shape.kernel == "debug":
        pytest.skip("the debug kernel has no memory cgroups")
    run_alone(lab, "exhaust.largest_qps/rc", preamble)


def remove_under_a_program(lab, command):
    run_alone(lab, "removal.fails_every_request/rc", f"export REMOVE_DEVICE='{command}'")


@pytest.mark.parametrize(
    "command", ["modprobe rdma_rxe; rmmod rdma_rxe", UNLOAD], ids=["rdma_rxe", "ours"]
)
def test_no_program_polls_for_ever_after_an_unload(lab, command):
    remove_under_a_program(lab, command)


@BACKPORTS
def test_nor_if_ib_uverbs_was_loaded_last(lab):
    """Only on newer kernels can the module be there without it."""
    lab.sh("a", "rmmod rdma_ucm ib_uverbs; modprobe ib_uverbs; modprobe rdma_ucm")
    remove_under_a_program(lab, UNLOAD)
