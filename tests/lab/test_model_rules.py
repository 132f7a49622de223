# SPDX-License-Identifier: GPL-2.0
"""The model's rules, frame by frame. A scripted driver stands in for the guests."""

import struct
import time
import uuid
from pathlib import Path

import pytest

import model_driver as hw
from tbvlab import wait_until

PROTOCOL = uuid.UUID("5c1f7a36-92d4-4b0e-a761-3ec80d59b214")
CREDITS_BY_RING_1 = hw.E2E | 1 << 12
PLUG, UNPLUG = (hw.PLUG_EVENT, hw.LANE), (hw.PLUG_EVENT, 1 << 31 | hw.LANE)


@pytest.fixture
def model():
    with hw.with_a_rail() as model:
        yield model


def survivors(model):
    model.b.rx[1].restart()
    return [frame.data[0] for frame in model.carry(*(bytes([n]) for n in range(50)))]


def test_frames_arrive_whole_and_in_order(model):
    payloads = [bytes([length % 251]) * length for length in (1, 252, 253, 4095, 4096)]
    assert [frame.data for frame in model.carry(*payloads)] == payloads
    assert len(model.a.tx[1].reap()) == 5
    assert model.cable()["directions"]["a->b"]["delivered_bytes"] == sum(map(len, payloads))


def test_a_frame_that_cannot_arrive_is_counted_by_its_reason(model):
    model.a.tx[1].post(b"no buffer")
    assert model.fates() == {"no_buffer": 1}
    model.a.tx[2].start()
    model.a.tx[2].post(b"no path")
    model.a.tx[2].post(b"nor for this")
    model.settle()
    model.a.tx[2].stop()
    model.cable("--unplug")
    assert not model.carry(b"no cable")
    assert model.fates() == {"no_buffer": 1, "no_path": 2, "lost_at_unplug": 1}


def test_a_frame_waits_until_both_routers_have_its_path(model):
    model.a.tx[2].start()
    model.b.rx[2].start()
    for payload in (b"first", b"second"):
        model.b.rx[2].post()
        model.a.tx[2].post(payload)
    assert not model.a.tx[2].reap()
    model.a.set_path(hw.HOST_INTERFACE, 2, hw.LANE, 9)
    assert not model.a.tx[2].reap()
    assert (model.sent()["sent"], model.sent()["stalls"]) == (0, 1)
    assert model.controller("a")["tx_rings"][2]["stalled"]
    assert model.carry(b"another ring goes on")
    model.b.set_path(hw.LANE, 9, hw.HOST_INTERFACE, 2)
    assert [frame.data for frame in model.b.rx[2].reap()] == [b"first", b"second"]
    assert not model.controller("a")["tx_rings"][2]["stalled"]


def test_an_unplug_frees_a_ring_that_waits_for_a_path(model):
    model.b.disable_path(hw.LANE, hw.CABLE_HOP)
    assert not model.carry(b"waits")
    model.cable("--unplug")
    assert len(model.a.tx[1].reap()) == 1
    assert model.fates() == {"lost_at_unplug": 1}


def test_a_disabled_path_is_pending_while_frames_wait(model):
    model.b.disable_path(hw.LANE, hw.CABLE_HOP)
    assert not model.b.is_pending(hw.LANE, hw.CABLE_HOP)
    model.carry(b"waits")
    model.a.disable_path(hw.HOST_INTERFACE, 1)
    assert model.a.is_pending(hw.HOST_INTERFACE, 1)
    model.a.tx[1].stop()
    assert not model.a.is_pending(hw.HOST_INTERFACE, 1)


def test_an_empty_path_can_be_slow_to_drain(model):
    model.cable("--drain-ms never")
    assert not model.a.is_pending(hw.LANE, hw.CABLE_HOP)
    start = time.monotonic()
    model.a.disable_path(hw.LANE, hw.CABLE_HOP)
    assert model.a.is_pending(hw.LANE, hw.CABLE_HOP)
    model.cable("--drain-ms 200")
    wait_until(lambda: not model.a.is_pending(hw.LANE, hw.CABLE_HOP), "the path to drain", 10)
    assert time.monotonic() - start >= 0.2


