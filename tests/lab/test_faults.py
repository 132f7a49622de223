# SPDX-License-Identifier: GPL-2.0
"""The faults that have frozen other drivers on real hardware, and programs that misbehave."""

import signal

import pytest

from tbvlab import traffic
from verbs_support import counting, parameter, pinned_pages, run_cases, wait_until_no_page_is_pinned

# The client's message takes one full frame and one of about 2,000 bytes. Nothing else is that long.
TWO_FRAMES = "--uc --sizes 6000 --count 1"
DROP_HEAD = ("--from", "b", "--drop-frame", 1, "--min-length", 4000)
DROP_TAIL = ("--from", "b", "--drop-frame", 1, "--min-length", 1500, "--max-length", 3000)


def test_fault_1_stranded_completion(lab):
    """The pause lets polling stop, so each message depends on an interrupt."""
    with counting(lab, "--lose-irq", "1/2") as added:
        traffic.run(lab, "--uc --sizes 64 --count 200 --pace 10000 --events")
    assert added.total("irq_rx_lost") >= 100
    assert added.total("rx_rescued") > 0
    assert added.total("rx_stranded") == 0
    assert added.total("retransmits") == 0


def test_without_the_supplemental_poll_the_counters_blame_interrupts(lab):
    with parameter(lab, "rx_supp_poll", 0), counting(lab, "--lose-irq", "1/3") as added:
        traffic.run(lab, "--uc --sizes 64 --count 60 --pace 10000 --events")
    assert added.total("rx_stranded") > 0
    assert added.total("probe_timeouts") > 0
    assert added.total("rx_rescued") == 0
    assert added.total("retransmits") == added.total("rx_missing") == 0


def test_fault_2_send_slot_leak(lab):
    assert traffic.run(lab, "--uc --unsignalled --count 300")["received"] == 300
    run_cases(lab, "send.unsignalled_frees_its_only_slot/uc")


def expect_one_repair(added):
    assert added["b"]["cable_dropped"] == 1
    assert added["b"]["retransmits"] == 1
    for name in ("rx_duplicates", "rx_bad_records", "uc_dropped", "wr_errors", "peer_timeouts"):
        assert added.total(name) == 0, name


def test_fault_3_watchdog_race(lab):
    """No frame follows the lost tail, so only the sender's timer can find the loss."""
    with counting(lab, *DROP_TAIL) as added:
        traffic.run(lab, TWO_FRAMES)
    expect_one_repair(added)


def test_fault_4_orphan_fragment(lab):
    """One resend and no duplicate show that the tail was held for its head."""
    with counting(lab, *DROP_HEAD) as added:
        traffic.run(lab, TWO_FRAMES)
    expect_one_repair(added)


def test_fault_5_rnr_dead_end(lab):
    with counting(lab) as added:
        traffic.run(lab, "--uc --stream --sizes 100,70000,1M --count 24 --late 1000 --events")
    assert added["a"]["rnr_waits"] > 0
    assert added["b"]["uc_credit_waits"] > 0
    assert added.total("uc_dropped") == added.total("uc_expired") == 0


def test_uc_sender_fails_when_the_budget_runs_out(lab):
    with parameter(lab, "uc_rnr_budget_ms", 1000), counting(lab) as added:
        traffic.run(lab, "--uc --late 100 --events")
        client = traffic.report(traffic.start(lab, "--uc --no-recv --events").client)
    assert (client["result"], client["event"]) == ("error", "QP_FATAL")
    assert client["seconds"] > 0.9
    assert added["a"]["uc_expired"] == 1


def test_rc_sender_waits_for_a_late_receiver(lab):
    with counting(lab) as added:
        traffic.run(lab, "--stream --sizes 100,70000,1M --count 12 --late 500 --events")
    assert added["b"]["rnr_waits"] > 0
    assert added["a"]["rnr_refusals"] > 0
    assert added.total("wr_errors") == 0


def test_rc_sender_fails_after_rnr_retry(lab):
    with counting(lab) as added:
        client = traffic.report(traffic.start(lab, "--no-recv --rnr-retry 3 --events").client)
    assert (client["exit"], client["status"]) == (2, "RNR_RETRY_EXC_ERR")
    assert added["a"]["rnr_refusals"] == 4
    assert added["b"]["wr_errors"] == 1


def test_a_clean_cable_needs_no_resend(lab):
    with counting(lab) as added:
        traffic.run(lab, "--sizes 64,4096 --count 500")
        traffic.run(lab, "--stream --sizes 1M --count 32")
    assert added.total("tx_data_frames") > 8192
    for name in ("retransmits", "rx_duplicates", "rx_missing", "cable_no_buffer"):
        assert added.total(name) == 0, name


@pytest.mark.parametrize("kind", ["", "--uc"], ids=["rc", "uc"])
def test_a_killed_program_disturbs_no_other(lab, kind):
    endless = "--events --seconds 600"
    bystander = traffic.start(lab, f"{endless} --port 18516 --sizes 5000 --pace 2000").connected()
    for first in ("server", "client"):
        victim = traffic.start(lab, f"{endless} {kind} --stream --sizes 2M").connected()
        assert pinned_pages(lab)["a"] > 1024
        for job in victim if first == "server" else reversed(victim):
            job.stop()
    bystander.client.kill(signal.SIGTERM)
    assert bystander.finish()["received"] > 0
    wait_until_no_page_is_pinned(lab)
    traffic.run(lab, kind)
