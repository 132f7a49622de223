# SPDX-License-Identifier: GPL-2.0
"""The benchmark's rows and their targets."""

import operator
from typing import NamedTuple

from . import output
from .contenders import OURS, SOFT_ROCE, TCP
from .tools import MEBIBYTE, MEGABITS, MESSAGES, MICROSECONDS
from .trials import (
    FRAMES,
    INTERRUPTS,
    POLLS,
    READS,
    Bandwidth,
    BesideBulk,
    BesideWaiting,
    BulkCosts,
    HeldRails,
    Idle,
    Latency,
    Lossy,
    ManyQps,
    Tcp,
    Trial,
)

RELATIONS = {"≤": operator.le, "≥": operator.ge, ">": operator.gt}
SWEEP = "sizes"
SWEEP_SIZES = (64, 4 << 10, 64 << 10, MEBIBYTE)
SWEEP_CONTENDERS = (OURS, SOFT_ROCE)


class Check(NamedTuple):
    """The target bounds our figure, or its ratio to the reference's if there is one."""

    title: str
    unit: str
    trial: Trial
    relation: str
    target: float
    reference_name: str = ""
    reference: Trial | None = None

    @property
    def trials(self) -> list[Trial]:
        return [self.trial, self.reference] if self.reference else [self.trial]


def _latency(verb: str) -> Check:
    ours, theirs = (Latency(name, verb, 64) for name in (OURS, SOFT_ROCE))
    return Check(f"`ib_{verb}_lat`, 64 B", MICROSECONDS, ours, "≤", 0.15, SOFT_ROCE, theirs)


def _bandwidth(verb: str, size: int, relation: str, target: float, unit: str = MEGABITS) -> Check:
    ours, theirs = (Bandwidth(name, verb, size) for name in (OURS, SOFT_ROCE))
    title = f"`ib_{verb}_bw`, {output.size(size)}"
    return Check(title, unit, ours, relation, target, SOFT_ROCE, theirs)


def _bulk(verb: str) -> list[Check]:
    check = _bandwidth(verb, MEBIBYTE, "≥", 8)
    return [check, check._replace(target=1.5, reference_name=TCP, reference=Tcp(TCP))]


def _beside_waiting(transport: str) -> Check:
    title = f"64 B latency beside 8,000 waiting {transport} QPs"
    beside, idle = BesideWaiting(OURS, transport, 8000), Latency(OURS, "send", 64)
    return Check(title, MICROSECONDS, beside, "≤", 2, "idle", idle)


def _write(size: int) -> Trial:
    return Bandwidth(OURS, "write", size)


ROWS: dict[str, list[Check]] = {
    "latency": [_latency("send"), _latency("write")],
    "bandwidth": [*_bulk("write"), *_bulk("send"), *_bulk("read")],
    "64k": [_bandwidth("write", 64 << 10, ">", 1)],
    "rate": [_bandwidth("write", 64, "≥", 3, MESSAGES)],
    "loss": [
        Check("1 MiB at 1 drop in 300", MEGABITS, Lossy(OURS), "≥", 0.9, "clean", _write(MEBIBYTE))
    ],
    "qps": [
        Check(
            "1,024 busy QPs, 64 KiB",
            MEGABITS,
            ManyQps(OURS, 1024, 64 << 10),
            "≥",
            0.8,
            "one QP",
            _write(64 << 10),
        )
    ],
    # If a small message waited for a whole large one, this ratio would be near 16.
    "beside": [
        Check(
            "64 B latency beside 16 MiB messages",
            MICROSECONDS,
            BesideBulk(OURS, 16 * MEBIBYTE),
            "≤",
            2,
            "beside 1 MiB",
            BesideBulk(OURS, MEBIBYTE),
        )
    ],
    "waiting": [_beside_waiting("UC"), _beside_waiting("RC")],
    "ip": [Check("iperf3 over `tbv0`", MEGABITS, Tcp(OURS), "≥", 1, "thunderbolt-net", Tcp(TCP))],
    "rails": [
        Check(
            "Four rails of 150 Mbit/s, one QP",
            MEGABITS,
            HeldRails(OURS, 4),
            "≥",
            3.6,
            "one rail",
            HeldRails(OURS, 1),
        )
    ],
    "interrupts": [
        Check("Interrupts in bulk", INTERRUPTS, BulkCosts(OURS), "≤", 2),
        Check("Register reads in bulk", READS, BulkCosts(OURS), "≤", 2),
    ],
    # Two polls for each frame allowed. The slowest polling would show a thousand.
    "idle": [
        Check("Idle: frames each way", FRAMES, Idle(OURS), "≤", 4),
        Check("Idle: NAPI polls", POLLS, Idle(OURS), "≤", 16),
    ],
}
NAMES = [*ROWS, SWEEP]


def sweep_latency(contender: str, size: int) -> Trial:
    return Latency(contender, "send", size)


def sweep_bandwidth(contender: str, size: int) -> Trial:
    return Bandwidth(contender, "write", size)


def checks(names: list[str]) -> list[Check]:
    return [check for name, row in ROWS.items() if name in names for check in row]


def trials(names: list[str]) -> list[Trial]:
    """Each once, with ours next to what it is compared with."""
    wanted = [trial for check in checks(names) for trial in check.trials]
    if SWEEP in names:
        wanted += [
            kind(contender, size)
            for kind in (sweep_latency, sweep_bandwidth)
            for size in SWEEP_SIZES
            for contender in SWEEP_CONTENDERS
        ]
    return list(dict.fromkeys(wanted))
