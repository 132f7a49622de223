# SPDX-License-Identifier: GPL-2.0
"""The runs that the benchmark repeats. Equal trials are run once, whichever rows want them."""

import abc
import contextlib
import dataclasses
import enum
import re
import time
from collections.abc import Iterator
from typing import ClassVar, NamedTuple

from tbvlab import Lab, LabError, wait_until
from tbvlab.ledger import PARTNER

from . import guests, model, output, tools
from .contenders import RELEASED, Contenders
from .hosts import BOTH, CLIENT, DEVICE, SERVER, VERBS_PORT, Hosts
from .modules import PARAMETERS, Modules
from .tools import MEBIBYTE, Reading

INTERRUPTS, READS, FRAMES, POLLS = "interrupts/MiB", "reads/MiB", "frames/s", "polls/s"
RAILS = f"{PARAMETERS}/rails"
RAIL_RATE = "150M"
CROWD_PATIENCE = 180
# The fewest messages that perftest sends, and the most.
MIN_COUNT, MAX_COUNT = 5, 100_000_000
# A latency run of larger messages is shortened in proportion.
FULL_COUNT_SIZE = 16 << 10


class Boot(enum.Enum):
    PAIR = "two hosts"
    TWO_CPUS = "two hosts with two CPUs each"
    TRIANGLE = "three hosts"
    RING = "a ring of four hosts"


class Setting(NamedTuple):
    hosts: Hosts
    contenders: Contenders
    seconds: int  # of a bandwidth run
    exchanges: int  # in a latency run
    modules: Modules | None = None  # only in the lab

    @property
    def lab(self) -> Lab:
        assert self.hosts.lab
        return self.hosts.lab


@dataclasses.dataclass(frozen=True)
class Trial(abc.ABC):
    contender: str
    boot: ClassVar[Boot] = Boot.PAIR

    @property
    @abc.abstractmethod
    def title(self) -> str: ...

    @abc.abstractmethod
    def run(self, setting: Setting) -> Reading: ...

    def possible(self, setting: Setting) -> bool:
        return self.contender in setting.contenders.devices

    def prepare(self, setting: Setting) -> None:
        if setting.modules:
            setting.modules.select(release=self.contender == RELEASED)

    def __str__(self) -> str:
        return f"{self.contender}: {self.title}"


class LabTrial(Trial):
    def possible(self, setting: Setting) -> bool:
        found = {*setting.contenders.devices, *setting.contenders.addresses}
        return bool(setting.hosts.lab) and self.contender in found


@dataclasses.dataclass(frozen=True)
class Latency(Trial):
    verb: str
    size: int

    @property
    def title(self) -> str:
        return f"ib_{self.verb}_lat, {output.size(self.size)}"

    def run(self, setting: Setting) -> Reading:
        count = setting.exchanges * FULL_COUNT_SIZE // max(self.size, FULL_COUNT_SIZE)
        device = setting.contenders.devices[self.contender]
        return tools.latency(setting.hosts, device, self.verb, self.size, max(count, MIN_COUNT))


@dataclasses.dataclass(frozen=True)
class Bandwidth(Trial):
    verb: str
    size: int

    @property
    def title(self) -> str:
        return f"ib_{self.verb}_bw, {output.size(self.size)}"

    def run(self, setting: Setting) -> Reading:
        device = setting.contenders.devices[self.contender]
        return tools.bandwidth(setting.hosts, device, self.verb, self.size, setting.seconds)


class Tcp(Trial):
    title = "iperf3"

    def possible(self, setting: Setting) -> bool:
        return self.contender in setting.contenders.addresses

    def run(self, setting: Setting) -> Reading:
        address = setting.contenders.addresses[self.contender]
        return tools.tcp(setting.hosts, address, setting.seconds)


