# SPDX-License-Identifier: GPL-2.0
"""Open MPI over UCX. UCX's check of each datagram's destination GID stays on."""

import math

import plain_user
import pytest
from client_support import CLEAN_AND_LOSSY, GUEST_FILES, MIB, assert_rdma_brought, counted, recipe

from ring_support import RING

pytestmark = pytest.mark.lab(cables="a-b,b-c,a-c", package_sets=("clients",))

SIZES = (8, 8192, 4 * MIB)
BLOCK_SIZES = (8, 8192, MIB // 2)
COMMAND, SETTINGS = recipe("Open MPI over UCX")


def run_job(lab, names, lossy, script, sizes):
    """Every rank must find its results correct. Returns what the job added to the counters."""
    plain_user.allow_logins(lab, names[1:])
    plain_user.install_limits(lab)
    save = 'mkdir -p .openmpi; echo "$0" >.openmpi/mca-params.conf'
    lab.on_all(*plain_user.AS_USER, "sh", "-ec", save, SETTINGS)
    program = f"python3 {GUEST_FILES}/{script} {' '.join(map(str, sizes))}"
    mpirun = COMMAND.replace("a,b,c", ",".join(names)).replace("PROGRAM", program)
    with counted(lab, lossy, may_fail=math.comb(len(names), 2)) as added:
        job = lab.on("a", *plain_user.LOG_IN, mpirun, timeout=120 * len(names))
    assert sorted(job.stdout.splitlines()) == [f"correct on {host}" for host in names]
    return added


@CLEAN_AND_LOSSY
@pytest.mark.parametrize("hosts", ["a,b", "a,b,c"])
def test_allreduce(lab, hosts, lossy):
    names = hosts.split(",")
    added = run_job(lab, names, lossy, "allreduce.py", SIZES)
    assert_rdma_brought(added, **dict.fromkeys(names, sum(SIZES)))


@RING
@CLEAN_AND_LOSSY
def test_collectives_on_a_ring_of_four(lab, lossy):
    added = run_job(lab, lab.hosts, lossy, "collectives.py", BLOCK_SIZES)
    # Three blocks each from the broadcasts, the allgather and the alltoall.
    assert_rdma_brought(added, **dict.fromkeys(lab.hosts, 9 * sum(BLOCK_SIZES)))
    assert all(added[host]["routed_rx_bytes"] > sum(BLOCK_SIZES) for host in lab.hosts)
    assert added.total("relay_refused") == 0