@pytest.mark.parametrize(
    ("length", "sof", "eof", "masks", "arrives"),
    [
        (300, 1, 3, 0x0002_0004, False),
        (300, 3, 2, 0x0002_0004, False),
        (300, 2, 2, 0x0004_0004, False),
        (252, 0, 2, 0x0002_0004, True),
        (300, 1, 3, 0x0002_000C, True),
    ],
)
def test_marks_must_fit_the_masks(model, length, sof, eof, masks, arrives):
    model.b.rx[1].restart(masks=masks)
    assert len(model.carry(bytes(length), sof=sof, eof=eof)) == arrives
    assert model.fates() == ({"delivered": 1} if arrives else {"no_buffer": 1, "bad_mark": 1})


def test_a_buffer_must_lie_in_guest_memory(model):
    assert not model.carry(bytes(2), address=hw.MEMORY - 1)
    model.b.rx[1].restart()
    model.b.rx[1].post(address=hw.MEMORY - hw.FRAME_MAX + 1)
    model.a.tx[1].post(b"x")
    assert model.fates() == {"no_buffer": 2, "bad_dma": 2}


def test_flow_control_waits_for_a_buffer(model):
    model.a.tx[1].restart(hw.E2E)
    model.b.rx[1].restart(CREDITS_BY_RING_1)
    model.a.tx[1].post(b"waits")
    assert not model.a.tx[1].reap()
    model.b.rx[1].post()
    assert [frame.data for frame in model.b.rx[1].reap()] == [b"waits"]


@pytest.mark.parametrize("options", [0, hw.E2E | 2 << 12], ids=["off", "no path for credits"])
def test_flow_control_stalls_against_a_receiver_that_grants_nothing(model, options):
    model.a.tx[1].restart(hw.E2E)
    model.b.rx[1].restart(options)
    assert not model.carry(b"stuck")
    assert model.fates() == {}


def test_a_sender_without_flow_control_ignores_credits(model):
    model.b.rx[1].restart(CREDITS_BY_RING_1)
    model.a.tx[1].post(b"lost")
    assert model.fates() == {"no_buffer": 1}


def test_a_seed_picks_the_same_frames_whatever_else_is_on(model):
    model.cable("--drop 1/4 --seed 7")
    first = survivors(model)
    assert 25 < len(first) < 50
    assert model.fates() == {"delivered": len(first), "dropped": 50 - len(first)}
    model.cable("--seed 7 --lose-irq 1/2")
    assert survivors(model) == first
    model.cable("--seed 8")
    assert survivors(model) != first
    model.cable("--clear --from b --drop 1/1")
    model.cable("--from a --drop 0")
    assert len(survivors(model)) == 50


def test_drop_frame_counts_only_frames_of_the_given_lengths(model):
    model.cable("--drop-frame 2 --min-length 10 --max-length 20")
    frames = model.carry(*map(bytes, (9, 10, 21, 20, 15)))
    assert [len(frame.data) for frame in frames] == [9, 10, 21, 15]


def test_a_corrupt_frame_is_damaged_and_flagged(model):
    model.cable("--corrupt 1/2")
    frames = model.carry(*[bytes(100)] * 40)
    damaged = [any(frame.data) for frame in frames]
    assert damaged == [bool(frame.word & hw.CRC_ERROR) for frame in frames]
    assert 0 < sum(damaged) == model.cable()["directions"]["a->b"]["corrupted"] < 40


def test_a_truncated_frame_is_short_and_has_no_flag(model):
    payload = bytes(range(250)) * 4

    def lengths():
        model.cable("--truncate 1/1 --seed 3")
        frames = model.carry(*[payload] * 60)
        assert all(payload.startswith(frame.data) for frame in frames)
        assert not any(frame.word & (hw.CRC_ERROR | hw.POSTED) for frame in frames)
        model.a.tx[1].reap()
        return [len(frame.data) for frame in frames]

    first = lengths()
    assert max(first) < len(payload)
    assert len(set(first)) > 40
    assert 20 < sum(length % 8 == 0 for length in first) < 50
    assert model.sent()["truncated"] == model.sent()["delivered"] == 60
    assert lengths() == first


