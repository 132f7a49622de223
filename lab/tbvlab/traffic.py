# SPDX-License-Identifier: GPL-2.0
"""Runs tbv-traffic (tests/lab/programs/traffic), which compares every byte that it sends."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from .api import Lab
from .errors import LabError
from .job import DEFAULT_TIMEOUT, Job

# The rates seen on real hardware.
FIELD_FAULTS = ("--drop", "1/300", "--lose-irq", "1/280")
SILENCE_SECONDS = 30

Report = dict[str, Any]


def report(job: Job, timeout: float = DEFAULT_TIMEOUT) -> Report:
    """Wait for one end, and return its JSON with the exit status added as `exit`."""
    ended = job.wait(timeout, check=False)
    if not ended.stdout:
        raise LabError(f"tbv-traffic ended with status {ended.returncode}: {ended.stderr}")
    return {**json.loads(ended.stdout), "exit": ended.returncode}


class Traffic(NamedTuple):
    server: Job
    client: Job

    def connected(self) -> "Traffic":
        for job in self:
            job.wait_for_output("connected")
        return self

    def finish(self, timeout: float = DEFAULT_TIMEOUT) -> Report:
        """Return the client's report if both ends succeed, and raise if not."""
        client, server = report(self.client, timeout), report(self.server, timeout)
        if client["exit"] or server["exit"] or client["sent"] != server["received"]:
            raise LabError(f"tbv-traffic failed\nclient: {client}\nserver: {server}")
        return client


def start(lab: Lab, options: str, hosts: Sequence[str] = ("a", "b")) -> Traffic:
    """Start the server on the first host and the client on the second."""
    command = ["tbv-traffic", "--timeout", SILENCE_SECONDS * lab.slowdown, *options.split()]
    return Traffic(lab.start(hosts[0], *command), lab.start(hosts[1], *command, hosts[0]))


def run(
    lab: Lab, options: str, hosts: Sequence[str] = ("a", "b"), timeout: float = DEFAULT_TIMEOUT
) -> Report:
    return start(lab, options, hosts).finish(timeout)
