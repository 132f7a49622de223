# SPDX-License-Identifier: GPL-2.0
"""What real machines have: more CPUs, an IOMMU, PREEMPT_RT, two ports, and a released neighbour."""

import re

import pytest

from link_support import BACKPORTS, Stream, data_rings, peer, surviving, wait_for_rails
from net_support import STOCK_CYCLE, STOCK_MASKED_RING
from tbvlab import traffic
from tbvlab.traffic import FIELD_FAULTS
from verbs_support import counting, run_cases

SIZES = "0,64,257,4032,4097,70000,1M"
# On one kernel only, since each takes its own build of the release.
RELEASED = pytest.mark.lab(released=["b"], kernel="stable")
REALTIME = pytest.mark.lab(kernel="rt", cpus=2)
TRANSLATED = pytest.mark.lab(iommu="translate", cpus=2)
TWO_PORTS = pytest.mark.lab(controller="intel-2port", cables="a-b,a-b", iommu="passthrough")
QUICK_SUSPEND = """
for delay in /sys/bus/thunderbolt/devices/*/power/autosuspend_delay_ms \
    /sys/bus/pci/drivers/thunderbolt/0*/power/autosuspend_delay_ms; do
    echo {} >$delay 2>/dev/null || true
done
"""
CYCLE_A_CPU = """
echo full >/sys/kernel/debug/sched/preempt
for turn in $(seq 12); do
    echo 0 >/sys/devices/system/cpu/cpu1/online
    echo 1 >/sys/devices/system/cpu/cpu1/online
done
"""
# Prints what CPU 1 did from the end of its first step offline, which makes it inactive.
TRACE_A_CPU_LEAVING = """
for interrupt in /proc/irq/*/thunderbolt*; do echo 2 >${interrupt%/*}/smp_affinity; done
cd /sys/kernel/tracing
echo cpuhp_exit softirq_raise irq_handler_entry hrtimer_expire_entry >set_event
: >trace
echo 0 >/sys/devices/system/cpu/cpu1/online
: >set_event
sed -n '/cpuhp_exit/,$p' per_cpu/cpu1/trace
echo 1 >/sys/devices/system/cpu/cpu1/online
"""


def controller(lab, host):
    return lab.cable("a-b", "--stats")["controllers"][host]


@pytest.mark.parametrize("kind", ["", "--uc"], ids=["rc", "uc"])
@pytest.mark.parametrize(
    (),
    [
        pytest.param(id="two-cpus-translate", marks=TRANSLATED),
        pytest.param(id="bounce", marks=pytest.mark.lab(iommu="bounce")),
        pytest.param(id="two-ports-passthrough", marks=TWO_PORTS),
        pytest.param(id="rt", marks=REALTIME),
        pytest.param(id="released", marks=RELEASED),
    ],
)
def test_every_byte_arrives_both_ways_on_a_lossy_cable(lab, kind):
    def resent():
        return [peer(lab, *ends)["retransmits"] for ends in ("ab", "ba")]

    before = resent()
    for cable in lab.shape.all_cables:
        lab.cable(cable.name, "--seed", 1, *FIELD_FAULTS)
    for hosts in ("ab", "ba"):
        options = f"{kind} --events --stream --sizes {SIZES} --count 70"
        assert traffic.run(lab, options, hosts)["sent"] == 70
    assert all(late > early for early, late in zip(before, resent(), strict=True))


@TRANSLATED
def test_a_replug_leaves_no_dma_mapping_behind(lab):
    wait_for_rails(lab, 2)
    plugged = controller(lab, "a")["dma_mappings"]
    with surviving(lab):
        lab.cable("a-b", "--unplug")
        lab.wait_until(lambda: controller(lab, "a")["dma_mappings"] < plugged / 10, "the unmaps")
        lab.cable("a-b", "--plug")
        wait_for_rails(lab, 2)
    assert abs(controller(lab, "a")["dma_mappings"] - plugged) < plugged / 100


@pytest.mark.slow
def test_a_plug_wakes_the_controller_and_the_link_returns(lab):
    lab.sh("a", QUICK_SUSPEND.format(100))
    with surviving(lab):
        lab.cable("a-b", "--unplug")
        lab.wait_until(lambda: controller(lab, "a")["power"] == "D3hot", "a's controller to sleep")
        lab.cable("a-b", "--plug")
        wait_for_rails(lab, 2)
    lab.sh("a", QUICK_SUSPEND.format(15000))


