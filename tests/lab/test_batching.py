# SPDX-License-Identifier: GPL-2.0
"""Frames go through the rings in batches, or one at a time through the core's calls."""

import pytest

from link_support import on_both_kernels
from tbvlab import traffic
from tbvlab.traffic import FIELD_FAULTS
from verbs_support import counting, parameter

BULK = "--events --stream --sizes 1M --count 8"


def writes_for_each_frame(lab):
    """Register writes at each end, for each frame of a checked transfer."""

    def counts():
        stats = lab.cable("a-b", "--stats")
        writes = [end["register_writes"] for end in stats["controllers"].values()]
        return stats["directions"]["b->a"]["sent"], writes

    frames, writes = counts()
    traffic.run(lab, BULK)
    frames_after, writes_after = counts()
    return [
        (after - before) / (frames_after - frames)
        for before, after in zip(writes, writes_after, strict=True)
    ]


@on_both_kernels
def test_a_batch_costs_one_doorbell_unless_batching_is_off(lab):
    batched = writes_for_each_frame(lab)
    with parameter(lab, "ring_batching", 0):
        single = writes_for_each_frame(lab)
    print(batched, single)
    # The rest is masking and unmasking interrupts, which depends on the host's load.
    assert max(batched) < 0.5 and min(single) > 1
    assert "not kept as expected" not in lab.on("a", "dmesg").stdout


@pytest.mark.parametrize("batching", [0, 1], ids=["single", "batched"])
def test_the_counters_explain_a_lossy_run(lab, batching):
    with (
        parameter(lab, "ring_batching", batching),
        counting(lab, *FIELD_FAULTS, "--corrupt", "1/300") as added,
    ):
        traffic.run(lab, "--events --stream --sizes 0,64,4032,4097,70000,1M --count 48")
    assert added.total("retransmits") > 0
    assert added.total("rx_crc_errors") == added.total("cable_corrupted") > 0
    assert added.total("cable_no_buffer") == 0


def test_batching_can_change_under_traffic(lab):
    run = traffic.start(lab, "--events --stream --sizes 64,300000 --seconds 4").connected()
    flips = 0
    while run.client.running:
        with parameter(lab, "ring_batching", 0):
            flips += 1
    assert run.finish()["sent"] > 0 and flips > 0
