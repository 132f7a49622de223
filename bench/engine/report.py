# SPDX-License-Identifier: GPL-2.0
"""Prints what the engine costs at native speed, and with --profile where its instructions go."""

import argparse
import json
import re
import statistics
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

Sample = dict[str, int]
Row = tuple[str, str, str]

MIB = 1 << 20
UNCACHED_MIB = 500  # for each end; far more than a processor's caches hold
ROUNDS = 2000
BURST = 32
HALVES = ("sending", "receiving")


def bulk(
    program: Path, qps: int, length: int, messages: int, mebibytes: int, samples: int
) -> list[Sample]:
    arguments = map(str, [qps, length, messages, mebibytes, samples])
    output = subprocess.check_output([program, "bulk", *arguments], text=True)
    return [json.loads(line) for line in output.splitlines()]


def ratio(samples: list[Sample], above: str, below: str) -> float:
    return statistics.median(sample[above] / sample[below] for sample in samples)


def rate_row(where: str, samples: list[Sample]) -> Row:
    engine, plain = (8 * ratio(samples, "bytes", name) for name in ("engine_ns", "plain_ns"))
    share = ratio(samples, "plain_ns", "engine_ns")
    figure = f"{share:.0%}: {engine:.0f} beside {plain:.0f} Gbit/s"
    return f"1 MiB writes beside two plain copies, {where}", figure, "at least 85%"


def lock_row(side: str, samples: list[Sample]) -> Row:
    held, copy = (ratio(samples, name, "frames") for name in (f"{side}_ns", "copy_ns"))
    figure = f"{ratio(samples, f'{side}_ns', 'copy_ns'):.0%}: {held:.0f} beside {copy:.0f} ns"
    return f"The {side}'s lock beside a frame's uncached copy", figure, "at most 25%"


def callgrind(program: Path, half: str, burst: int) -> tuple[Path, int]:
    """Return the profile of one half of the work, and the messages that it covers."""
    profile = program.with_name(f"{half}-{burst}.callgrind")
    options = ["--tool=callgrind", f"--toggle-collect={half}", f"--callgrind-out-file={profile}"]
    command = ["valgrind", "-q", *options, str(program), "small", str(burst), str(ROUNDS)]
    return profile, json.loads(subprocess.check_output(command))["messages"]


def instruction_row(program: Path, half: str, burst: int) -> Row:
    profile, messages = callgrind(program, half, burst)
    total = int(re.findall(r"^totals: (\d+)", profile.read_text(), re.M)[0])
    pattern = "ping-pong" if burst == 1 else f"bursts of {burst}"
    return f"Instructions for {half} 64 B, {pattern}", f"{total / messages:.0f}", "at most 500"


def growth_row(what: str, usual: list[Sample], tenfold: list[Sample]) -> Row:
    def growth(measure: Callable[[list[Sample]], float]) -> float:
        return measure(tenfold) / measure(usual)

    time = growth(lambda samples: statistics.median(each["engine_ns"] for each in samples))
    memory = growth(lambda samples: samples[-1]["heap"])
    return what, f"{time:.1f} x the time, {memory:.1f} x the memory", "about 10 x at most"


def rows(program: Path) -> Iterator[Row]:
    uncached = bulk(program, 1, MIB, 4, UNCACHED_MIB, 301)
    yield rate_row("uncached", uncached)
    yield rate_row("one cached buffer", bulk(program, 1, MIB, 4, 1, 301))
    yield lock_row("sender", uncached)
    yield lock_row("receiver", uncached)
    for burst in (1, BURST):
        for half in HALVES:
            yield instruction_row(program, half, burst)
    few, many = (bulk(program, qps, 4096, qps, UNCACHED_MIB, 51) for qps in (800, 8000))
    yield growth_row("8,000 QPs beside 800, a 4 KiB write on each", few, many)
    short, long = (bulk(program, 1, size * MIB, 1, UNCACHED_MIB, 101) for size in (1, 10))
    yield growth_row("A 10 MiB write beside 1 MiB", short, long)


def print_profile(program: Path, half: str) -> None:
    profile, messages = callgrind(program, half, 1)
    text = subprocess.check_output(["callgrind_annotate", "--auto=no", profile], text=True)
    functions: dict[str, int] = {}
    for count, name in re.findall(r"^ *([\d,]+) \(.*?\)  \S+:(\w+)", text, re.M):
        functions[name] = functions.get(name, 0) + int(count.replace(",", ""))
    print(f"Instructions for {half} 64 B, ping-pong")
    for name, total in sorted(functions.items(), key=lambda item: -item[1]):
        print(f"{total / messages:6.0f}  {name}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("--profile", action="store_true")
    args = parser.parse_args()
    if args.profile:
        for half in HALVES:
            print_profile(args.program, half)
        return
    print("| The engine, two ends in one thread | Measured | Target |\n|---|---|---|")
    for row in rows(args.program):
        print("|", " | ".join(row), "|", flush=True)


if __name__ == "__main__":
    main()
