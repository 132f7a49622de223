# SPDX-License-Identifier: GPL-2.0
"""The send queue paces a UD sender, and neither it nor a dead peer holds up anyone else."""

import pytest

from link_support import MODULE, PEER_TIMEOUT_SECONDS, peer, peer_timeout
from ring_support import RING, without_relaying

# Twice what a peer's queue would take if nothing paced the sender.
COUNT = 2000
ENDLESS = 10**8
GROUP = "239.1.2.3"
TO_GROUP = f"{GROUP}/0xffffff"
NO_SUCH_QP = 5
MAD_SEND_QUEUE = 128


def slow_down(lab, megabits=20):
    """Make the cable from a to b slower than the guests."""
    lab.cable("a-b", "--rate", f"{megabits / lab.slowdown}M")


def receiver(lab, host, count, *group):
    """The job, which ends well once it has checked that many messages, and its destination."""
    job = lab.start(host, "tbv-ud", "receive", count, *group)
    job.wait_for_output("ready")
    return job, f"{lab.address(host)}/{job.stdout.split()[0]}"


def nowhere_on(lab, host):
    return f"{lab.address(host)}/{NO_SUCH_QP}"


def flood(lab, host, qps=4):
    """Start an endless stream from a, and return once it is under way."""
    goal = peer(lab, "a", host)["verbs_tx_messages"] + 300
    job = lab.start("a", "tbv-ud", "send", qps, ENDLESS, nowhere_on(lab, host))
    lab.wait_until(lambda: peer(lab, "a", host)["verbs_tx_messages"] > goal, "the stream")
    return job


def dropped(lab, host):
    return peer(lab, "a", host)["ud_tx_dropped"]


def rping(lab, host):
    lab.pair(
        ["rping", "-s", "-C", 1],
        ["rping", "-c", "-C", 1, "-a", host],
        hosts=(host, "a"),
        port=7174,
        rdma_cm=True,
    )


@pytest.mark.parametrize(("host", "qps"), [("b", 1), ("b", 40), ("a", 4)])
def test_every_message_arrives(lab, host, qps):
    slow_down(lab)
    job, destination = receiver(lab, host, COUNT)
    lab.on("a", "tbv-ud", "send", qps, COUNT // qps, destination)
    job.wait(10)


@pytest.mark.parametrize("change", ["drain", "bad-request", "error", "reset", "destroy"])
def test_a_change_of_state_with_sends_outstanding(lab, change):
    slow_down(lab, 6)
    before = peer(lab, "a", "b")
    successes = int(lab.on("a", "tbv-ud", "change", change, nowhere_on(lab, "b")).stdout)
    after = peer(lab, "a", "b")
    sent = after["verbs_tx_messages"] - before["verbs_tx_messages"]
    assert after["ud_tx_dropped"] == before["ud_tx_dropped"]
    assert sent == successes if change in ("drain", "bad-request") else sent >= successes


def test_the_connection_manager_passes_a_stream(lab):
    slow_down(lab)
    before = dropped(lab, "b")
    stream = flood(lab, "b")
    rping(lab, "b")
    assert stream.running
    assert dropped(lab, "b") == before


def test_unloading_flushes_the_sends(lab):
    slow_down(lab)
    stream = flood(lab, "b")
    lab.on("a", "rmmod", MODULE)
    assert stream.wait(10, check=False).stdout.startswith("FAILED")


def test_a_provider_that_puts_the_address_in_each_request(lab):
    job, destination = receiver(lab, "b", 1)
    lab.on("a", "tbv-ud", "old", destination)
    job.wait(10)


@RING
def test_multicast_goes_at_the_pace_of_the_slowest_member(lab):
    slow_down(lab, 10)
    jobs = [receiver(lab, host, COUNT, GROUP)[0] for host in "abc"]
    lab.on("a", "tbv-ud", "send", 1, COUNT, TO_GROUP)
    for job in jobs:
        job.wait(10)


@RING
@pytest.mark.parametrize(
    ("fault", "multicast"),
    [(["--unplug"], False), (["--drop", "1/1"], True)],
    ids=["pulled-unicast", "silent-multicast"],
)
def test_a_dead_peer_holds_up_no_other(lab, fault, multicast):
    """All is over while the link to the dead peer is still waiting for it."""
    job, live = receiver(lab, "d", COUNT, GROUP)
    destinations = [TO_GROUP] if multicast else [nowhere_on(lab, "b"), live]
    lab.on("a", "ping", "-c", 1, "b")
    before = dropped(lab, "b")
    with peer_timeout(lab, 4 * PEER_TIMEOUT_SECONDS), without_relaying(lab, "b"):
        lab.cable("a-b", *fault)
        lab.on("a", "tbv-ud", "send", 1, COUNT, *destinations)
        job.wait(10)
        rping(lab, "d")
        assert peer(lab, "a", "b")["state"] == "up"
        assert dropped(lab, "b") > before
        lab.cable("a-b", "--clear", "--plug")
        lab.wait_for_links()


# Later kernels themselves limit the requests that await an answer.
@pytest.mark.lab(**RING.kwargs, kernel="stable")
def test_requests_to_a_dead_peer_leave_room_for_the_connection_manager(lab):
    def connecting():
        return lab.on("a", "rdma", "resource", "show", "cm_id").stdout.count("state CONNECT")

    lab.on("a", "ping", "-c", 1, "b")
    with peer_timeout(lab, 4 * PEER_TIMEOUT_SECONDS), without_relaying(lab, "b"):
        lab.cable("a-b", "--unplug")
        lab.start("a", "ucmatose", "-s", lab.address("b"), "-c", 2 * MAD_SEND_QUEUE)
        lab.wait_until(lambda: connecting() > MAD_SEND_QUEUE, "the requests to be sent")
        rping(lab, "d")
        assert connecting() > MAD_SEND_QUEUE
        lab.cable("a-b", "--plug")
        lab.wait_for_links()