def test_truncate_to_cuts_only_longer_frames(model):
    model.cable("--truncate 1/1 --truncate-to 64")
    frames = model.carry(*map(bytes, (63, 64, 65, 4096)))
    assert [len(frame.data) for frame in frames] == [63, 64, 64, 64]
    assert model.sent()["truncated"] == 2
    model.cable("--truncate 1/1")
    assert [len(frame.data) for frame in model.carry(b"1", b"12")] == [1, 1]


def test_the_control_ring_loses_interrupts_by_its_own_flag(model):
    ring = model.b.rx[0]

    def is_announced(flags):
        model.cable(f"--clear --from b {flags}")
        ring.mask(True)
        ring.clear_status()
        ring.mask(False)
        ring.interrupts()
        model.a.send_packet(hw.XDOMAIN, 0, hw.LANE, 42)
        assert model.b.packets() == [(hw.XDOMAIN, 42)]
        return ring.interrupts() > 0

    assert is_announced("--lose-irq 1/1")
    assert not is_announced("--lose-control-irq 1/1")
    assert model.controller("b")["interrupts"]["control_lost"] > 0
    model.carry(b"data")
    assert model.b.rx[1].interrupts() == 1


def test_unmasking_raises_a_waiting_interrupt_but_not_a_lost_one(model):
    ring = model.b.rx[1]
    ring.mask(True)
    model.carry(b"while masked")
    assert ring.interrupts() == 0
    ring.mask(False)
    assert ring.interrupts() == 1
    ring.clear_status()

    model.cable("--from b --lose-irq 1/1")
    model.carry(b"unannounced")
    model.cable("--lose-irq 0")
    ring.mask(True)
    ring.mask(False)
    assert ring.interrupts() == 0
    model.carry(b"announced")
    assert ring.interrupts() == 1
    counts = model.cable()["controllers"]["b"]["interrupts"]
    assert (counts["rx_raised"], counts["rx_lost"], counts["tx_lost"]) == (2, 1, 0)


def test_clearing_the_status_strands_no_frame(model):
    ring = model.b.rx[1]
    model.carry(b"first", b"second")
    assert ring.interrupts() == 1
    ring.clear_status()
    wait_until(ring.interrupts, "the second frame's interrupt", 10)


def test_the_throttle_spaces_interrupts(model):
    ring = model.b.rx[1]
    model.b.write(hw.THROTTLES + 4 * ring.vector, 0xFFFF)
    assert model.cable()["controllers"]["b"]["rx_rings"][1]["throttle_ns"] == 0xFFFF * 256
    start = time.monotonic_ns()
    for _ in range(2):
        model.carry(b"x")
        while not ring.interrupts():
            assert time.monotonic_ns() - start < 10e9
        ring.clear_status()
    assert time.monotonic_ns() - start >= 0xFFFF * 256


def test_the_rate_limit_holds_frames_back_and_loses_none(model):
    model.cable("--rate 1K")
    assert len(model.carry(*[bytes(4096)] * 10)) == 1
    start = time.monotonic()
    model.cable("--rate 1M")
    wait_until(lambda: model.fates() == {"delivered": 10}, "the other frames", 10)
    assert time.monotonic() - start >= 8 * 4096 * 8 / 1e6


def test_a_stalled_ring_stays_stalled_while_control_works(model):
    model.cable("--from a --stall-tx 1")
    model.a.tx[1].restart()
    assert not model.carry(b"held")
    model.a.send_packet(hw.XDOMAIN, 0, hw.LANE, 42)
    assert model.b.packets() == [(hw.XDOMAIN, 42)]
    model.cable("--clear")
    assert len(model.b.rx[1].reap()) == 1


