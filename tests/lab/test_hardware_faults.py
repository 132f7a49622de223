# SPDX-License-Identifier: GPL-2.0
"""Faults of real controllers, as the model stages them."""

import pytest

from doctor_support import cables
from link_support import (
    MODULE,
    SHORT_TIMEOUT_SECONDS,
    SLOW_CABLE,
    data_rings,
    logging,
    peer,
    peer_timeout,
    reload_module,
    set_parameter,
    surviving,
    under_traffic,
    wait_for_rails,
)
from tbvlab import traffic
from verbs_support import counting


def control_count(lab, name):
    ends = lab.cable("a-b", "--stats")["controllers"].values()
    return sum(end["control"][name] for end in ends)


def test_lost_and_repeated_control_packets(lab):
    dropped, repeated = control_count(lab, "dropped"), control_count(lab, "repeated")
    with surviving(lab) as stream:
        lab.cable("a-b", "--seed", 1, "--drop-control", "1/2", "--repeat-control", "1/2")
        for rails in (1, 2, 1, 0):
            set_parameter(lab, "a", "rails", rails)
            wait_for_rails(lab, rails or 2)
        stream.flows()
        lab.cable("a-b", "--drop-control", "1/10")
        lab.cable("a-b", "--unplug")
        wait_for_rails(lab, 0)
        lab.cable("a-b", "--plug")
    assert control_count(lab, "dropped") > dropped
    assert control_count(lab, "repeated") > repeated


def test_a_link_whose_end_goes_unheard_binds_again(lab):
    with peer_timeout(lab, SHORT_TIMEOUT_SECONDS), under_traffic(lab) as stream:
        lab.cable("a-b", "--from", "a", "--drop-control", "1/1")
        reload_module(lab, "a")
        assert stream.failure("client", SHORT_TIMEOUT_SECONDS)["status"] == "RETRY_EXC_ERR"
        lab.cable("a-b", "--drop-control", 0, "--repeat-control", "1/1")


@pytest.mark.slow
def test_a_host_whose_service_was_never_announced_is_found(lab):
    """The kernel gives up announcing a service after eleven tries."""

    def services_seen():
        return lab.sh("a", "cat /sys/bus/thunderbolt/devices/*/key", check=False).stdout

    def gave_up():
        return lab.on("b", "dmesg").stdout.count("failed to send properties changed") >= 11

    lab.on("b", "rmmod", MODULE)
    lab.wait_until(lambda: not services_seen(), "b's service to go")
    reload_module(lab, "a")
    lab.wait_until(lambda: "0-1." in lab.on("b", "ls", "/sys/bus/thunderbolt/devices").stdout, "a")
    lab.cable("a-b", "--from", "b", "--drop-control", "1/1")
    lab.sh("b", f"dmesg --clear; modprobe {MODULE}")
    lab.wait_until(gave_up, "b's kernel to give up")
    lab.cable("a-b", "--clear")
    wait_for_rails(lab, 2)
    assert not services_seen()
    assert cables(lab, "a")[0]["advertised"] == 1
    traffic.run(lab, "--events")
    lab.cable("a-b", "--unplug")
    wait_for_rails(lab, 0)


@pytest.mark.allow_warning("path activation failed")
def test_a_refused_path_is_set_up_again(lab):
    refused = control_count(lab, "paths_refused")
    with surviving(lab), logging(lab, "b", "cannot start a rail", "will retry"):
        lab.cable("a-b", "--unplug")
        wait_for_rails(lab, 0)
        lab.cable("a-b", "--from", "b", "--refuse-path", "--plug")
        wait_for_rails(lab, 2)
    assert control_count(lab, "paths_refused") == refused + 1


@pytest.mark.parametrize(("ends", "ring"), [("ba", 1), ("ab", 2)], ids=["sender", "receiver"])
def test_the_other_rail_takes_over_from_a_stopped_ring(lab, ends, ring):
    host, partner = ends
    with surviving(lab):
        lab.cable("a-b", "--from", host, "--stall-tx", ring)
        lab.wait_until(lambda: lab.counters(host).rails_up(partner) == 1, "the rail to stop", 20)
    assert lab.counters(host).rails_up(partner) == 1
    lab.cable("a-b", "--clear")
    wait_for_rails(lab, 2)


def test_a_link_with_every_ring_stopped_ends_its_connections(lab):
    with peer_timeout(lab, SHORT_TIMEOUT_SECONDS), under_traffic(lab) as stream:
        with logging(lab, "b", "a answers no frame"):
            for ring in (1, 2):
                lab.cable("a-b", "--from", "b", "--stall-tx", ring)
            stream.ends_with_the_link(SHORT_TIMEOUT_SECONDS)
        # The control channel works, and must not make the link look usable.
        assert peer(lab, "b", "a")["state"] != "up"
        assert "PORT_DOWN" in lab.on("b", "ibv_devinfo").stdout
        lab.cable("a-b", "--clear")