@TWO_PORTS
@pytest.mark.allow_warning(STOCK_CYCLE, STOCK_MASKED_RING)
def test_thunderbolt_net_gets_a_ring_for_each_of_a_controllers_cables(lab):
    lab.wait_until(lambda: lab.counters("a").rails_up("b") >= 6, "both cables' rails")
    lab.on_all("modprobe", "thunderbolt_net")
    lab.sh("a", "until [ -e /sys/class/net/thunderbolt1 ]; do sleep 0.1; done")
    for netdev in ("thunderbolt0", "thunderbolt1"):
        lab.on("a", "ip", "link", "set", netdev, "up")
    lab.wait_until(lambda: len(data_rings(lab, "a", "rx")) <= 5, "two ring pairs to stay free")
    traffic.run(lab, "--events")


@REALTIME
def test_a_sender_that_preempts_another_on_its_cpu_spoils_nothing(lab):
    """The urgent one wakes by timer, often while the other is copying into frames."""
    bulk = ["--events", "--stream", "--sizes", "60000", "--seconds", 6, "--port", 18531]
    urgent = ["--events", "--stream", "--sizes", "3000", "--seconds", 6, "--pace", 700]
    runs = [
        traffic.Traffic(
            lab.start("a", "tbv-traffic", *options),
            lab.start("b", "taskset", 1, *priority, "tbv-traffic", *options, "a"),
        )
        for priority, options in (([], bulk), (["chrt", "--fifo", 60], urgent))
    ]
    assert all(run.finish()["sent"] > 20 for run in runs)


@REALTIME
def test_a_send_under_a_lock_does_not_run_the_receive_side(lab):
    """A UD message to its own QP would then wait for the lock that its sender holds."""
    run_cases(lab, "datagram.*", requester="a")


@BACKPORTS
@pytest.mark.lab(cpus=2)
def test_a_cpu_goes_offline_under_traffic(lab):
    """The fixture fails the test if the kernel finds work pending on that CPU."""
    stream = Stream(lab, "--sizes 1M")
    lab.on_all("sh", "-ec", CYCLE_A_CPU)
    stream.flows()
    stream.finish()


@TRANSLATED
def test_a_cpu_on_its_way_offline_raises_no_softirq(lab):
    """It may go idle with the softirq pending. That is rare, so this looks for the cause."""
    stream = Stream(lab, "--sizes 20000 --pace 500")
    trace = []

    def has_had_work():
        trace.extend(lab.on("a", "sh", "-ec", TRACE_A_CPU_LEAVING).stdout.splitlines())
        ours = re.compile(r"name=thunderbolt|function=expired \[thunderbolt_ibverbs")
        return sum(bool(ours.search(line)) for line in trace) >= 3

    lab.wait_until(has_had_work, "interrupts or timers on a CPU that is leaving", 300)
    assert [line for line in trace if "NET_RX" in line] == []
    stream.finish()


@RELEASED
def test_a_released_peer_gets_no_lengths_and_its_cut_records_are_repaired(lab):
    with counting(lab, "--from", "b", "--truncate", "1/5", "--truncate-to", 1000) as added:
        traffic.run(lab, "--events --sizes 5000 --count 40")
    assert added["a"]["rx_overruns"] == added["b"]["cable_truncated"] > 0
    assert added.total("rx_malformed") == added.total("rx_bad_records") == 0


@RELEASED
def test_a_released_peer_serves_every_transport_and_follows_our_port(lab):
    for responder, requester in ("ab", "ba"):
        run_cases(lab, "one_sided.read*", responder=responder, requester=requester)
    lab.pair(["ibv_ud_pingpong", "-g", 1, "-n", 20, "-e"])
    lab.pair(["rping", "-s", "-C", 3], ["rping", "-c", "-C", 3, "-a", "a"], port=7174, rdma_cm=True)
    with surviving(lab):
        lab.on("a", "ip", "link", "set", "tbv0", "down")
        wait_for_rails(lab, 0)
        lab.on("a", "ip", "link", "set", "tbv0", "up")
        wait_for_rails(lab, 2)
