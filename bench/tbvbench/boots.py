# SPDX-License-Identifier: GPL-2.0
"""The labs that the trials run in."""

import contextlib
import dataclasses
from collections.abc import Iterator, Sequence

from tbvlab import Shape, released

from . import contenders, guests, output, ring, triangle
from .contenders import OURS, RELEASED
from .modules import Modules
from .trials import Boot, Setting, Trial

# This controller has rings for four rails beside thunderbolt-net.
SHAPES = {
    # 8,000 UC QPs take 1 GiB.
    Boot.PAIR: Shape(controller="intel", memory=3072),
    Boot.TWO_CPUS: Shape(controller="intel", cpus=2),
    Boot.TRIANGLE: Shape(controller="intel", cables=triangle.CABLES, memory=1024),
    Boot.RING: Shape(controller="intel", cables=ring.CABLES, memory=1024),
}


def plan(trials: Sequence[Trial]) -> dict[Boot, list[Trial]]:
    """The boots that these trials need, each with its own."""
    groups = {boot: [trial for trial in trials if trial.boot == boot] for boot in Boot}
    return {boot: group for boot, group in groups.items() if group}


def shape_for(boot: Boot, kernel: str, trials: Sequence[Trial]) -> Shape:
    swappable = any(trial.contender == RELEASED for trial in trials)
    if swappable and not released.available():
        output.say(f"bench: the release is not run, since this copy lacks commit {released.COMMIT}")
        swappable = False
    return dataclasses.replace(SHAPES[boot], kernel=kernel, swappable=swappable)


@contextlib.contextmanager
def up(
    boot: Boot, shape: Shape, seconds: int, exchanges: int
) -> Iterator[tuple[Setting, int | None]]:
    """Yield a lab with its contenders ready, and thunderbolt-net's MTU if it was chosen by test."""
    with guests.boot(shape) as hosts:
        modules = Modules(hosts.lab)
        modules.wait_for_rails()
        mtu = contenders.set_up(hosts, hosts.lab, seconds) if boot == Boot.PAIR else None
        found = contenders.find(hosts)
        if boot == Boot.TRIANGLE:
            triangle.connect(hosts.lab)
            found.addresses[contenders.TCP] = triangle.ADDRESSES[hosts.lab.hosts[0]]
        if shape.swappable:
            found.devices[RELEASED] = found.devices[OURS]
        yield Setting(hosts, found, seconds, exchanges, modules), mtu
