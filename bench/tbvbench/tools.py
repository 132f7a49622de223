# SPDX-License-Identifier: GPL-2.0
"""Runs perftest and iperf3, and reads their figures."""

import json
import math
import re
from typing import NamedTuple

from tbvlab import LabError

from .hosts import Hosts

MICROSECONDS, MEGABITS, MESSAGES = "µs", "Mbit/s", "messages/s"
MEBIBYTE = 1 << 20
IPERF_PORT = 5201
PATIENCE = 30
# Twice the module's largest window. More would only take longer to drain.
BYTES_POSTED = 8 * MEBIBYTE
MIN_DEPTH, MAX_DEPTH = 2, 128

# One run's figures, by unit.
Reading = dict[str, float]


class Untimed(LabError):
    """perftest takes its clock for 0 MHz when it is interrupted while measuring that clock."""


class Device(NamedTuple):
    """An RDMA device, as the options that select it on each host."""

    server_options: list[object]
    client_options: list[object]

    def commands(self, *words: object) -> tuple[list[object], list[object]]:
        return [*words, *self.server_options], [*words, *self.client_options]


def _columns(printed: str, wanted: int) -> list[float]:
    found = re.search(r"^ *#bytes.*\n((?:[ \t]+(?:[\d.]+|inf))+)", printed, re.MULTILINE)
    columns = [float(word) for word in found[1].split()] if found else []
    if len(columns) < wanted or not columns[1]:
        raise LabError(f"perftest reported no completed message:\n{printed[-1000:]}")
    return columns[:wanted]


def _timed(figure: float) -> float:
    if not 0 < figure < math.inf:
        raise Untimed("perftest completed its messages but could not time them")
    return figure


def parse_latency(printed: str) -> Reading:
    _size, _count, _least, _most, typical = _columns(printed, 5)
    return {MICROSECONDS: _timed(typical)}


def parse_bandwidth(printed: str) -> Reading:
    size, _count, _peak, mebibytes, millions = _columns(printed, 5)
    # It prints hundredths of a MiB and whole messages. Take the finer of the two.
    messages = _timed(millions * 1e6 if size < MEBIBYTE / 100 else mebibytes * MEBIBYTE / size)
    return {MEGABITS: messages * size * 8 / 1e6, MESSAGES: messages}


def latency(
    hosts: Hosts, device: Device, verb: str, size: int, count: int, *options: object
) -> Reading:
    commands = device.commands(f"ib_{verb}_lat", "-F", "-s", size, "-n", count, *options)
    return parse_latency(hosts.pair(*commands, timeout=PATIENCE + count / 10)[1])


def bandwidth_command(verb: str, size: int) -> list[object]:
    depth = min(max(BYTES_POSTED // size, MIN_DEPTH), MAX_DEPTH)
    return [f"ib_{verb}_bw", "-F", "-N", "-s", size, "-t", depth]


def bandwidth(hosts: Hosts, device: Device, verb: str, size: int, seconds: int) -> Reading:
    commands = device.commands(*bandwidth_command(verb, size), "-D", seconds, "-f", 0)
    return parse_bandwidth(hosts.pair(*commands, timeout=PATIENCE + seconds)[1])


def tcp(hosts: Hosts, address: str, seconds: int) -> Reading:
    server = ["iperf3", "--server", "--one-off", "--bind", address]
    client = ["iperf3", "--json", "--time", seconds, "--client", address]
    report = json.loads(hosts.pair(server, client, IPERF_PORT, PATIENCE + seconds)[1])
    if "error" in report:
        raise LabError(f"iperf3: {report['error']}")
    if not (bits := report["end"]["sum_received"]["bits_per_second"]):
        raise LabError("iperf3 received nothing")
    return {MEGABITS: bits / 1e6}
