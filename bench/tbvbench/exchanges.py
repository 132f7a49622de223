# SPDX-License-Identifier: GPL-2.0
"""Trials of inference's traffic: 20 KB to and from every other host, then a pause."""

import contextlib
import json
from collections.abc import Sequence

from tbvlab import LabError

from . import triangle
from .contenders import TCP
from .hosts import BOTH
from .tools import MICROSECONDS, PATIENCE, Reading
from .trials import Boot, LabTrial, Setting

TAIL = "µs p99"
PROGRAM = "tbv-exchange"
# perftest's options, as this program spells them.
SPELLING: dict[object, str] = {"-d": "--device", "-x": "--gid-index"}


def parse(reports: Sequence[str], rounds: int) -> Reading:
    """The slowest rank's figures."""
    ranks = [json.loads(report) for report in reports]
    if any(rank["rounds"] != rounds for rank in ranks):
        raise LabError(f"{PROGRAM} did not report {rounds} rounds")
    return {
        MICROSECONDS: max(rank["median_us"] for rank in ranks),
        TAIL: max(rank["p99_us"] for rank in ranks),
    }


def run(
    setting: Setting, addresses: Sequence[str], rounds: int, options: Sequence[Sequence[object]]
) -> Reading:
    """Each of the lab's hosts is a rank, with its address and its own options."""
    lab, jobs = setting.lab, []
    with contextlib.ExitStack() as stack:
        for rank, (host, own) in enumerate(zip(lab.hosts, options, strict=True)):
            # A rank that called one that did not listen yet would add traffic of its own.
            words = [PROGRAM, "--rank", rank, "--rounds", rounds, *own, *addresses]
            last = host == lab.hosts[-1]
            jobs.append(lab.start(host, *words) if last else lab.serve(host, *words))
            stack.callback(jobs[-1].stop)
        reports = [job.wait(PATIENCE + rounds / 10).stdout for job in jobs]
    return parse(reports, rounds)


class Exchange(LabTrial):
    title = "20 KB each way, then a pause"

    def run(self, setting: Setting) -> Reading:
        rounds, found = 2 * setting.exchanges, setting.contenders
        # Only the first rank's address is ever called.
        if self.contender == TCP:
            return run(setting, [found.addresses[TCP], BOTH[1]], rounds, [["--tcp"]] * 2)
        device = found.devices[self.contender]
        *asking, address = device.client_options
        options = [
            [SPELLING.get(word, word) for word in words]
            for words in (device.server_options, asking)
        ]
        return run(setting, [str(address), BOTH[1]], rounds, options)


class AllToAll(LabTrial):
    """The ranks sleep: with more spinning guests than the host has cores, it times the host."""

    title = "20 KB to and from each of two hosts, then a pause"
    boot = Boot.TRIANGLE

    def run(self, setting: Setting) -> Reading:
        hosts = addresses = setting.lab.hosts
        options = ["--sleep"]
        if self.contender == TCP:
            addresses = list(triangle.ADDRESSES.values())
            options.append("--tcp")
        return run(setting, addresses, 2 * setting.exchanges, [options] * len(hosts))
