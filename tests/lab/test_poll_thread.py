# SPDX-License-Identifier: GPL-2.0
"""The polling thread does a peer's work, but only on a CPU that nothing else wants."""

import re
import time
from typing import NamedTuple

import pytest

from link_support import Stream, peer, reload_module, set_parameter, surviving
from tbvlab import traffic
from tbvlab.traffic import FIELD_FAULTS
from verbs_support import counting, parameter, run_cases

# The shape of other tests' boots, which these then share.
pytestmark = pytest.mark.lab(iommu="translate", cpus=2)

THREAD = "$(grep -lx tbv-poll/1 /proc/[0-9]*/comm 2>/dev/null | cut -d/ -f3)"
SMALL_MESSAGES = "--events --sizes 20000 --count 100"
# PREEMPT_RT has no choice, and newer kernels fewer.
PREEMPT = "echo {} >/sys/kernel/debug/sched/preempt || true"
SPIN = "while :; do :; done"
# membarrier(MEMBARRIER_CMD_GLOBAL) waits for a grace period.
GRACE_PERIODS = (
    "import ctypes; assert not any(ctypes.CDLL(None).syscall(324, 1, 0) for _ in range(50))"
)
CYCLE_A_CPU = "for state in 0 1 0 1 0 1; do echo $state >/sys/devices/system/cpu/cpu1/online; done"


class Usage(NamedTuple):
    seconds: float
    turns: int


def usage(lab, host="a"):
    stat, _, status = lab.sh(host, f"cd /proc/{THREAD}; cat stat status").stdout.partition("\n")
    user_ticks, system_ticks = map(int, stat.split()[13:15])
    switches = map(int, re.findall(r"ctxt_switches:\s+(\d+)", status))
    return Usage((user_ticks + system_ticks) / 100, sum(switches))


def turns_for_traffic(lab):
    before = usage(lab)
    traffic.run(lab, SMALL_MESSAGES)
    return usage(lab).turns - before.turns


@pytest.fixture
def forced(lab):
    """On in a alone. Two host cores cannot carry a spinning thread in each guest for long."""
    set_parameter(lab, "a", "poll_thread", 1)
    yield
    set_parameter(lab, "a", "poll_thread", -1)


def test_a_small_host_does_not_use_it(lab):
    assert turns_for_traffic(lab) == 0


@pytest.mark.slow
@pytest.mark.lab(cpus=4, kernel="stable")
def test_a_host_with_four_cpus_uses_it_unless_told_not_to(lab):
    assert turns_for_traffic(lab) > 0
    with parameter(lab, "poll_thread", 0):
        time.sleep(1)
        assert turns_for_traffic(lab) == 0


@pytest.mark.parametrize("name", ["busy_poll", "rx_supp_poll"])
def test_the_older_parameters_turn_it_off(lab, forced, name):
    with parameter(lab, name, 0):
        assert turns_for_traffic(lab) == 0
    assert turns_for_traffic(lab) > 0


@pytest.mark.parametrize("kind", ["", "--uc"], ids=["rc", "uc"])
@pytest.mark.parametrize(
    (),
    [
        pytest.param(id="default"),
        pytest.param(id="rt", marks=pytest.mark.lab(kernel="rt", iommu="off")),
    ],
)
def test_every_byte_arrives_on_a_lossy_cable(lab, kind):
    before = [usage(lab, host) for host in "ab"]
    with parameter(lab, "poll_thread", 1), counting(lab, *FIELD_FAULTS) as added:
        for hosts in ("ab", "ba"):
            options = f"{kind} --events --stream --sizes 0,64,4097,20000,1M --count 40"
            assert traffic.run(lab, options, hosts)["sent"] == 40
    assert added.total("retransmits") > 0
    assert all(usage(lab, host) > early for host, early in zip("ab", before, strict=True))


def test_it_serves_reads_datagrams_and_ip(lab, forced):
    run_cases(lab, "one_sided.read*")
    lab.pair(["ibv_ud_pingpong", "-g", 1, "-n", 50, "-e"])
    lab.pair(["iperf3", "-s", "-1"], ["iperf3", "-n", "8M", "-c", "a"], port=5201)


def test_keepalives_do_not_wake_it(lab, forced):
    assert turns_for_traffic(lab) > 0

    def slept_through_keepalives():
        """The network stack sends a packet of its own now and then, which is data."""
        before, early = peer(lab, "a", "b"), usage(lab)
        time.sleep(2.5)
        late, after = usage(lab), peer(lab, "a", "b")
        if any(after[name] != before[name] for name in ("rx_data_frames", "tx_data_frames")):
            return False
        assert after["rx_probes"] > before["rx_probes"]
        assert late == early
        return True

    time.sleep(1)
    lab.wait_until(slept_through_keepalives, "a time with no data")


def test_it_leaves_busy_cpus_to_their_work(lab, forced):
    stream = Stream(lab, "--sizes 20000 --pace 500")
    for cpu in range(2):
        lab.start("a", "taskset", "-c", cpu, "sh", "-c", SPIN)
    stream.flows()
    before, start = usage(lab), time.monotonic()
    time.sleep(3)
    stream.flows()
    assert usage(lab).seconds - before.seconds < (time.monotonic() - start) / 20
    stream.finish()


def test_frames_are_served_when_an_urgent_task_takes_its_cpu(lab, forced):
    """With full preemption the thread may be stopped while it has the rings."""
    lab.sh("a", f"taskset -p 2 {THREAD}; {PREEMPT.format('full')}")
    stream = Stream(lab, "--sizes 20000 --pace 500")
    for _ in range(4):
        stream.flows()
        urgent = lab.start("a", "taskset", 2, "chrt", "--fifo", 10, "sh", "-c", SPIN)
        stream.flows()
        urgent.stop()
    stream.finish()
    lab.sh("a", f"taskset -p 3 {THREAD}; {PREEMPT.format('voluntary')}")


def test_grace_periods_end_and_a_cpu_can_leave_while_it_polls(lab, forced):
    stream = Stream(lab, "--sizes 20000 --pace 500")
    before = usage(lab)
    lab.on("a", "python3", "-c", GRACE_PERIODS)
    assert usage(lab) > before
    lab.sh("a", CYCLE_A_CPU)
    stream.flows()
    stream.finish()


def test_a_host_sleeps_and_a_cable_is_pulled_while_it_polls(lab, forced):
    with surviving(lab) as stream:
        lab.sleep("a", 1)
        stream.flows()
        lab.cable("a-b", "--unplug")
        lab.cable("a-b", "--plug")


def test_it_ends_with_the_module(lab, forced):
    lab.start("b", "ping", "-f", "a")
    before = usage(lab)
    lab.wait_until(lambda: usage(lab).turns > before.turns + 10, "the thread to poll")
    first = lab.sh("a", f"echo {THREAD}").stdout
    reload_module(lab, "a", "poll_thread=1")
    lab.wait_for_links()
    second = lab.sh("a", f"echo {THREAD}").stdout
    assert len(second.split()) == 1 and second != first
    assert turns_for_traffic(lab) > 0
