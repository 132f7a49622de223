# SPDX-License-Identifier: GPL-2.0
"""The model's rules, frame by frame. A scripted driver stands in for the guests."""

import tempfile
import time
from pathlib import Path

import pytest

import model_driver as hw
from tbvlab import programs, wait_until

FATES = ("delivered", "dropped", "no_path", "no_buffer", "lost_at_unplug")
CREDITS_BY_RING_1 = hw.E2E | 1 << 12
PLUG, UNPLUG = (hw.PLUG_EVENT, hw.LANE), (hw.PLUG_EVENT, 1 << 31 | hw.LANE)


@pytest.fixture(scope="module")
def program():
    return programs.model()


@pytest.fixture
def model(program):
    with tempfile.TemporaryDirectory() as folder:
        model = hw.Model(program, folder)
        try:
            for step in (hw.Driver.load, hw.Driver.open_rail):
                step(model.a)
                step(model.b)
            yield model
            for counts in model.cable()["directions"].values():
                assert counts["sent"] == sum(counts[fate] for fate in FATES)
        finally:
            model.close()


def fates(model):
    """The counts from a to b that are not zero."""
    counts = model.cable()["directions"]["a->b"]
    return {name: counts[name] for name in (*FATES, "bad_mark", "bad_dma") if counts[name]}


def carry(model, *payloads, **marks):
    for payload in payloads:
        model.b.rx[1].post()
        model.a.tx[1].post(payload, **marks)
    return model.b.rx[1].reap()


def survivors(model):
    model.b.rx[1].restart()
    return [frame.data[0] for frame in carry(model, *(bytes([n]) for n in range(50)))]


def test_frames_arrive_whole_and_in_order(model):
    payloads = [bytes([length % 251]) * length for length in (1, 252, 253, 4095, 4096)]
    assert [frame.data for frame in carry(model, *payloads)] == payloads
    assert len(model.a.tx[1].reap()) == 5
    assert model.cable()["directions"]["a->b"]["delivered_bytes"] == sum(map(len, payloads))


def test_a_frame_that_cannot_arrive_is_counted_by_its_reason(model):
    model.a.tx[1].post(b"no buffer")
    assert fates(model) == {"no_buffer": 1}
    model.a.tx[2].start()
    model.a.tx[2].post(b"no path here")
    model.a.set_path(hw.HOST_INTERFACE, 2, hw.LANE, hw.CABLE_HOP + 1)
    model.a.tx[2].post(b"no path there")
    model.cable("--unplug")
    assert not carry(model, b"no cable")
    assert fates(model) == {"no_buffer": 1, "no_path": 2, "lost_at_unplug": 1}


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
    assert len(carry(model, bytes(length), sof=sof, eof=eof)) == arrives
    assert fates(model) == ({"delivered": 1} if arrives else {"no_buffer": 1, "bad_mark": 1})


def test_a_buffer_must_lie_in_guest_memory(model):
    assert not carry(model, bytes(2), address=hw.MEMORY - 1)
    model.b.rx[1].restart()
    model.b.rx[1].post(address=hw.MEMORY - hw.FRAME_MAX + 1)
    model.a.tx[1].post(b"x")
    assert fates(model) == {"no_buffer": 2, "bad_dma": 2}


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
    assert not carry(model, b"stuck")
    assert fates(model) == {}


def test_a_sender_without_flow_control_ignores_credits(model):
    model.b.rx[1].restart(CREDITS_BY_RING_1)
    model.a.tx[1].post(b"lost")
    assert fates(model) == {"no_buffer": 1}


def test_a_seed_picks_the_same_frames_whatever_else_is_on(model):
    model.cable("--drop 1/4 --seed 7")
    first = survivors(model)
    assert 25 < len(first) < 50
    assert fates(model) == {"delivered": len(first), "dropped": 50 - len(first)}
    model.cable("--seed 7 --lose-irq 1/2")
    assert survivors(model) == first
    model.cable("--seed 8")
    assert survivors(model) != first
    model.cable("--clear --from b --drop 1/1")
    model.cable("--from a --drop 0")
    assert len(survivors(model)) == 50


def test_drop_frame_counts_only_frames_of_the_given_lengths(model):
    model.cable("--drop-frame 2 --min-length 10 --max-length 20")
    frames = carry(model, *map(bytes, (9, 10, 21, 20, 15)))
    assert [len(frame.data) for frame in frames] == [9, 10, 21, 15]


