# SPDX-License-Identifier: GPL-2.0
"""Runs the benchmark's trials in rounds, and judges and prints what they measured."""

import argparse
import collections
import statistics
import time
from typing import Any, NamedTuple

from tbvlab import LabError

from . import output, rows
from .contenders import OURS
from .rows import Check
from .tools import MEGABITS, MICROSECONDS, Reading, Untimed
from .trials import Setting, Trial


class Verdict(NamedTuple):
    value: float | None
    met: str


class Results:
    def __init__(self, names: list[str]) -> None:
        self.names = names
        self.readings: dict[Trial, list[Reading]] = collections.defaultdict(list)
        self.failures: dict[Trial, list[str]] = collections.defaultdict(list)

    @property
    def ours_failed(self) -> bool:
        return any(errors for trial, errors in self.failures.items() if trial.contender == OURS)

    def samples(self, trial: Trial, unit: str) -> list[float]:
        return [reading[unit] for reading in self.readings.get(trial, [])]

    def judge(self, check: Check) -> Verdict:
        """A contender's failed run is left out of its median. One of ours fails the row."""
        if any(self.failures.get(trial) for trial in check.trials if trial.contender == OURS):
            return Verdict(None, "FAILED")
        judged = [check.trial] if check.absolute else check.trials
        samples = [self.samples(trial, check.unit) for trial in judged]
        if not all(samples):
            return Verdict(None, "not judged")
        value = statistics.median(samples[0])
        if len(samples) > 1:
            value /= statistics.median(samples[1])
        if check.relation == rows.NO_TARGET:
            return Verdict(value, "no target")
        met = rows.RELATIONS[check.relation](value, check.target)
        return Verdict(value, "yes" if met else "NO")

    def _figure(self, trial: Trial, unit: str) -> str:
        samples, failed = self.samples(trial, unit), len(self.failures.get(trial, []))
        parts = [output.spread(samples, unit)] if samples else []
        return ", ".join([*parts, f"{failed} failed"] if failed else parts) or "not run"

    def _row(self, check: Check) -> list[str]:
        value, met = self.judge(check)
        beside = ratio = ""
        if check.reference:
            beside = f"{check.reference_name}: {self._figure(check.reference, check.unit)}"
            ratio = "" if value is None or check.absolute else output.number(value)
        ours = self._figure(check.trial, check.unit)
        return [check.title, ours, beside, ratio, check.goal, met]

    def _sweep_table(self) -> str:
        columns = [
            (f"{title}, {contender}", kind, contender, unit)
            for title, kind, unit in (
                ("`ib_send_lat`", rows.sweep_latency, MICROSECONDS),
                ("`ib_write_bw`", rows.sweep_bandwidth, MEGABITS),
            )
            for contender in rows.SWEEP_CONTENDERS
        ]
        lines = [
            [output.size(size), *(self._figure(kind(c, size), u) for _, kind, c, u in columns)]
            for size in rows.SWEEP_SIZES
        ]
        return output.table(["Size", *(column[0] for column in columns)], lines)

    def markdown(self) -> str:
        parts = []
        if checks := rows.checks(self.names):
            headings = ["Measure", OURS, "Beside", "Ratio", "Target", "Met"]
            parts.append(output.table(headings, map(self._row, checks)))
        if rows.SWEEP in self.names:
            parts.append(self._sweep_table())
        failures = [[str(trial), error] for trial, all_ in self.failures.items() for error in all_]
        if failures:
            parts.append(output.table(["Failed run", "Error"], failures))
        return "\n\n".join(parts)

    def to_json(self) -> dict[str, Any]:
        return {
            "readings": {str(trial): readings for trial, readings in self.readings.items()},
            "failures": {str(trial): errors for trial, errors in self.failures.items()},
            "checks": [
                {
                    "title": check.title,
                    "trials": [str(trial) for trial in check.trials],
                    "unit": check.unit,
                    "target": check.goal,
                    **self.judge(check)._asdict(),
                }
                for check in rows.checks(self.names)
            ],
        }


def add_options(parser: argparse.ArgumentParser, exchanges: int) -> None:
    group = parser.add_argument_group("the benchmark")
    listed = f"any of: {', '.join(rows.NAMES)}"
    group.add_argument(
        "--only", nargs="+", choices=rows.NAMES, default=rows.NAMES, metavar="ROW", help=listed
    )
    for flag, default, meaning in (
        ("--rounds", 3, "times that every run is repeated"),
        ("--seconds", 2, "of each bandwidth run"),
        ("--exchanges", exchanges, "in each latency run"),
    ):
        text = f"{meaning} (default {default})"
        group.add_argument(flag, type=output.positive, default=default, metavar="N", help=text)


def _read(trial: Trial, setting: Setting) -> Reading:
    trial.prepare(setting)
    try:
        return trial.run(setting)
    except Untimed as error:
        output.say(f"  {trial}: {error}; once more")
        return trial.run(setting)


def run_rounds(results: Results, setting: Setting, wanted: list[Trial], rounds: int) -> None:
    trials = [trial for trial in wanted if trial.possible(setting)]
    for number in range(1, rounds + 1):
        output.say(f"bench: round {number} of {rounds}")
        for trial in trials:
            start = time.monotonic()
            try:
                reading = _read(trial, setting)
                results.readings[trial].append(reading)
                shown = ", ".join(f"{output.number(v)} {unit}" for unit, v in reading.items())
            except LabError as error:
                results.failures[trial].append(str(error))
                shown = f"failed: {error}"
            output.say(f"  {time.monotonic() - start:4.1f} s  {trial}: {shown}")
        # So that no contender always runs first.
        trials.reverse()


def measure(setting: Setting, names: list[str], rounds: int) -> Results:
    results = Results(names)
    run_rounds(results, setting, rows.trials(names), rounds)
    return results