def test_no_ring_restarts_while_the_cable_is_in(lab):
    """Such a ring would hang: neither the peer's reload nor a bad cable may restart one."""

    def starts():
        return [ring["starts"] for ring in data_rings(lab, "b", "tx")]

    before = starts()
    lab.cable("a-b", "--from", "b", "--hang-on-restart", 1)
    with under_traffic(lab) as stream:
        reload_module(lab, "a")
        stream.failure("client", 2)
    with peer_timeout(lab, SHORT_TIMEOUT_SECONDS), under_traffic(lab) as stream:
        lab.cable("a-b", "--drop", "1/1")
        stream.ends_with_the_link(SHORT_TIMEOUT_SECONDS)
        lab.cable("a-b", "--drop", 0)
        wait_for_rails(lab, 2)
    assert starts() == before


def test_a_ring_that_hangs_at_its_restart_is_left_out(lab):
    with surviving(lab) as stream:
        lab.cable("a-b", "--from", "b", "--hang-on-restart", 1)
        set_parameter(lab, "a", "rails", 1)
        lab.wait_until(lambda: len(data_rings(lab, "b", "tx")) == 1, "b's second ring to stop")
        set_parameter(lab, "a", "rails", 0)
        lab.wait_until(lambda: len(data_rings(lab, "b", "tx")) == 2, "b's second ring to start")
        stream.flows()
    assert [ring["hung"] for ring in data_rings(lab, "b", "tx")] == [False, True]
    wait_for_rails(lab, 1)
    lab.cable("a-b", "--clear")
    wait_for_rails(lab, 2)


def test_no_path_goes_while_its_ring_holds_frames(lab):
    """That hangs an AMD ring. At the lower rate, the ring cannot drain in time."""
    with surviving(lab) as stream:
        lab.cable("a-b", "--hang-on-teardown", 1)
        for host, rate in (("a", "10M"), ("b", "500K")):
            lab.cable("a-b", "--rate", rate)
            lab.wait_until(lambda: data_rings(lab, "b", "tx")[1]["posted"] > 8, "a backlog")
            set_parameter(lab, host, "rails", 1)
            lab.wait_until(lambda: len(data_rings(lab, "b", "tx")) == 1, "b's second ring to stop")
            lab.cable("a-b", *SLOW_CABLE)
            set_parameter(lab, host, "rails", 0)
            wait_for_rails(lab, 2)
            stream.flows()
        assert not any(ring["hung"] for ring in data_rings(lab, "b", "tx"))


def test_rings_that_a_teardown_resets_are_started_again(lab):
    """Some kernels reset every ring when one path goes, so the rail that stays falls silent."""
    binds = peer(lab, "a", "b")["binds"]
    with surviving(lab) as stream:
        lab.cable("a-b", "--from", "b", "--reset-on-teardown", 1)
        with logging(lab, "b", "setting the paths up again"):
            set_parameter(lab, "b", "rails", 1)
        stream.flows()
        set_parameter(lab, "b", "rails", 0)
        wait_for_rails(lab, 2)
    assert peer(lab, "a", "b")["binds"] == binds


def test_a_path_that_never_drains_and_lost_control_interrupts_cost_only_time(lab):
    with surviving(lab):
        lab.cable("a-b", "--seed", 1, "--drain-ms", "never", "--lose-control-irq", "1/20")
        for rails in (1, 0):
            set_parameter(lab, "a", "rails", rails)
            wait_for_rails(lab, rails or 2)
    ends = lab.cable("a-b", "--stats")["controllers"].values()
    assert sum(end["interrupts"]["control_lost"] for end in ends) > 0


@pytest.mark.parametrize("kind", ["", "--uc"], ids=["rc", "uc"])
def test_a_frame_that_arrives_short_is_repaired(lab, kind):
    """A slow cable packs many messages into a frame, and the first of them ends at byte 128."""
    small = f"{kind} --events --stream --sizes 64 --depth 500 --count 2000"
    with counting(lab, "--rate", "500K", "--truncate", "1/4", "--truncate-to", 128) as at_an_edge:
        traffic.run(lab, small)
    with counting(lab, "--truncate", "1/10") as anywhere:
        traffic.run(lab, f"{kind} --events --stream --sizes 0,64,5000,70000 --count 40")
    for added in (at_an_edge, anywhere):
        assert added.total("rx_overruns") == added.total("cable_truncated") > 0
        assert added.total("rx_bad_records") == added.total("rx_malformed") == 0
        assert not added.broken_laws()
