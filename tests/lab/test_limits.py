# SPDX-License-Identifier: GPL-2.0
"""The device holds what it says that it holds, and refuses more at once."""

import pytest

from tbvlab import traffic
from verbs_support import counting, run_cases

UC_WINDOW = 2 << 20


def test_sizes_beyond_the_limits_are_refused(lab):
    run_cases(lab, "limits.*")


def test_a_uc_receiver_that_never_posts_holds_one_window_and_blocks_nobody(lab):
    options = ["--uc", "--stream", "--sizes", "16K", "--count", 1000, "--no-recv", "--events"]
    lab.start("a", "tbv-traffic", *options, "--port", 18516, "--timeout", 600)
    with counting(lab) as added:
        sender = lab.start("b", "tbv-traffic", *options, "--port", 18516, "--timeout", 600, "a")
        sender.wait_for_output("connected")
        other = traffic.run(lab, "--uc --sizes 100000 --count 20")
    assert sender.running
    assert 0 < added["b"]["verbs_tx_bytes"] - other["bytes_sent"] <= UC_WINDOW
    assert added.total("uc_dropped") == 0


@pytest.mark.parametrize(
    "case",
    ["qps_4096", "cq_of_a_million", pytest.param("one_qp_too_many", marks=pytest.mark.slow)],
)
def test_scale(lab, case):
    run_cases(lab, f"scale.{case}/rc")


@pytest.mark.slow
@pytest.mark.lab(memory=5120)
def test_a_region_of_4_gib(lab):
    run_cases(lab, "scale.region_of_4_gib/rc")
