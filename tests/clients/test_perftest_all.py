# SPDX-License-Identifier: GPL-2.0
"""Every operation of perftest, in both of its ways to connect."""

import pytest
from client_support import CLEAN_AND_LOSSY, TWO_HOSTS
from perftest_run import PROGRAMS, run_perftest


@TWO_HOSTS
@CLEAN_AND_LOSSY
@pytest.mark.parametrize("rdma_cm", [False, True], ids=["sockets", "rdma_cm"])
@pytest.mark.parametrize("program", PROGRAMS)
def test_perftest(lab, program, rdma_cm, lossy):
    run_perftest(lab, program, rdma_cm=rdma_cm, lossy=lossy)
