# SPDX-License-Identifier: GPL-2.0
"""Trials that count what wakes or holds a CPU, in guests that have two.

The polling thread is on at one end at a time, and counted there. Two threads and two programs that
all spun would need four host cores, or leave gaps in which the threads fall asleep.
"""

import contextlib
import dataclasses
from collections.abc import Iterator, Sequence

from tbvlab import Lab, LabError, kprobes

from . import costs, exchanges, model, modules
from .contenders import RELEASED
from .hosts import BOTH, SERVER
from .tools import Reading
from .trials import Boot, LabTrial, Setting

WAKE_UPS, INTERRUPTS, WAITS = "wake-ups/MiB", "interrupts/exchange", "waits/send"
THREAD = f"{modules.PARAMETERS}/poll_thread"
AUTO, OFF, ON = -1, 0, 1
# The first runs on a CPU that another has woken, and the second wakes the thread.
WAKE_CPU, WAKE_THREAD = "wake_here", "tbv_poll_thread_wake"
OUR_WAIT, RELEASED_WAIT = "tbv_peer_await_answer", "tbv_link_await_answer"


@contextlib.contextmanager
def _thread(lab: Lab, host: str, state: int) -> Iterator[None]:
    lab.sh(host, f"echo {state} >{THREAD}")
    try:
        yield
    finally:
        lab.sh(host, f"echo {AUTO} >{THREAD}")


@dataclasses.dataclass(frozen=True)
class TwoCpuTrial(LabTrial):
    thread: bool = False
    boot = Boot.TWO_CPUS

    def titled(self, what: str) -> str:
        return f"{what}, two CPUs" + (", thread on" if self.thread else "")

    def thread_at(self, lab: Lab, host: str) -> contextlib.AbstractContextManager[None]:
        return _thread(lab, host, ON) if self.thread else contextlib.nullcontext()


class WakeUps(TwoCpuTrial):
    @property
    def title(self) -> str:
        return self.titled("wake-ups during ib_write_bw, 1 MiB")

    def _count(self, setting: Setting, hosts: Sequence[str]) -> float:
        wakers = [WAKE_CPU, WAKE_THREAD] if self.thread else [WAKE_CPU]
        with kprobes.counting(setting.lab, hosts, wakers) as calls:
            # A longer one, because its set-up wakes CPUs too.
            counts = costs.transfer(setting, self.contender, scale=2)
        for host in hosts if self.thread else []:
            costs.seen(calls[host][WAKE_THREAD], f"wake-up of the thread on {host}")
        return max(sum(calls[host].values()) for host in hosts) / costs.mebibytes(counts)

    def run(self, setting: Setting) -> Reading:
        if any(int(cpus) < 2 for cpus in setting.hosts.on_both("nproc")):
            raise LabError("a guest with one CPU has no other to wake")
        if not self.thread:
            return {WAKE_UPS: self._count(setting, BOTH)}
        ends = []
        for host in BOTH:
            with self.thread_at(setting.lab, host):
                ends.append(self._count(setting, [host]))
        return {WAKE_UPS: max(ends)}


class ExchangeInterrupts(TwoCpuTrial):
    """Both programs sleep. The few interrupts of their set-up are counted too."""

    @property
    def title(self) -> str:
        return self.titled("interrupts during exchanges of 20 KB")

    def run(self, setting: Setting) -> Reading:
        rounds, options = 5 * setting.exchanges, ["--sleep", "--warm-up", 0]
        with self.thread_at(setting.lab, SERVER), model.counting(setting.lab) as counts:
            exchanges.run(setting, BOTH, rounds, [options, options])
        costs.seen(model.larger(counts, "interrupts"), "interrupt at either end")
        return {INTERRUPTS: counts["interrupts"][SERVER] / rounds}


class SendWaits(TwoCpuTrial):
    """The counted end's program spins, since no send waits for one that sleeps."""

    @property
    def title(self) -> str:
        return self.titled("waits in ibv_post_send during a ping-pong")

    def _count(self, setting: Setting, rounds: int) -> int:
        wait = RELEASED_WAIT if self.contender == RELEASED else OUR_WAIT
        options = ["--ping-pong", "--size", 64, "--warm-up", 0]
        with kprobes.counting(setting.lab, [SERVER], [wait]) as calls:
            exchanges.run(setting, BOTH, rounds, [options, [*options, "--sleep"]])
        return calls[SERVER][wait]

    def run(self, setting: Setting) -> Reading:
        rounds, what = 2 * setting.exchanges, "wait in a ping-pong without the thread"
        if not self.thread:
            return {WAITS: costs.seen(self._count(setting, rounds), what) / rounds}
        # No wait with the thread means something only if the same traffic waits without it.
        with _thread(setting.lab, SERVER, OFF):
            costs.seen(self._count(setting, rounds), what)
        with self.thread_at(setting.lab, SERVER):
            return {WAITS: self._count(setting, rounds) / rounds}
