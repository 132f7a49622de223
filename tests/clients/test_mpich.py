# SPDX-License-Identifier: GPL-2.0
"""MPICH, which Debian builds on UCX, with no setting."""

import guest_program
import plain_user
import pytest
from client_support import CLEAN_AND_LOSSY, MIB, TWO_HOSTS, assert_rdma_brought, counted, recipe

SIZES = (8, 8192, 4 * MIB)


@pytest.fixture(scope="module")
def program():
    return guest_program.build("mpicc.mpich", "mpi_allreduce.c")


def mpiexec(lab, program, hosts, check=True):
    command = recipe("MPICH")[0].replace("a,b", hosts)
    words = " ".join(map(str, [program, *SIZES]))
    return lab.on("a", *plain_user.LOG_IN, command.replace("PROGRAM", words), check=check)


@TWO_HOSTS
def test_a_job_within_one_host_needs_the_packages_limit(lab, program):
    plain_user.add(lab)
    lab.on("a", "rm", "-f", plain_user.LIMITS)
    assert "Please set max locked memory" in mpiexec(lab, program, "a,a", check=False).stdout
    plain_user.install_limits(lab)
    assert mpiexec(lab, program, "a,a").stdout == "correct on a, one of 2\n" * 2


@TWO_HOSTS
@CLEAN_AND_LOSSY
def test_allreduce(lab, program, lossy):
    plain_user.allow_logins(lab, ["b"])
    plain_user.install_limits(lab)
    with counted(lab, lossy, may_fail=1) as added:
        job = mpiexec(lab, program, "a,b")
    assert sorted(job.stdout.splitlines()) == [f"correct on {host}, one of 2" for host in "ab"]
    assert_rdma_brought(added, a=sum(SIZES), b=sum(SIZES))
