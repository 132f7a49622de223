# SPDX-License-Identifier: GPL-2.0
"""Trials on a ring of four, where b is the server's neighbour and c is opposite it."""

import contextlib
import dataclasses
from collections.abc import Iterator

from tbvlab import Job, Lab

from . import guests, tools
from .hosts import CLIENT, SERVER
from .modules import PARAMETERS
from .tools import MEBIBYTE, Reading
from .trials import MIN_COUNT, Bandwidth, Boot, LabTrial, Latency, Setting, Trial, bulk_transfer

CABLES = "a-b,b-c,c-d,a-d"
OPPOSITE = "c"
# For each of a cable's four rails. Four emulated guests on two cores fill two such cables easily.
RAIL_RATE = "10M"


class Opposites(guests.Guests):
    """The client is the host opposite the server."""

    def start(self, host: str, *command: object) -> Job:
        return super().start(OPPOSITE if host == CLIENT else host, *command)


def _wait_for_routes(lab: Lab, count: int) -> None:
    def reached() -> bool:
        ends = ((SERVER, OPPOSITE), (OPPOSITE, SERVER))
        return all(len(lab.counters(host).routes(peer)) == count for host, peer in ends)

    lab.wait_until(reached, f"{count} routes between opposite hosts", tools.PATIENCE)


@contextlib.contextmanager
def _relaying_off(lab: Lab) -> Iterator[None]:
    try:
        lab.on_all("sh", "-c", f"echo 0 >{PARAMETERS}/relay")
        _wait_for_routes(lab, 0)
        yield
    finally:
        lab.on_all("sh", "-c", f"echo 1 >{PARAMETERS}/relay")


@dataclasses.dataclass(frozen=True)
class RingTrial(LabTrial):
    boot = Boot.RING

    def prepare(self, setting: Setting) -> None:
        super().prepare(setting)
        _wait_for_routes(setting.lab, 2)


@dataclasses.dataclass(frozen=True)
class HeldRing(RingTrial):
    opposite: bool

    @property
    def title(self) -> str:
        client = "the opposite host" if self.opposite else "a neighbour"
        return f"ib_write_bw, 64 KiB, from {client}, at {RAIL_RATE}bit/s for each rail"

    def run(self, setting: Setting) -> Reading:
        lab = setting.lab
        with contextlib.ExitStack() as stack:
            for cable in lab.shape.all_cables:
                stack.enter_context(guests.cable_set(lab, "--rate", RAIL_RATE, cable=cable.name))
            between = setting._replace(hosts=Opposites(lab)) if self.opposite else setting
            reading = Bandwidth(self.contender, "write", 64 << 10).run(between)
        return reading


@dataclasses.dataclass(frozen=True)
class Neighbours(RingTrial):
    measure: Trial
    relay: bool

    @property
    def title(self) -> str:
        return f"{self.measure.title}, between neighbours with relay={self.relay:d}"

    def run(self, setting: Setting) -> Reading:
        if self.relay:
            return self.measure.run(setting)
        with _relaying_off(setting.lab):
            return self.measure.run(setting)


@dataclasses.dataclass(frozen=True)
class BesideRelayed(RingTrial):
    """One of the bulk transfer's two routes goes through the client and over its cable."""

    measure: Latency | Bandwidth

    @property
    def title(self) -> str:
        return f"{self.measure.title}, between neighbours beside relayed traffic"

    def run(self, setting: Setting) -> Reading:
        device = setting.contenders.devices[self.contender]
        shorter = setting._replace(exchanges=max(setting.exchanges // 10, MIN_COUNT))
        with bulk_transfer(Opposites(setting.lab), device, MEBIBYTE):
            return self.measure.run(shorter)
