# SPDX-License-Identifier: GPL-2.0
"""The path to a Mac, against the lab's stand-in. Host b is the Mac."""

import json
import signal

import pytest

from link_support import MODULE, data_rings, logging, on_both_kernels, reload_module, set_parameter
from net_support import STOCK_CYCLE, STOCK_MASKED_RING
from port_counters import WORD, port_counters
from tbvlab import console, mac, traffic
from tbvlab.peers import Counters
from verbs_support import wait_until_no_page_is_pinned

pytestmark = [
    pytest.mark.lab(mac="b", controller="intel"),
    pytest.mark.allow_warning(STOCK_CYCLE, STOCK_MASKED_RING),
]

SECOND_PORT = pytest.mark.lab(cables="a-b,a-c", controller="amd")

FRAME = 4096
MAX_MESSAGE = 4095 * FRAME
ENDLESS = 10**9
OUTCOMES = ["data_frames", "crc_errors", "overruns", "malformed", "misfits", "discarded"]


def counters(lab):
    found = Counters(lab.on("a", "busybox", "cat", mac.COUNTERS).stdout).device
    assert found["rx_frames"] == sum(found[f"rx_{outcome}"] for outcome in OUTCOMES), found
    return found


def added_since(lab, before):
    now = counters(lab)
    return {name: now[name] - before[name] for name in now if isinstance(now[name], int)}


def wait_for(lab, name, value):
    lab.wait_until(lambda: counters(lab)[name] == value, f"{name} to be {value}", 30)


def findings(lab):
    report = json.loads(lab.on("a", "tbverbs", "doctor", "--json", check=False).stdout)
    return [finding["id"] for finding in report["findings"]]


def run(lab, *case, timeout=120):
    return lab.on("a", "tbv-mac", "b", *case, timeout=timeout).stdout


def paused(lab, *case):
    job = lab.start("a", "tbv-mac", "b", *case)
    job.wait_for_output("waiting")
    return job


def go_on(job, check=True):
    job.kill(signal.SIGUSR1)
    return job.wait(check=check).stdout


def flowing(lab):
    before = counters(lab)
    job = paused(lab, "stream", 10_000, 4, ENDLESS)
    job.kill(signal.SIGUSR1)
    lab.wait_until(lambda: added_since(lab, before)["verbs_rx_messages"] > 8, "some echoes")
    return job


def works(lab):
    run(lab, "sizes", 1, 20_000, 9_999)


def ping_pong(lab, size, count):
    client = f"ibv_uc_pingpong -d tbvmac0 -g 1 -s {size} -n {count} b".split()
    _, result = lab.pair(["mac-peer", size, count], client, hosts="ba")
    return result.stdout


def mac_ring(lab):
    """The model's view of the first QP's ring, which follows the control ring and IP's."""
    return lab.cable("a-b", "--stats")["controllers"]["a"]["tx_rings"][2]


@pytest.fixture
def peer(lab):
    """The stand-in's program, which complains about any frame that macOS would not take."""
    job = lab.serve("b", "mac-peer")
    yield job
    job.stop()
    assert not job.stderr


@pytest.fixture
def with_credits(lab):
    """For bursts on AMD, where by default nothing holds a send back for the Mac's receive."""
    reload_module(lab, "a", "mac_tx_credits=Y")
    lab.wait_for_links()
    yield
    reload_module(lab, "a")


def flow_control(lab):
    """Whether the first QP's transmit ring has it, and how many receive rings do."""
    receiving = sum(ring["e2e"] for ring in data_rings(lab, "a", "rx"))
    return mac_ring(lab)["e2e"], receiving


@on_both_kernels
def test_stock_ping_pong(lab):
    before = counters(lab)
    output = ping_pong(lab, 4096, 200)
    added = added_since(lab, before)

    assert output.count("QPN 0x000900") == 2
    assert added["tx_frames"] == added["rx_data_frames"] == added["verbs_rx_messages"] == 200
    assert added["verbs_tx_bytes"] == added["verbs_rx_bytes"] == 200 * 4096
    port, total = port_counters(lab, "a", "tbvmac0"), counters(lab)
    assert port["port_xmit_packets"] == total["tx_frames"]
    assert port["port_rcv_data"] == total["verbs_rx_bytes"] // WORD
    assert flow_control(lab) == (True, 2)
    parent = lab.on("a", "realpath", "-e", "/sys/class/infiniband/tbvmac0/device").stdout
    assert parent == f"/sys/devices/{MODULE}\n"
    log = lab.on("a", "dmesg").stdout
    assert "mac_tx_credits=1 for this controller" in log and "Strix Halo" not in log
    assert "has run only against a stand-in" in log
    assert "guessed: " in log