def test_a_corrupt_frame_is_damaged_and_flagged(model):
    model.cable("--corrupt 1/2")
    frames = carry(model, *[bytes(100)] * 40)
    damaged = [any(frame.data) for frame in frames]
    assert damaged == [bool(frame.word & hw.CRC_ERROR) for frame in frames]
    assert 0 < sum(damaged) == model.cable()["directions"]["a->b"]["corrupted"] < 40


def test_unmasking_raises_a_waiting_interrupt_but_not_a_lost_one(model):
    ring = model.b.rx[1]
    ring.mask(True)
    carry(model, b"while masked")
    assert ring.interrupts() == 0
    ring.mask(False)
    assert ring.interrupts() == 1
    ring.clear_status()

    model.cable("--from b --lose-irq 1/1")
    carry(model, b"unannounced")
    model.cable("--lose-irq 0")
    ring.mask(True)
    ring.mask(False)
    assert ring.interrupts() == 0
    carry(model, b"announced")
    assert ring.interrupts() == 1
    counts = model.cable()["controllers"]["b"]["interrupts"]
    assert (counts["rx_raised"], counts["rx_lost"], counts["tx_lost"]) == (2, 1, 0)


def test_clearing_the_status_strands_no_frame(model):
    ring = model.b.rx[1]
    carry(model, b"first", b"second")
    assert ring.interrupts() == 1
    ring.clear_status()
    wait_until(ring.interrupts, "the second frame's interrupt", 10)


def test_the_throttle_spaces_interrupts(model):
    ring = model.b.rx[1]
    model.b.write(hw.THROTTLES + 4 * ring.bit, 0xFFFF)
    assert model.cable()["controllers"]["b"]["rx_rings"][1]["throttle_ns"] == 0xFFFF * 256
    start = time.monotonic_ns()
    for _ in range(2):
        carry(model, b"x")
        while not ring.interrupts():
            assert time.monotonic_ns() - start < 10e9
        ring.clear_status()
    assert time.monotonic_ns() - start >= 0xFFFF * 256


def test_the_rate_limit_holds_frames_back_and_loses_none(model):
    model.cable("--rate 1K")
    assert len(carry(model, *[bytes(4096)] * 10)) == 1
    start = time.monotonic()
    model.cable("--rate 1M")
    wait_until(lambda: fates(model) == {"delivered": 10}, "the other frames", 10)
    assert time.monotonic() - start >= 8 * 4096 * 8 / 1e6


def test_a_stalled_ring_stays_stalled_while_control_works(model):
    model.cable("--from a --stall-tx 1")
    model.a.tx[1].restart()
    assert not carry(model, b"held")
    model.a.send_packet(hw.XDOMAIN, 0, hw.LANE, 42)
    assert model.b.packets() == [(hw.XDOMAIN, 42)]
    model.cable("--clear")
    assert len(model.b.rx[1].reap()) == 1


@pytest.mark.parametrize("cure", ["flag", "reset"])
def test_a_used_ring_hangs_on_restart(model, cure):
    model.cable("--hang-on-restart 1")
    model.a.tx[1].restart()
    assert carry(model, b"never used before")
    model.a.tx[1].restart()
    assert not carry(model, b"hangs")
    if cure == "flag":
        model.cable("--hang-on-restart 0")
    else:
        model.a.call(hw.RESET)
        model.a.load()
        model.a.open_rail()
        model.a.tx[1].post(b"after the reset")
    assert len(model.b.rx[1].reap()) == 1


def test_control_faults_touch_only_packets_between_hosts(model):
    model.cable("--repeat-control 1/1 --drop 1/1 --corrupt 1/1 --lose-irq 1/1")
    model.a.send_packet(hw.XDOMAIN, 0, hw.LANE, 1)
    model.cable("--drop-control 1/1")
    model.a.send_packet(hw.XDOMAIN, 0, hw.LANE, 2)
    assert model.b.packets() == [(hw.XDOMAIN, 1)] * 2
    assert model.a.set_path(hw.HOST_INTERFACE, 2, hw.LANE, 9)
    counts = model.cable()["controllers"]["a"]["control"]
    assert (counts["xdomain_sent"], counts["dropped"], counts["repeated"]) == (2, 1, 1)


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
    carry(model, b"stalled")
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
