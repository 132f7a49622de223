# SPDX-License-Identifier: GPL-2.0
"""The verbs do what the specification says. Each group is a file in programs/cases."""

import pytest

from verbs_support import counting, run_cases

TRANSFERS = ("send", "one_sided", "extended", "srq", "windows", "datagram")


@pytest.mark.parametrize("group", [*TRANSFERS, "events", "states", "unsupported"])
def test_across_the_cable(lab, group):
    run_cases(lab, f"{group}.*")


def test_reads_writes_and_atomics_on_a_bad_cable(lab):
    with counting(lab, "--drop", "1/10", "--corrupt", "1/20") as added:
        run_cases(lab, "one_sided.*", "send.waits_*")
    assert added.total("retransmits") > 20


def test_loopback(lab):
    patterns = ["one_sided.*", "send.waits_*", "send.immediate/*", "srq.serves*", "datagram.*"]
    with counting(lab) as added:
        run_cases(lab, *patterns, requester="a")
    assert added["b"]["verbs_rx_messages"] <= 2, "only multicast leaves the host"


@pytest.mark.parametrize("client", ["rccl", "jaccl"])
def test_the_calls_of_a_client_that_cannot_run_here(lab, client):
    run_cases(lab, f"{client}.*")
    with counting(lab, "--drop", "1/300") as added:
        run_cases(lab, f"{client}.*")
    assert added.total("retransmits") > 0
