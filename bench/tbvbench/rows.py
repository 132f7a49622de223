# SPDX-License-Identifier: GPL-2.0
"""The benchmark's rows and their targets."""

import dataclasses
import operator
from typing import NamedTuple

from . import costs, output, ring, wakeups
from .contenders import OURS, RELEASED, SOFT_ROCE, TCP
from .exchanges import TAIL, AllToAll, Exchange
from .tools import MEBIBYTE, MEGABITS, MESSAGES, MICROSECONDS
from .trials import (
    FRAMES,
    INTERRUPTS,
    POLLS,
    RAIL_RATE,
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

RELATIONS = {
    "≤": operator.le,
    "≥": operator.ge,
    ">": operator.gt,
    "<": operator.lt,
    "=": operator.eq,
}
NO_TARGET = ""
SWEEP = "sizes"
SWEEP_SIZES = (64, 4 << 10, 64 << 10, MEBIBYTE)
SWEEP_CONTENDERS = (OURS, SOFT_ROCE)


class Check(NamedTuple):
    """The target bounds our figure, or its ratio to the reference's if there is one.

    With `absolute` it bounds our figure all the same, and the reference's is only shown.
    """

    title: str
    unit: str
    trial: Trial
    relation: str
    target: float
    reference_name: str = ""
    reference: Trial | None = None
    absolute: bool = False

    @property
    def goal(self) -> str:
        return "" if self.relation == NO_TARGET else f"{self.relation} {self.target:g}"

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


def _beside_release(title: str, unit: str, ours: Trial, relation: str, target: float) -> Check:
    theirs = dataclasses.replace(ours, contender=RELEASED)
    return Check(title, unit, ours, relation, target, RELEASED, theirs)


def _count(title: str, unit: str, ours: Trial, target: float) -> Check:
    return _beside_release(title, unit, ours, "≤" if target else "=", target)._replace(
        absolute=True
    )


def _on_both_cables(
    title: str, unit: str, kind: type[costs.CountedTransfer], target: float
) -> list[Check]:
    return [
        _count(title, unit, kind(OURS), target),
        _count(f"{title}, slow cable", unit, kind(OURS, RAIL_RATE), target),
    ]


def _with_thread(title: str, unit: str, kind: type[wakeups.TwoCpuTrial], target: float) -> Check:
    """The release has no thread."""
    check = _count(f"{title}, thread on", unit, kind(OURS, thread=True), target)
    return check._replace(reference=kind(RELEASED))


def _workload(title: str, kind: type[Exchange | AllToAll], *stock: str) -> list[Check]:
    checks = []
    for figure, unit in (("median", MICROSECONDS), ("99th percentile", TAIL)):
        named, ours = f"{title}, {figure}", kind(OURS)
        checks += [Check(named, unit, ours, "<", 1, name, kind(name)) for name in stock]
        checks.append(_beside_release(named, unit, ours, NO_TARGET, 0))
    return checks


def _neighbours(
    title: str, unit: str, measure: Latency | Bandwidth, relation: str, target: float
) -> list[Check]:
    on, off = (ring.Neighbours(OURS, measure, relay) for relay in (True, False))
    busy, named = ring.BesideRelayed(OURS, measure), f"Neighbours in a ring, {title}"
    return [
        Check(named, unit, on, relation, target, "relay=0", off),
        Check(f"{named}, beside relayed traffic", unit, busy, NO_TARGET, 0, "alone", on),
    ]


ROWS: dict[str, list[Check]] = {
    "latency": [_latency("send"), _latency("write")],
    "bandwidth": [*_bulk("write"), *_bulk("send"), *_bulk("read")],
    "released": [
        _beside_release("`ib_send_lat`, 64 B", MICROSECONDS, Latency(OURS, "send", 64), "≤", 1.25),
        _beside_release("`ib_write_bw`, 1 MiB", MEGABITS, _write(MEBIBYTE), "≥", 1.1),
    ],
    "exchange": _workload("20 KB each way with pauses", Exchange, SOFT_ROCE, TCP),
    "all-to-all": _workload("All-to-all among three hosts", AllToAll, TCP),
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
    "ip": [Check("iperf3 over `tbv0`", MEGABITS, Tcp(OURS), "≥", 0.9, "thunderbolt-net", Tcp(TCP))],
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
    "ring": [
        Check(
            "One QP to the opposite host of a ring, slow cables",
            MEGABITS,
            ring.HeldRing(OURS, opposite=True),
            "≥",
            1.6,
            "one cable",
            ring.HeldRing(OURS, opposite=False),
        )
    ],
    "neighbours": [
        *_neighbours("`ib_send_lat`, 64 B", MICROSECONDS, Latency(OURS, "send", 64), "≤", 1.1),
        *_neighbours(
            "`ib_write_bw`, 1 MiB", MEGABITS, Bandwidth(OURS, "write", MEBIBYTE), "≥", 0.9
        ),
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
    "writes": _on_both_cables("Register writes in bulk", costs.WRITES, costs.RegisterWrites, 32),
    "locks": _on_both_cables("Ring locks in bulk", costs.LOCKS, costs.RingLocks, 1.2),
    "mappings": [_count("DMA mappings", costs.MAPPINGS, costs.Mappings(OURS), 16)],
    "wakeups": [
        _count("Wake-ups of other CPUs in bulk", wakeups.WAKE_UPS, wakeups.WakeUps(OURS), 1),
        _with_thread("Wake-ups of other CPUs in bulk", wakeups.WAKE_UPS, wakeups.WakeUps, 1),
    ],
    "thread": [
        _with_thread(
            "Interrupts, 20 KB each way", wakeups.INTERRUPTS, wakeups.ExchangeInterrupts, 0.05
        ),
        _with_thread("Waits in `ibv_post_send`", wakeups.WAITS, wakeups.SendWaits, 0),
    ],
}
NAMES = [*ROWS, SWEEP]


def sweep_latency(contender: str, size: int) -> Trial:
    return Latency(contender, "send", size)


def sweep_bandwidth(contender: str, size: int) -> Trial:
    return Bandwidth(contender, "write", size)


def checks(names: list[str]) -> list[Check]:
    return [check for name, row in ROWS.items() if name in names for check in row]


def _gather_release(wanted: list[Trial]) -> list[Trial]:
    """Move the release's trials up to its first, so that a round swaps modules at most twice."""
    theirs = [trial for trial in wanted if trial.contender == RELEASED]
    others = [trial for trial in wanted if trial.contender != RELEASED]
    first = wanted.index(theirs[0]) if theirs else 0
    return others[:first] + theirs + others[first:]


def trials(names: list[str]) -> list[Trial]:
    """Each once, with ours next to what it is compared with, but for the release."""
    wanted = [trial for check in checks(names) for trial in check.trials]
    if SWEEP in names:
        wanted += [
            kind(contender, size)
            for kind in (sweep_latency, sweep_bandwidth)
            for size in SWEEP_SIZES
            for contender in SWEEP_CONTENDERS
        ]
    return _gather_release(list(dict.fromkeys(wanted)))