def test_echoes_of_every_frame_length_and_up_to_the_largest_message(lab, peer):
    ranges = [1, FRAME, 1, FRAME + 1, 16 * FRAME, FRAME - 1]
    for frames in (2, 4, 5, 1023, 1024):
        ranges += [frames * FRAME - 1, frames * FRAME + 1, 1]
    run(lab, "sizes", *ranges, MAX_MESSAGE, MAX_MESSAGE, 1, timeout=300)


@pytest.mark.slow
def test_echoes_across_the_whole_range_of_sizes(lab, peer):
    run(lab, "sizes", FRAME + 1, 2 * FRAME, 1, 2 * FRAME, MAX_MESSAGE, 100 * FRAME + 1, timeout=900)


def test_several_qps_at_once(lab, peer):
    pairs = [line.split() for line in run(lab, "every-qp").splitlines()]
    numbers = [hex(hop << 8) for hop in range(9, 15)]
    assert pairs == [[n, n] for n in numbers] + [
        list(pair) for pair in zip(numbers, reversed(numbers), strict=True)
    ]


def test_all_else_is_refused_at_once(lab, peer):
    before = counters(lab)
    run(lab, "refusals")
    added = added_since(lab, before)
    assert (added["tx_frames"], added["wr_errors"]) == (1, 2)


def test_messages_wait_for_a_late_receiver_even_beyond_the_ring(lab, peer):
    job = paused(lab, "late-here", 300 * FRAME, 5)
    wait_for(lab, "parked_qps", 1)
    wait_for(lab, "sending_qps", 0)
    assert "mac-waits-for-receive" in findings(lab)
    go_on(job)


@pytest.mark.parametrize(("size", "frames_in_ring"), [(100, 1), (2 * FRAME, 2), (9 * FRAME, 4)])
def test_sends_wait_for_the_mac_and_never_overlap(lab, peer, size, frames_in_ring):
    job = paused(lab, "late-there", size, 32)
    wait_for(lab, "sending_qps", 1)
    assert mac_ring(lab)["posted"] == frames_in_ring
    go_on(job)


def test_a_new_qp_gets_nothing_of_the_last_one(lab, peer):
    before = counters(lab)
    lab.cable("a-b", "--from", "a", "--hang-on-teardown", 1)
    job = paused(lab, "abandon")
    wait_for(lab, "sending_qps", 1)
    job.kill(signal.SIGUSR1)
    lab.wait_until(lambda: job.stdout.count("waiting") == 2, "the second QP")
    assert not mac_ring(lab)["hung"]
    wait_for(lab, "parked_qps", 1)
    wait_for(lab, "sending_qps", 0)
    go_on(job)
    added = added_since(lab, before)
    assert (added["tx_cancelled"], added["rx_discarded"]) == (2, 8)


def test_the_rings_stay_up_between_qps(lab, peer):
    works(lab)
    starts = mac_ring(lab)["starts"]
    works(lab)
    assert mac_ring(lab)["starts"] == starts


def in_a_long_send(lab):
    """A program whose transmit ring stays full, on a controller with AMD's erratum."""
    job = paused(lab, "stream", MAX_MESSAGE, 1, 1)
    frames = MAX_MESSAGE // FRAME
    lab.wait_until(lambda: data_rings(lab, "b", "rx")[-1]["posted"] == frames, "the Mac's receive")
    lab.cable("a-b", "--from", "a", "--rate", "10M", "--hang-on-teardown", 1)
    before = counters(lab)
    job.kill(signal.SIGUSR1)
    lab.wait_until(lambda: added_since(lab, before)["tx_frames"] > 8, "the send to begin")
    return job


def test_a_qp_that_closes_while_its_frames_leave_restarts_nothing(lab, peer):
    job = in_a_long_send(lab)
    before = mac_ring(lab)
    job.stop()
    wait_for(lab, "sending_qps", 0)
    after = mac_ring(lab)
    assert (after["enabled"], after["hung"], after["starts"]) == (True, False, before["starts"])


@pytest.mark.slow
def test_an_orderly_reboot_leaves_no_frame_on_a_path(lab, peer):
    log = console.Reader("a")
    log.new_text()
    paused(lab, "late-there", 9 * FRAME, 32)
    wait_for(lab, "sending_qps", 1)
    lab.reboot("a", orderly="reboot")
    assert "hop deactivation failed" not in log.new_text()


