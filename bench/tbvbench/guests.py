# SPDX-License-Identifier: GPL-2.0
"""The lab's guests as the two hosts."""

import contextlib
from collections.abc import Iterator

from tbvlab import Job, Lab, LabError, Shape, console
from tbvlab.ledger import CABLE, Ledger

from .hosts import Hosts


class Guests(Hosts):
    lab: Lab

    def __init__(self, lab: Lab) -> None:
        self.lab = lab

    def start(self, host: str, *command: object) -> Job:
        return self.lab.start(host, *command)

    def read_counters(self) -> Ledger:
        return Ledger.read_when_quiet(self.lab)


@contextlib.contextmanager
def boot(shape: Shape) -> Iterator[Guests]:
    """A lab for the block. A kernel warning in it is an error."""
    with Lab.up(shape) as lab:
        yield Guests(lab)
        for host in lab.hosts:
            if warning := console.first_warning(console.Reader(host).new_text()):
                raise LabError(f"guest {host}'s kernel warned:\n{warning}")


@contextlib.contextmanager
def cable_set(lab: Lab, *flags: object, cable: str = CABLE) -> Iterator[None]:
    lab.cable(cable, *flags)
    try:
        yield
    finally:
        lab.cable(cable, "--clear")
