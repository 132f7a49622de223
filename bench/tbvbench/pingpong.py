# SPDX-License-Identifier: GPL-2.0
"""Runs rdma-core's ibv_uc_pingpong."""

import re
from typing import NamedTuple

from tbvlab import LabError

from .hosts import DEVICE, GID_INDEX, TIMEOUT, Hosts

# A round trip takes about 1 ms under emulation. Only a frozen run meets this.
PATIENCE_PER_ROUND_TRIP = 0.02


class PingPong(NamedTuple):
    seconds: float
    megabits: float
    round_trip_us: float


def command(size: int, round_trips: int) -> list[object]:
    return ["ibv_uc_pingpong", "-d", DEVICE, "-g", GID_INDEX, "-c", "-s", size, "-n", round_trips]


def parse(printed: str, round_trips: int) -> PingPong:
    # The program says this and still ends with status 0.
    if "invalid data" in printed:
        raise LabError("ibv_uc_pingpong received invalid data")
    totals = rf"([\d.]+) seconds = ([\d.]+) Mbit/sec\n{round_trips} iters in .* = ([\d.]+) usec"
    if not (found := re.search(totals, printed)):
        raise LabError(f"ibv_uc_pingpong did not report {round_trips} round trips:\n{printed}")
    return PingPong(*map(float, found.groups()))


def run(hosts: Hosts, size: int, round_trips: int) -> PingPong:
    words = command(size, round_trips)
    timeout = TIMEOUT + round_trips * PATIENCE_PER_ROUND_TRIP
    server, client = hosts.pair(words, [*words, hosts.server_address], timeout=timeout)
    parse(server, round_trips)
    return parse(client, round_trips)
