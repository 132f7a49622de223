# SPDX-License-Identifier: GPL-2.0
"""perftest on a lossy and on a slow cable, in brief. tests/clients has every combination."""

import pytest
from perftest_run import run_perftest


@pytest.mark.parametrize(
    ("program", "rdma_cm"),
    [("ib_send_bw", True), ("ib_write_lat", False), ("ib_read_bw", False), ("ib_atomic_lat", True)],
)
def test_perftest_on_a_lossy_cable(lab, program, rdma_cm):
    run_perftest(lab, program, rdma_cm=rdma_cm, lossy=True)


@pytest.mark.parametrize(("program", "transport"), [("ib_send_bw", "UD"), ("ib_write_bw", "UC")])
def test_perftest_on_a_slow_cable(lab, program, transport):
    run_perftest(lab, program, transport, slow=True)