def test_lost_interrupts_strand_nothing_on_an_idle_link(lab, peer):
    before = counters(lab)
    job = paused(lab, "stream", 6 * FRAME, 2, 20)
    lab.cable("a-b", "--from", "a", "--lose-irq", "1/1")
    lab.on("a", "sleep", 1)
    job.kill(signal.SIGUSR1)
    wait_for(lab, "verbs_rx_messages", before["verbs_rx_messages"] + 40)
    added = added_since(lab, before)
    lab.cable("a-b", "--clear")
    job.wait()
    assert added["rx_rescued"] and added["tx_rescued"]


@pytest.mark.parametrize(
    ("fault", "messages", "status", "counter"),
    [
        ("--drop-frame 2 --min-length 4096", 1, "LOC_LEN_ERR", "rx_misfits"),
        ("--drop-frame 3 --min-length 4096", 2, "LOC_LEN_ERR", "rx_misfits"),
        ("--drop-frame 3 --min-length 4096", 1, "REM_ABORT_ERR", "rx_timeouts"),
        ("--corrupt 1/1", 1, "BAD_RESP_ERR", "rx_crc_errors"),
    ],
    ids=["middle-lost", "end-lost", "end-lost-and-silence", "damaged"],
)
def test_a_broken_message_is_an_error(lab, peer, fault, messages, status, counter):
    set_parameter(lab, "a", "peer_timeout_ms", 2000 * lab.slowdown)
    before = counters(lab)
    job = paused(lab, "stream", 3 * FRAME, messages, 1)
    lab.cable("a-b", "--from", "b", *fault.split())
    assert f"ended with {status}" in go_on(job, check=False)
    lab.cable("a-b", "--clear")
    set_parameter(lab, "a", "peer_timeout_ms", 10_000)

    added = added_since(lab, before)
    assert added[counter] and (added["wr_errors"], added["verbs_rx_messages"]) == (1, 0)
    lab.wait_until(lambda: lab.sh("b", "pidof mac-peer").stdout.count(" ") == 0, "its QP to go")
    works(lab)


def test_a_macs_rings_are_not_taken_for_another_drivers(lab, peer):
    works(lab)
    assert len(data_rings(lab, "a", "rx")) > 1
    (cable,) = json.loads(lab.on("a", "tbverbs", "counters").stdout)["cables"]
    assert cable["rings_taken"] == 1  # thunderbolt-net's


def test_tbverbs_shows_the_mac(lab, peer):
    lab.sh("a", "tbverbs counters >/tmp/before")
    works(lab)
    explained = lab.sh("a", "tbverbs counters >/tmp/after; tbverbs explain /tmp/before /tmp/after")
    assert "3 messages went to it in 9 frames" in explained.stdout

    (status,) = json.loads(lab.on("a", "tbverbs", "status", "--json").stdout)["macs"]
    assert (status["state"], status["netdev"]["name"]) == ("up", "thunderbolt0")
    assert (status["rdma"]["name"], status["rdma"]["gid_index"]) == ("tbvmac0", 1)
    assert status["rx_frames"] == counters(lab)["rx_frames"]
    shown = lab.on("a", "tbverbs", "status").stdout
    assert "Mac on cable" in shown and "carries nothing" not in shown
    assert "mac 0-" in lab.on("a", "tbverbs", "watch", "--count", 1, "--interval", 0.1).stdout
    assert "No problem found" in lab.on("a", "tbverbs", "doctor").stdout


def test_without_the_ip_link_qps_fail_and_doctor_says_why(lab, peer):
    job = flowing(lab)
    lab.on("a", "ip", "link", "set", "thunderbolt0", "down")
    assert "ended with WR_FLUSH_ERR" in job.wait(check=False).stdout
    assert "mac-netdev-down" in findings(lab)

    lab.on("b", "ip", "link", "set", "thunderbolt0", "down")
    lab.sh("a", "ip address flush thunderbolt0; ip link set thunderbolt0 up")
    assert "mac-no-login" in findings(lab)
    lab.on("b", "ip", "link", "set", "thunderbolt0", "up")
    lab.wait_until(lambda: "mac-no-address" in findings(lab), "the login")

    lab.on("a", "rmmod", "thunderbolt_net")
    assert "mac-no-netdev" in findings(lab)
    lab.on("a", "modprobe", "thunderbolt_net")
    peer.stop()
    lab.wait_for_links()
    ping_pong(lab, 64, 10)


def test_unloading_under_traffic(lab, peer):
    job = in_a_long_send(lab)
    lab.on("a", "rmmod", MODULE)
    assert not mac_ring(lab)["hung"]
    assert "FAILED" in job.wait(check=False).stdout
    peer.stop()
    wait_until_no_page_is_pinned(lab)
    lab.on("a", "modprobe", MODULE)
    lab.wait_for_links()
    ping_pong(lab, 64, 10)


