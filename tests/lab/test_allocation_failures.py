# SPDX-License-Identifier: GPL-2.0
"""Each allocation of a load, a plug and each verb fails in turn.

starve.py does the rounds in guest a, and checks after each failure that the link or the object
works. The fixture looks for kernel warnings and, after the last test, asks kmemleak.
"""

import errno
import json

import pytest

# Behind an IOMMU, a plug would allocate again for each of its frames.
pytestmark = pytest.mark.lab(kernel="debug", iommu="off")

# The kernel's own use of pages drifts. A rail's frames are about 2,400.
PAGE_DRIFT = 1000
# They come in this many allocations, where memory is whole.
PIECES = 6
# Where a plug does without the memory, and so has nothing to log.
DISPENSABLE = {
    "tb_xdomain_response",  # a HELLO is repeated
    "register_handler_proc",
    "register_irq_proc",
    "ib_dispatch_event",
    "alloc_vmap_area",  # keeps a spare if it can
    "allocate_slab",  # tries a smaller size
}
# The module returns neither of these: they come from libibverbs and from the look-up of a route.
STOCK_REFUSALS = {("ibv_open_device", "ENOSYS"), ("ibv_modify_qp", "ENOBUFS")}
ALLOCATING_VERBS = """
    open_device create_comp_channel alloc_pd reg_mr alloc_mw create_cq resize_cq create_srq
    modify_srq create_ah create_qp modify_qp attach_mcast
"""


def start(lab, task):
    return lab.start("a", "python3", "-B", "/src/tests/lab/starve.py", task)


def reports(job):
    output = job.wait(timeout=150).stdout
    print(output)
    return [json.loads(line) for line in output.splitlines()]


def having(rounds, key):
    return [one for one in rounds if one.get(key)]


def assert_nothing_leaked(rounds):
    leaked = rounds[-1]["leaked"]
    assert leaked.pop("pages", 0) < PAGE_DRIFT
    assert not any(leaked.values()), leaked


def total(lab, name):
    counters = lab.counters("a")
    sections = [counters.device, *counters.peers.values()]
    return sum(section.get(name, 0) for section in sections)


def test_a_verb_reports_the_shortage_and_then_works(lab):
    before = total(lab, "ud_no_memory")
    rounds = reports(start(lab, "verbs"))
    refusals = {(one["refused"], one["value"]) for one in having(rounds, "refused")}
    usual = {(f"ibv_{verb}", "ENOMEM") for verb in ALLOCATING_VERBS.split()}
    assert refusals - STOCK_REFUSALS == usual
    injected = {one["injected"]: int(one["value"]) for one in having(rounds, "injected")}
    assert injected.pop("connected_post") == 0
    assert all(injected.values()), injected
    assert total(lab, "ud_no_memory") - before == injected["ud_post"]
    assert_nothing_leaked(rounds)


def test_a_datagram_that_finds_no_memory_is_counted_and_the_next_arrives(lab):
    before = total(lab, "ud_rx_dropped"), total(lab, "ip_rx_dropped")
    reports(start(lab, "ip_receives"))
    # The UD messages stay within the host. A stray packet from b would use up one of the failures.
    lab.cable("a-b", "--unplug")
    reports(start(lab, "ud_receives"))
    assert total(lab, "ud_rx_dropped") - before[0] == 4
    assert total(lab, "ip_rx_dropped") - before[1] == 2


def test_a_cable_whose_probe_finds_no_memory_comes_up(lab):
    lab.cable("a-b", "--unplug")
    lab.wait_until(lambda: not lab.counters("a").rails_up("b"), "the rails to stop")
    job = start(lab, "probe")
    job.wait_for_output("ready")
    lab.cable("a-b", "--plug")
    log = reports(job)[-1]["log"]
    # A HELLO may come before the probe. It is then dropped, and its sender repeats it.
    assert "failed with error -12" in log or "find_origin" in log
    lab.wait_for_links()


def test_a_plug_logs_the_shortage_and_the_link_comes_up(lab):
    rounds = reports(start(lab, "plug"))
    failures = having(rounds, "injected")
    for failure in failures:
        callers, said = set(failure["callers"]), " ".join(failure["said"])
        if said or (callers and not callers & DISPENSABLE):
            assert f"(-{errno.ENOMEM})" in said, failure
    logged = {caller for failure in having(failures, "said") for caller in failure["callers"]}
    assert logged >= {"tbv_table_choose", "tbv_buffers_alloc"}
    assert logged >= {"tb_ring_alloc", "tb_tunnel_alloc_dma"}
    assert_nothing_leaked(rounds)


def test_a_link_comes_up_in_fragmented_memory(lab):
    rounds = reports(start(lab, "fragmented"))
    assert rounds[0]["refused"] > PIECES
    assert_nothing_leaked(rounds)


def test_a_load_fails_cleanly_or_works(lab):
    rounds = reports(start(lab, "load"))
    refusals = having(rounds, "error")
    assert {one["error"] for one in refusals} == {"ENOMEM"}
    assert all(one["injected"] for one in refusals)
    [frames] = having(rounds, "pages")
    assert frames["pages"] >= PIECES
    assert len(having(rounds[rounds.index(frames) :], "error")) >= 3
    reached = {caller for one in refusals for caller in one["callers"]}
    assert reached >= {f"tbv_{part}_init" for part in ("net", "peers", "verbs", "apple", "tb")}
    assert_nothing_leaked(rounds)
