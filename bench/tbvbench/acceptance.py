# SPDX-License-Identifier: GPL-2.0
"""The acceptance gate's steps, for any two hosts."""

import argparse
import json
from collections.abc import Callable, Sequence
from typing import NamedTuple

from tbvlab import LabError
from tbvlab.ledger import Ledger

from . import output, pingpong, recovery
from .hosts import CLIENT, SERVER, TIMEOUT, Hosts

ECHO_BYTES = 16 << 20
PATIENCE_PER_ECHO = 10
MLX_MEBIBYTES = 64


class Step(NamedTuple):
    title: str
    run: Callable[[], str]


class Outcome(NamedTuple):
    title: str
    result: str
    passed: bool


class Report(NamedTuple):
    outcomes: list[Outcome]
    added: Ledger

    @property
    def passed(self) -> bool:
        return all(outcome.passed for outcome in self.outcomes)

    def markdown(self) -> str:
        rows = [[title, result, "yes" if ok else "NO"] for title, result, ok in self.outcomes]
        tables = [output.table(["Step", "Result", "Passed"], rows)]
        return "\n\n".join([*tables, recovery.table(self.added)] if self.added else tables)


def add_options(parser: argparse.ArgumentParser, latency_round_trips: int) -> None:
    group = parser.add_argument_group("the gate")
    for flag, default, meaning in (
        ("--round-trips", 1_000_000, "at 4 KiB"),
        ("--latency-runs", 10, "at 64 bytes"),
        ("--latency-round-trips", latency_round_trips, "in each of those runs"),
        ("--echoes", 10, "of 16 MiB"),
    ):
        text = f"{meaning} (default {default})"
        group.add_argument(flag, type=output.positive, default=default, metavar="N", help=text)


def _endurance(hosts: Hosts, round_trips: int) -> str:
    run = pingpong.run(hosts, 4096, round_trips)
    return f"{output.number(run.seconds)} s, {output.number(run.megabits)} Mbit/s, both exit 0"


def _latency(hosts: Hosts, runs: int, round_trips: int) -> str:
    samples = [pingpong.run(hosts, 64, round_trips).round_trip_us for _ in range(runs)]
    return output.spread(samples, "µs a round trip")


def _echo(hosts: Hosts, count: int) -> str:
    options = ["--uc", "--sizes", ECHO_BYTES, "--count", count]
    server = [hosts.traffic_programs[SERVER], *options]
    client = [hosts.traffic_programs[CLIENT], *options, hosts.server_address]
    printed = hosts.pair(server, client, timeout=TIMEOUT + count * PATIENCE_PER_ECHO)
    reports = [json.loads(text) for text in printed]
    if any(report["bytes_received"] != count * ECHO_BYTES for report in reports):
        raise LabError(f"not every echo arrived: {reports}")
    megabits = 2 * count * ECHO_BYTES * 8 / reports[-1]["seconds"] / 1e6
    return f"{output.number(megabits)} Mbit/s, no byte differs"


def steps(hosts: Hosts, args: argparse.Namespace) -> list[Step]:
    return [
        Step(
            f"`ibv_uc_pingpong -c`, 4 KiB, {args.round_trips:,} round trips",
            lambda: _endurance(hosts, args.round_trips),
        ),
        Step(
            f"64-byte latency, {args.latency_runs} runs of {args.latency_round_trips:,}",
            lambda: _latency(hosts, args.latency_runs, args.latency_round_trips),
        ),
        Step(
            f"16 MiB echo, {args.echoes} times, every byte compared",
            lambda: _echo(hosts, args.echoes),
        ),
    ]


def mlx_step(all_sum: Callable[[int], float]) -> Step:
    """The function sums that many MiB, checks the sum, and returns its seconds."""

    def run() -> str:
        megabits = (MLX_MEBIBYTES << 20) * 8 / all_sum(MLX_MEBIBYTES) / 1e6
        return f"{output.number(megabits)} Mbit/s, correct"

    return Step(f"MLX ring `all_sum`, {MLX_MEBIBYTES} MiB, over IP", run)


def _attempt(step: Step) -> Outcome:
    output.say(f"gate: {step.title}")
    try:
        outcome = Outcome(step.title, step.run(), passed=True)
    except LabError as error:
        outcome = Outcome(step.title, str(error), passed=False)
    output.say(f"gate:   {outcome.result}")
    return outcome


def _accounting(added: Ledger, in_lab: bool) -> str:
    if problems := recovery.problems(added, in_lab):
        raise LabError("; ".join(problems))
    rescues, resends = added.total("rx_rescued"), added.total("retransmits")
    return f"{rescues:,} rescues, {resends:,} resends, no error; the counters agree"


def run(hosts: Hosts, all_steps: Sequence[Step], seed: int = 1) -> Report:
    """A step that fails does not stop the next, and the accounting covers them all."""
    title = "Recovery accounting"
    outcomes: list[Outcome] = []
    try:
        with recovery.under_faults(hosts, seed) as added:
            outcomes += map(_attempt, all_steps)
    except LabError as error:
        return Report([*outcomes, Outcome(title, str(error), passed=False)], Ledger())
    outcomes.append(_attempt(Step(title, lambda: _accounting(added, bool(hosts.lab)))))
    return Report(outcomes, added)
