# SPDX-License-Identifier: GPL-2.0
"""Open MPI over UCX. UCX's check of each datagram's destination GID stays on."""

import math

import plain_user
import pytest
from client_support import CLEAN_AND_LOSSY, GUEST_FILES, MIB, assert_rdma_brought, counted, recipe

pytestmark = pytest.mark.lab(cables="a-b,b-c,a-c", package_sets=("clients",))

SIZES = (8, 8192, 4 * MIB)
COMMAND, SETTINGS = recipe("Open MPI over UCX")


@CLEAN_AND_LOSSY
@pytest.mark.parametrize("hosts", ["a,b", "a,b,c"])
def test_allreduce(lab, hosts, lossy):
    names = hosts.split(",")
    plain_user.allow_logins(lab, names[1:])
    plain_user.install_limits(lab)
    save = 'mkdir -p .openmpi; echo "$0" >.openmpi/mca-params.conf'
    lab.on_all(*plain_user.AS_USER, "sh", "-ec", save, SETTINGS)
    program = f"python3 {GUEST_FILES}/allreduce.py {' '.join(map(str, SIZES))}"
    mpirun = COMMAND.replace("a,b,c", hosts).replace("PROGRAM", program)
    with counted(lab, lossy, may_fail=math.comb(len(names), 2)) as added:
        job = lab.on("a", *plain_user.LOG_IN, mpirun, timeout=240)
    assert sorted(job.stdout.splitlines()) == [f"correct on {host}" for host in names]
    assert_rdma_brought(added, **dict.fromkeys(names, sum(SIZES)))
