# SPDX-License-Identifier: GPL-2.0
"""Every operation of perftest, in both of its ways to connect and on every transport."""

import pytest
from client_support import CLEAN_AND_LOSSY, TWO_HOSTS
from perftest_run import PROGRAMS, run_perftest, transports_of


@TWO_HOSTS
@CLEAN_AND_LOSSY
@pytest.mark.parametrize("rdma_cm", [False, True], ids=["sockets", "rdma_cm"])
@pytest.mark.parametrize("program", PROGRAMS)
def test_perftest(lab, program, rdma_cm, lossy):
    run_perftest(lab, program, rdma_cm=rdma_cm, lossy=lossy)


@TWO_HOSTS
@pytest.mark.parametrize(
    ("program", "transport"),
    [(program, transport) for program in PROGRAMS for transport in transports_of(program)],
)
def test_perftest_on_a_slow_cable(lab, program, transport):
    run_perftest(lab, program, transport, slow=True)
