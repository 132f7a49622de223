# SPDX-License-Identifier: GPL-2.0
"""Prints what the engine costs at native speed, and with --profile where its instructions go."""

import argparse
import json
import statistics
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import instructions

Sample = dict[str, int]

MIB = 1 << 20
UNCACHED_MIB = 500  # for each end; far more than a processor's caches hold
BURST = 32
SIDES = ("sender", "receiver")

FRAME_NS = 330
LOCK_NS = 60
PING_PONG_INSTRUCTIONS = {"sending": 1000, "receiving": 1200}
GROWTH = 11  # for ten times the work: linear, with a tenth for noise
FAIR_SHARE = 0.25  # of the copies; if a thread makes fewer, the lock was hardly contended


class Row(NamedTuple):
    what: str
    measured: str
    target: str = ""
    met: bool | None = None


class Writes(NamedTuple):
    qps: int = 1
    length: int = MIB
    messages: int = 4  # in a sample
    mebibytes: int = UNCACHED_MIB
    samples: int = 301


def run(program: Path, workload: str, writes: Writes) -> list[Sample]:
    output = subprocess.check_output([program, workload, *map(str, writes)], text=True)
    return [json.loads(line) for line in output.splitlines()]


def ratio(samples: list[Sample], above: str, below: str) -> float:
    return statistics.median(sample[above] / sample[below] for sample in samples)


def bulk_rows(where: str, samples: list[Sample]) -> Iterator[Row]:
    movers = ("engine", "plain")
    for side in SIDES:
        engine, plain = (round(ratio(samples, f"{by}_{side}_ns", "frames")) for by in movers)
        what = f"The {side}'s engine and copy for each frame, {where}"
        figure = f"{engine} ns; plain copy {plain}"
        yield Row(what, figure, f"at most {FRAME_NS} ns", engine <= FRAME_NS)
    engine, plain = (round(8 * ratio(samples, "bytes", f"{by}_ns")) for by in movers)
    yield Row(f"1 MiB writes, {where}", f"{engine} Gbit/s; plain copies {plain}")


def lock_row(side: str, samples: list[Sample]) -> Row:
    def held_ns(sample: Sample) -> int:
        return sample[f"{side}_held_ns"] - sample[f"{side}_holds"] * sample["clock_ns"]

    held = round(statistics.median(held_ns(sample) / sample["frames"] for sample in samples))
    share = ratio(samples, f"{side}_lesser_copies", f"{side}_copies")
    what = f"The {side}'s lock for each frame, two threads on one peer"
    figure = f"{held} ns; work split {share:.0%} to {1 - share:.0%}"
    return Row(what, figure, f"at most {LOCK_NS} ns", held <= LOCK_NS and share >= FAIR_SHARE)


def instruction_rows(program: Path) -> Iterator[Row]:
    def count(half: str, burst: int) -> int:
        return round(sum(instructions.by_function(program, half, burst).values()))

    for half, target in PING_PONG_INSTRUCTIONS.items():
        total = count(half, 1)
        what = f"Instructions for {half} 64 B, ping-pong"
        yield Row(what, f"{total:,}", f"at most {target:,}", total <= target)
    for half in PING_PONG_INSTRUCTIONS:
        yield Row(f"Instructions for {half} 64 B, bursts of {BURST}", f"{count(half, BURST):,}")


def growth_row(program: Path, what: str, usual: Writes, tenfold: Writes) -> Row:
    def worked_ns(samples: list[Sample]) -> float:
        return statistics.median(
            sum(sample[f"engine_{side}_ns"] for side in SIDES) for sample in samples
        )

    less, more = (run(program, "bulk", writes) for writes in (usual, tenfold))
    time = round(worked_ns(more) / worked_ns(less), 1)
    memory = round(more[-1]["heap"] / less[-1]["heap"], 1)
    figure = f"{time} x the time, {memory} x the memory"
    return Row(what, figure, f"linear: at most {GROWTH} x", max(time, memory) <= GROWTH)


def rows(program: Path) -> Iterator[Row]:
    yield from bulk_rows("uncached", run(program, "bulk", Writes()))
    yield from bulk_rows("one cached buffer", run(program, "bulk", Writes(mebibytes=1)))
    contended = run(program, "contended", Writes(samples=151))
    for side in SIDES:
        yield lock_row(side, contended)
    yield from instruction_rows(program)
    few, many = (Writes(qps=qps, length=4096, messages=qps, samples=51) for qps in (800, 8000))
    yield growth_row(program, "8,000 QPs beside 800, a 4 KiB write on each", few, many)
    short, long = (Writes(length=size * MIB, messages=1, samples=101) for size in (1, 10))
    yield growth_row(program, "A 10 MiB write beside 1 MiB", short, long)


def print_profile(program: Path, half: str) -> None:
    print(f"Instructions for {half} 64 B, ping-pong")
    for name, count in instructions.by_function(program, half, 1).items():
        if round(count):
            print(f"{count:6.0f}  {name}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("--profile", action="store_true")
    args = parser.parse_args()
    if args.profile:
        for half in PING_PONG_INSTRUCTIONS:
            print_profile(args.program, half)
        return
    print("| The engine at native speed | Measured | Target | Met |\n|---|---|---|---|")
    for row in rows(args.program):
        met = {True: "yes", False: "no", None: ""}[row.met]
        print(f"| {row.what} | {row.measured} | {row.target} | {met} |", flush=True)


if __name__ == "__main__":
    main()
