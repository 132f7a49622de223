# SPDX-License-Identifier: GPL-2.0
"""Keeps the right module, ours or the released one, in the lab's guests."""

import time

from tbvlab import Lab, cabling, swap

from . import tools

# On each cable, with the default parameters and the `intel` controller.
RAILS = 4
PARAMETERS = "/sys/module/thunderbolt_ibverbs/parameters"
# A new netdev announces itself for about this long.
SETTLE_SECONDS = 10


class Modules:
    def __init__(self, lab: Lab) -> None:
        self._lab = lab
        # None while no module is known to be up.
        self._release: bool | None = False
        self._loaded_at = time.monotonic()

    def wait_for_rails(self) -> None:
        def all_up(host: str) -> bool:
            counters = self._lab.counters(host)
            others = cabling.neighbours(host, self._lab.shape.all_cables)
            return all(counters.rails_up(other) == RAILS for other in others)

        what = f"{RAILS} rails on every cable"
        self._lab.wait_until(lambda: all(map(all_up, self._lab.hosts)), what, tools.PATIENCE)

    def unload(self) -> None:
        self._release = None
        swap.unload(self._lab)

    def load(self, release: bool) -> None:
        swap.load(self._lab, release)
        self.wait_for_rails()
        self._release, self._loaded_at = release, time.monotonic()

    def settle(self) -> None:
        time.sleep(max(self._loaded_at + SETTLE_SECONDS - time.monotonic(), 0))

    def select(self, release: bool) -> None:
        if self._release != release:
            self.unload()
            self.load(release)