def test_without_credits_the_mac_drops_what_it_has_no_receive_for(lab, peer):
    def dropped():
        return lab.cable("a-b", "--stats")["directions"]["a->b"]["no_buffer"]

    reload_module(lab, "a", "mac_tx_credits=0")
    lab.wait_for_links()
    before = dropped()
    job = paused(lab, "late-there", 100, 3)
    wait_for(lab, "verbs_tx_messages", 3)
    assert dropped() == before + 3
    job.stop()
    reload_module(lab, "a")


def test_the_device_comes_back_when_soft_roce_takes_it_along(lab):
    with logging(lab, "a", "tbvmac0: registered again"):
        lab.sh("a", "modprobe rdma_rxe; rmmod rdma_rxe")
    ping_pong(lab, 64, 10)


@pytest.mark.slow
def test_a_host_that_requires_the_cluster_key_refuses_a_mac(lab):
    lab.on("a", "tbverbs", "key", "new")
    wait_for(lab, "state", "key_required")
    lab.wait_until(
        lambda: lab.on("a", "ls", "/sys/class/infiniband").stdout == "tbv0\n", "its device to go"
    )
    assert "mac-refused" in findings(lab)
    lab.on("a", "tbverbs", "key", "remove")
    lab.wait_for_links()
    ping_pong(lab, 64, 10)
    assert "mac-refused" not in findings(lab)


def test_either_key_serves_and_only_apple_is_a_mac(lab):
    def devices():
        return lab.on("a", "ls", "/sys/class/infiniband").stdout.split()

    def become(*parameters):
        lab.on("b", "rmmod", "mac_stand_in")
        lab.wait_until(lambda: devices() == ["tbv0"], "the Mac to go")
        lab.on("b", mac.BECOME, *parameters)

    become("vendor=Linux")
    lab.wait_until(lambda: not lab.sh("a", mac.PORT_ACTIVE, check=False).returncode, "its service")
    assert not lab.on("a", "cat", mac.COUNTERS).stdout

    become("named_key=1")
    offered = "grep -qx rdma /sys/bus/thunderbolt/devices/*/key"
    lab.wait_until(lambda: not lab.sh("b", offered, check=False).returncode, "the same key")
    lab.wait_for_links()
    ping_pong(lab, 64, 10)


@SECOND_PORT
def test_amd_sends_without_credits_and_warns_of_a_second_ring_that_grants_them(lab):
    ping_pong(lab, 3 * FRAME, 50)
    assert flow_control(lab) == (False, 2)
    log = lab.on("a", "dmesg").stdout
    assert "mac_tx_credits=0 for this controller" in log and "thunderbolt_net with e2e=0" in log
    assert "mac-two-e2e-rings" in findings(lab)

    # A Mac reads the new setting when it sees the service come back.
    lab.sh("a", "dmesg --clear; rmmod thunderbolt_net")
    lab.wait_until(
        lambda: not lab.sh("b", "ls /sys/class/net | grep bolt", check=False).stdout, "IP to go"
    )
    lab.on("a", "modprobe", "thunderbolt_net", "e2e=0")
    lab.wait_for_links()
    ping_pong(lab, 3 * FRAME, 50)
    assert flow_control(lab) == (False, 1)
    assert "e2e=0" not in lab.on("a", "dmesg").stdout
    assert "mac-two-e2e-rings" not in findings(lab)


@SECOND_PORT
def test_a_mac_on_one_port_and_a_native_peer_on_another(lab, with_credits, peer):
    assert run(lab, "every-qp").split() == ["0x900"] * 4
    assert flow_control(lab)[0]
    job = flowing(lab)
    traffic.run(lab, "--events --sizes 64,100000", "ac")
    assert job.running


@pytest.mark.slow
@SECOND_PORT
def test_replug_under_traffic(lab, with_credits):
    for _ in range(2):
        serving = lab.serve("b", "mac-peer")
        job = flowing(lab)
        lab.cable("a-b", "--unplug")
        assert "FAILED" in job.wait(30, check=False).stdout
        serving.stop()
        lab.cable("a-b", "--plug")
        lab.wait_for_links()
    ping_pong(lab, 4096, 10)
    wait_until_no_page_is_pinned(lab)


@pytest.mark.slow
@on_both_kernels
@pytest.mark.parametrize(
    "event",
    [lambda lab: lab.reboot("b"), lambda lab: lab.sleep("a", 1)],
    ids=["mac-resets", "host-sleeps"],
)
def test_qps_fail_and_new_ones_work_after(lab, event):
    serving = lab.serve("b", "mac-peer")
    job = flowing(lab)
    event(lab)
    assert "FAILED" in job.wait(30, check=False).stdout
    serving.stop()
    lab.wait_for_links()
    ping_pong(lab, 4096, 10)
