# SPDX-License-Identifier: GPL-2.0
"""Trials that count, from outside the module, what takes time on real machines."""

import contextlib
import dataclasses

from tbvlab import LabError, kprobes

from . import guests, model, modules, tools
from .contenders import RELEASED
from .hosts import BOTH
from .tools import MEBIBYTE, Reading
from .trials import LabTrial, Setting

WRITES, LOCKS, MAPPINGS = "writes/MiB", "locks/frame", "mappings/rail"
# A transfer has this many for each second that a bandwidth run lasts.
MEBIBYTES_A_SECOND = 32
# Each of these takes a ring's lock once.
STOCK_LOCKERS = ("__tb_ring_enqueue", "tb_ring_poll", "tb_ring_poll_complete", "ring_msix")
OUR_LOCKERS = ("tbv_descriptors_write", "tbv_descriptors_reap", "tbv_descriptors_check")
# The first maps buffers, and the second a ring's descriptors.
MAPPERS = ("dma_map_page_attrs", "dma_alloc_attrs")


def seen(count: int, what: str) -> int:
    """For a count that is zero only if the counting is broken."""
    if count <= 0:
        raise LabError(f"counted no {what}, so the count cannot be trusted")
    return count


def transfer(setting: Setting, contender: str, scale: int = 1) -> model.Counts:
    """Write messages of 1 MiB, and return the model's counts."""
    count = scale * MEBIBYTES_A_SECOND * setting.seconds
    words = [*tools.bandwidth_command("write", MEBIBYTE), "-n", count]
    commands = setting.contenders.devices[contender].commands(*words)
    with model.counting(setting.lab) as counts:
        setting.hosts.pair(*commands, timeout=tools.PATIENCE + count)
    if mebibytes(counts) < count:
        raise LabError(f"the cable carried less than the {count} MiB that were written")
    return counts


def mebibytes(counts: model.Counts) -> float:
    return model.larger(counts, "bytes") / MEBIBYTE


@dataclasses.dataclass(frozen=True)
class CountedTransfer(LabTrial):
    rate: str = ""  # of each rail, if the cable is to be slower than the CPUs

    @property
    def load(self) -> str:
        return "ib_write_bw, 1 MiB" + (f", rails at {self.rate}bit/s" if self.rate else "")

    def transfer(self, setting: Setting) -> model.Counts:
        slowed = guests.cable_set(setting.lab, "--rate", self.rate)
        with slowed if self.rate else contextlib.nullcontext():
            return transfer(setting, self.contender)


class RegisterWrites(CountedTransfer):
    @property
    def title(self) -> str:
        return f"register writes during {self.load}"

    def run(self, setting: Setting) -> Reading:
        counts = self.transfer(setting)
        writes = [seen(counts["writes"][host], f"register write on {host}") for host in BOTH]
        return {WRITES: max(writes) / mebibytes(counts)}


class RingLocks(CountedTransfer):
    @property
    def title(self) -> str:
        return f"ring locks during {self.load}"

    def run(self, setting: Setting) -> Reading:
        lockers = STOCK_LOCKERS if self.contender == RELEASED else STOCK_LOCKERS + OUR_LOCKERS
        with kprobes.counting(setting.lab, BOTH, lockers) as calls:
            counts = self.transfer(setting)
        for host in BOTH:
            posted = calls[host]["__tb_ring_enqueue"]
            reaped = calls[host]["tb_ring_poll"] + calls[host].get("tbv_descriptors_reap", 0)
            seen(min(posted, reaped), f"call that posts frames, or none that reaps, on {host}")
        # Each frame passes through one ring at each end.
        frames = sum(counts["frames"].values())
        return {LOCKS: max(sum(calls[host].values()) for host in BOTH) / frames}


class Mappings(LabTrial):
    """Whatever else is mapped meanwhile, as for the control channel, counts against the rails."""

    title = "DMA mappings while the module loads"

    def run(self, setting: Setting) -> Reading:
        assert setting.modules
        setting.modules.unload()
        with kprobes.counting(setting.lab, BOTH, MAPPERS) as calls:
            setting.modules.load(self.contender == RELEASED)
        made = [
            sum(seen(calls[host][name], f"call of {name} on {host}") for name in MAPPERS)
            for host in BOTH
        ]
        return {MAPPINGS: max(made) / modules.RAILS}