@pytest.mark.parametrize("cure", ["flag", "reset"])
def test_a_used_ring_hangs_on_restart(model, cure):
    model.cable("--hang-on-restart 1")
    model.a.tx[1].restart()
    assert model.carry(b"never used before")
    model.a.tx[1].restart()
    assert not model.carry(b"hangs")
    if cure == "flag":
        model.cable("--hang-on-restart 0")
    else:
        model.a.call(hw.RESET)
        model.a.load()
        model.a.open_rail()
        model.a.tx[1].post(b"after the reset")
    assert len(model.b.rx[1].reap()) == 1


def test_a_ring_hangs_if_its_path_goes_while_it_has_frames(model):
    def renew_path():
        model.a.disable_path(hw.HOST_INTERFACE, 1)
        model.a.set_path(hw.HOST_INTERFACE, 1, hw.LANE, hw.CABLE_HOP)

    model.cable("--hang-on-teardown 1")
    renew_path()
    assert model.carry(b"the ring was empty")
    model.cable("--rate 1K")
    assert len(model.carry(bytes(4096), b"posted")) == 1
    renew_path()
    model.cable("--rate 0")
    assert not model.b.rx[1].reap()
    model.a.tx[1].restart()
    assert not model.carry(b"a restart is no cure")
    assert model.controller("a")["tx_rings"][1]["hung"]
    model.cable("--hang-on-teardown 0")
    assert [frame.data for frame in model.b.rx[1].reap()] == [b"a restart is no cure"]


def test_a_teardown_can_halt_every_data_ring_until_it_is_restarted(model):
    model.cable("--reset-on-teardown 1")
    for driver in (model.a, model.b):
        driver.set_path(hw.HOST_INTERFACE, 2, hw.LANE, 9)
    assert model.carry(b"setting a path up does no harm")
    for driver in (model.a, model.b):
        driver.disable_path(hw.HOST_INTERFACE, 2)
    assert not model.carry(b"not sent")
    assert model.fates() == {"delivered": 1}
    model.a.tx[1].restart()
    assert not model.carry(b"not received")
    assert model.fates() == {"delivered": 1, "no_buffer": 1}
    model.b.rx[1].restart()
    assert model.carry(b"arrives")


def test_control_faults_touch_only_packets_between_hosts(model):
    model.cable("--repeat-control 1/1 --drop 1/1 --corrupt 1/1 --lose-irq 1/1")
    model.a.send_packet(hw.XDOMAIN, 0, hw.LANE, 1)
    model.cable("--drop-control 1/1")
    model.a.send_packet(hw.XDOMAIN, 0, hw.LANE, 2)
    assert model.b.packets() == [(hw.XDOMAIN, 1)] * 2
    assert model.a.set_path(hw.HOST_INTERFACE, 2, hw.LANE, 9)
    counts = model.cable()["controllers"]["a"]["control"]
    assert (counts["xdomain_sent"], counts["dropped"], counts["repeated"]) == (2, 1, 1)


def hello(number):
    """The words after the route of a packet as long as a keyed HELLO."""
    return (59, *struct.unpack("<4I", PROTOCOL.bytes), 1, *[number] * 54)


def heard(sender, receiver, *packets):
    for packet in packets:
        sender.send_packet(hw.XDOMAIN, 0, hw.LANE, *packet)
    return [packet[1:] for packet in receiver.packets() if packet[0] == hw.XDOMAIN]


def test_recorded_hellos_take_the_place_of_new_ones_after_a_replug(model):
    a, b, discovery = model.a, model.b, (5, 1, 2, 3, 4, 1)
    assert heard(a, b, hello(0)) == [hello(0)]
    model.cable("--from a --record-hellos 1")
    assert heard(a, b, hello(1), discovery, hello(2)) == [hello(1), discovery, hello(2)]
    model.cable("--from a --replay-hellos 1 --unplug --plug")
    assert heard(a, b, hello(3), discovery, hello(4)) == [hello(1), discovery, hello(2)]
    assert heard(a, b, hello(5)) == [hello(1)]
    assert heard(b, a, hello(6)) == [hello(6)]
    assert model.controller("a")["hellos"] == {"recorded": 2, "replayed": 3}
    model.cable("--clear")
    assert heard(a, b, hello(7)) == [hello(7)]