@dataclasses.dataclass(frozen=True)
class ManyQps(Trial):
    qps: int
    size: int

    @property
    def title(self) -> str:
        return f"ib_write_bw, {output.size(self.size)}, {self.qps} QPs"

    def run(self, setting: Setting) -> Reading:
        # The QPs finish their messages in waves, which a timed run would cut through.
        count = max(MIN_COUNT, setting.exchanges // 1000)
        words = ["ib_write_bw", "-F", "-N", "-s", self.size, "-q", self.qps, "-t", 2, "-n", count]
        commands = setting.contenders.devices[self.contender].commands(*words)
        return tools.parse_bandwidth(setting.hosts.pair(*commands)[1])


@contextlib.contextmanager
def bulk_transfer(hosts: Hosts, device: tools.Device, size: int) -> Iterator[None]:
    """Messages of that size go from the client to the server all through the block."""

    def sent() -> int:
        return int(hosts.on(CLIENT, "cat", counter))

    counter = f"/sys/class/infiniband/{DEVICE}/ports/1/hw_counters/verbs_tx_bytes"
    port, before = VERBS_PORT + 1, sent()
    # It sleeps on events: if it spun, the scheduler's time slices would be the latency.
    words = [*tools.bandwidth_command("send", size), "-e", "-n", MAX_COUNT]
    with hosts.running(*device.commands(*words, "-p", port), port) as bulk:
        wait_until(lambda: sent() > before or not bulk[1].running, "the bulk transfer")
        yield
        for process in bulk:
            if not process.running:
                process.wait()
                raise LabError("the bulk transfer ended early")


@dataclasses.dataclass(frozen=True)
class BesideBulk(Trial):
    bulk_size: int

    @property
    def title(self) -> str:
        return f"ib_send_lat, 64 B, beside messages of {output.size(self.bulk_size)}"

    def run(self, setting: Setting) -> Reading:
        hosts, device = setting.hosts, setting.contenders.devices[self.contender]
        with bulk_transfer(hosts, device, self.bulk_size):
            return tools.latency(hosts, device, "send", 64, max(setting.exchanges // 10, MIN_COUNT))


@dataclasses.dataclass(frozen=True)
class BesideWaiting(LabTrial):
    """Each of the QPs has a message for which no receive is ever posted."""

    transport: str
    qps: int

    @property
    def title(self) -> str:
        return f"ib_send_lat, 64 B, beside {self.qps} waiting {self.transport} QPs"

    def run(self, setting: Setting) -> Reading:
        lab, command = setting.lab, ["tbv-crowd", self.transport.lower(), self.qps, 1]
        with contextlib.ExitStack() as stack:
            crowd = [lab.start(SERVER, *command), lab.start(CLIENT, *command, SERVER)]
            for job in crowd:
                stack.callback(job.stop)
            for job in crowd:
                job.wait_for_output("waiting", CROWD_PATIENCE)
            time.sleep(setting.seconds)
            reading = Latency(self.contender, "send", 64).run(setting)
            for job in crowd:
                if not job.running:
                    job.wait()
                    raise LabError("the waiting QPs failed")
        return reading


class Lossy(LabTrial):
    title = "ib_write_bw, 1 MiB, 1 drop in 300"

    def run(self, setting: Setting) -> Reading:
        with guests.cable_set(setting.lab, "--drop", "1/300"):
            return Bandwidth(self.contender, "write", MEBIBYTE).run(setting)


@contextlib.contextmanager
def _rails(lab: Lab, count: int) -> Iterator[None]:
    def change(setting: int, expected: int) -> None:
        lab.on_all("sh", "-c", f"echo {setting} >{RAILS}")
        lab.wait_until(
            lambda: all(lab.counters(host).rails_up(PARTNER[host]) == expected for host in BOTH),
            f"{expected} rails",
            tools.PATIENCE,
        )

    usual = lab.counters(CLIENT).rails_up(PARTNER[CLIENT])
    try:
        change(count, count)
        yield
    finally:
        change(0, usual)


@dataclasses.dataclass(frozen=True)
class HeldRails(LabTrial):
    rails: int

    @property
    def title(self) -> str:
        return f"ib_write_bw, 64 KiB, rails={self.rails} at {RAIL_RATE}bit/s each"

    def run(self, setting: Setting) -> Reading:
        with _rails(setting.lab, self.rails), guests.cable_set(setting.lab, "--rate", RAIL_RATE):
            return Bandwidth(self.contender, "write", 64 << 10).run(setting)


class BulkCosts(LabTrial):
    title = "the model's counts during ib_write_bw, 1 MiB"

    def run(self, setting: Setting) -> Reading:
        with model.counting(setting.lab) as counts:
            Bandwidth(self.contender, "write", MEBIBYTE).run(setting)
        mebibytes = model.larger(counts, "bytes") / MEBIBYTE
        return {
            INTERRUPTS: model.larger(counts, "interrupts") / mebibytes,
            READS: model.larger(counts, "reads") / mebibytes,
        }


class Idle(LabTrial):
    title = "an idle link"

    def run(self, setting: Setting) -> Reading:
        def counts() -> model.Counts:
            # Every poll of the module's, by timer or by interrupt, runs in this softirq.
            lines = setting.hosts.on_both("grep", "NET_RX", "/proc/softirqs")
            polls = [sum(map(int, re.findall(r"\d+", line))) for line in lines]
            return model.read(setting.lab) | {"polls": dict(zip(BOTH, polls, strict=True))}

        assert setting.modules
        setting.modules.settle()
        time.sleep(1)
        before, start = counts(), time.monotonic()
        time.sleep(2 * setting.seconds)
        rise, seconds = model.rise(before, counts()), time.monotonic() - start
        return {
            FRAMES: model.larger(rise, "frames") / seconds,
            POLLS: model.larger(rise, "polls") / seconds,
        }
