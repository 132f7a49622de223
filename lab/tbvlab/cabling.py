# SPDX-License-Identifier: GPL-2.0
"""Who should reach whom, given the cables."""

from collections.abc import Collection, Sequence

from .shape import Cable


def neighbours(host: str, cables: Sequence[Cable]) -> list[str]:
    """Each once for every cable to it."""
    return [end for cable in cables if host in cable.ends for end in cable.ends if end != host]


def distant(host: str, cables: Sequence[Cable], relays: Collection[str]) -> dict[str, int]:
    """The hosts that it reaches only by routes, each with the number of cables on the way."""
    usable = [cable for cable in cables if all(end in relays for end in cable.ends)]
    hops, queue = {host: 0}, [host]
    for near in queue:
        for far in neighbours(near, usable):
            if far not in hops:
                hops[far] = hops[near] + 1
                queue.append(far)
    return {far: count for far, count in hops.items() if count > 1}
