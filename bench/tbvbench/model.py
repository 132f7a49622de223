# SPDX-License-Identifier: GPL-2.0
"""What the model counts at the two ends of the cable."""

import contextlib
from collections.abc import Iterator

from tbvlab import Lab
from tbvlab.ledger import CABLE, PARTNER

from .hosts import BOTH

# By name, then by host. Frames and bytes are those that the host sent.
Counts = dict[str, dict[str, int]]


def read(lab: Lab) -> Counts:
    stats = lab.cable(CABLE, "--stats")
    counts: Counts = {}
    for host in BOTH:
        end, sent = stats["controllers"][host], stats["directions"][f"{host}->{PARTNER[host]}"]
        for name, count in {
            "interrupts": end["interrupts"]["rx_raised"] + end["interrupts"]["tx_raised"],
            "reads": end["register_reads"],
            "writes": end["register_writes"],
            "frames": sent["sent"],
            "bytes": sent["sent_bytes"],
        }.items():
            counts.setdefault(name, {})[host] = count
    return counts


def rise(before: Counts, after: Counts) -> Counts:
    return {name: {h: after[name][h] - before[name][h] for h in BOTH} for name in before}


def larger(counts: Counts, name: str) -> int:
    return max(counts[name].values())


@contextlib.contextmanager
def counting(lab: Lab) -> Iterator[Counts]:
    """Yield a dictionary that, after the block, has each count's rise during it."""
    before = read(lab)
    counts: Counts = {}
    yield counts
    counts.update(rise(before, read(lab)))