def test_a_recording_is_bounded_and_an_empty_one_replays_nothing(model):
    model.cable("--record-hellos 1")
    for number in range(70):
        assert heard(model.a, model.b, hello(number)) == [hello(number)]
    assert model.controller("a")["hellos"]["recorded"] == 64
    model.cable("--record-hellos 1 --replay-hellos 1")
    assert heard(model.a, model.b, hello(1)) == []
    assert model.controller("a")["control"]["dropped"] == 1


def test_a_path_is_refused_once_and_one_past_the_last_ring_always(model):
    model.cable("--refuse-path")
    assert not model.a.set_path(hw.HOST_INTERFACE, 2, hw.LANE, 9)
    assert model.a.set_path(hw.HOST_INTERFACE, 2, hw.LANE, 9)
    assert not model.a.set_path(hw.HOST_INTERFACE, hw.RING_COUNT, hw.LANE, 10)


def test_a_driver_that_was_away_learns_of_any_run_of_replugs(model):
    model.a.rx[0].stop()
    for _ in range(300):
        model.cable("--unplug --plug")
    model.a.rx[0].start(hw.RAW)
    model.a.rx[0].post()
    assert model.a.packets() == [UNPLUG, PLUG]


def test_a_new_connection_is_a_reset(model):
    old, model.a = model.a, hw.Driver(model, "a-b.a")
    old.close()
    assert model.b.packets() == [UNPLUG]
    assert not model.cable()["controllers"]["a"]["tx_rings"][1]["enabled"]
    model.a.load()
    assert model.b.packets() == [PLUG]


def test_an_idle_or_stalled_model_never_wakes(model):
    model.a.tx[1].restart(hw.E2E)
    model.carry(b"stalled")
    schedule = Path(f"/proc/{model.process.pid}/status")

    def sleeps():
        before = schedule.read_text()
        time.sleep(0.3)
        return (
            "(sleeping)" in before
            and schedule.read_text().split("volun")[1:] == before.split("volun")[1:]
        )

    wait_until(sleeps, "the model to sleep", 10)


def test_a_bad_command_gets_an_error_and_changes_nothing(model):
    before = model.cable()
    for flags, complaint in {
        "--drop": "--drop takes 1/N",
        "--drop 0.5": "--drop takes 1/N",
        "--drop 1/0": "--drop takes 1/N",
        "--seed -1": "--seed takes",
        "--seed 99999999999999999999": "--seed takes",
        "--rate fast": "--rate takes",
        "--rate 0.5": "--rate takes",
        "--from c": "--from takes",
        "--stall-tx 3": "--stall-tx takes",
        "--speed gen5": "--speed takes",
        "--plug=1": "--plug takes no value",
        "--drain-ms soon": "--drain-ms takes",
        "--truncate-to 8": "needs --truncate",
        "--truncate 1/2 --truncate-to 4097": "--truncate-to takes",
        "--min-length 5": "needs --drop-frame",
        "--drop-frame 1 --min-length 5 --max-length 4": "is above",
        '--"\\': '--"\\ is not a flag',
        "--stats " * 200: "too long",
    }.items():
        assert complaint in model.ask(f"a-b --unplug --corrupt 1/2 {flags}\n".encode())["error"]
    assert "the lab has a-b a-b/2" in model.ask(b"a-c --stats\n")["error"]
    assert "--lose-irq 1/N" in model.ask(b"a-b --help\n")["help"]
    assert model.ask(b" a-b\t--stats\r\n") == before


def test_cables_keep_their_own_settings(model):
    second = model.ask(b"a-b/2 --drop=1/5 --rate 1.5G --speed gen3\n")
    settings = second["controllers"]["b"]["settings"]
    assert (settings["drop"], settings["rate"], second["next_speed"]) == (5, 1_500_000_000, "gen3")
    assert model.cable()["controllers"]["b"]["settings"]["drop"] == 0
