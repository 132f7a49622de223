# SPDX-License-Identifier: GPL-2.0
"""The counters of any number of hosts, held against each other and against the cables.

Keepalives never let a ring go quiet, so each reading is taken twice. A counter's rise then lies
between two bounds, and a law is broken when the bounds of its two sides do not meet.
"""

import concurrent.futures
import itertools
import time
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from .api import Lab
from .ledger import DEQUEUED, QUEUED, SENT_AND_RECEIVED, laws_of_one_end, numbers, peer_numbers

# For what was on its way at the first pass to arrive before the second.
SETTLE_SECONDS = 0.5

# By host and peer. The model adds cable_NAME for the frames from that host to that peer.
Pass = dict[tuple[str, str], Counter[str]]


def _read_pass(lab: Lab) -> Pass:
    hosts = lab.shape.linux_hosts
    with concurrent.futures.ThreadPoolExecutor() as pool:
        counters = dict(zip(hosts, pool.map(lab.counters, hosts), strict=True))
    counts: Pass = {(x, y): Counter() for x, y in itertools.permutations(hosts, 2)}
    for (host, name), own in counts.items():
        if peer := counters[host].peers.get(name):
            own.update(peer_numbers(peer))
        own["direct_tx_frames"] = own["tx_frames"] - own["routed_tx_frames"]
        own["direct_tx_bytes"] = own["rail_tx_bytes"] - own["routed_tx_bytes"]
        own["direct_rx_frames"] = own["rx_frames"] - own["routed_rx_frames"]
    for cable in lab.shape.all_cables:
        directions = lab.cable(cable.name, "--stats")["directions"]
        for host, name in {*itertools.permutations(cable.ends)} & counts.keys():
            counts[host, name].update(numbers(directions[f"{host}->{name}"], "cable_"))
    return counts


class Reading(NamedTuple):
    early: Pass
    late: Pass

    @classmethod
    def take(cls, lab: Lab) -> "Reading":
        """No program may be sending, and no cable losing frames."""
        time.sleep(SETTLE_SECONDS * lab.slowdown)
        early = _read_pass(lab)
        time.sleep(SETTLE_SECONDS * lab.slowdown)
        return cls(early, _read_pass(lab))


class Rise(NamedTuple):
    least: int
    most: int


class RelayLedger(NamedTuple):
    """What was added between two readings, with no stream ended and no route changed."""

    start: Reading
    end: Reading

    def rise(self, *names: str, host: str = "", peer: str = "") -> Rise:
        """Of the sum of these counters, over all hosts and peers unless one is named."""

        def total(counts: Pass) -> int:
            chosen = (own for (x, y), own in counts.items() if host in ("", x) and peer in ("", y))
            return sum(own[name] for own in chosen for name in names)

        return Rise(
            total(self.end.early) - total(self.start.late),
            total(self.end.late) - total(self.start.early),
        )

    def _laws_of_pair(self, host: str, peer: str) -> Iterator[tuple[str, Rise, Rise]]:
        def ours(name: str) -> Rise:
            return self.rise(name, host=host, peer=peer)

        def theirs(name: str) -> Rise:
            return self.rise(name, host=peer, peer=host)

        for law, left, right in laws_of_one_end(self.end.late[host, peer]):
            yield law, Rise(left, left), Rise(right, right)
        for law, sent, received in SENT_AND_RECEIVED:
            yield law, ours(sent), theirs(received)
        yield "the cable took every frame", ours("direct_tx_frames"), ours("cable_sent")
        yield "the cable took every byte", ours("direct_tx_bytes"), ours("cable_sent_bytes")
        reaped = theirs("direct_rx_frames")
        yield "every delivered frame was reaped", ours("cable_delivered"), reaped
        sent_by_routes, lost = (
            ours("routed_tx_frames"),
            self.rise("relay_dropped", "relay_no_route"),
        )
        due = Rise(sent_by_routes.least - lost.most, sent_by_routes.most)
        yield "only a relay lost routed frames", due, theirs("routed_rx_frames")

    def _laws(self) -> Iterator[tuple[str, Rise, Rise]]:
        for host, peer in self.end.late:
            for law, left, right in self._laws_of_pair(host, peer):
                yield f"from {host} to {peer}, not true that {law}", left, right
        for host in dict.fromkeys(host for host, _ in self.end.late):
            queued, dequeued = self.rise(*QUEUED, host=host), self.rise(*DEQUEUED, host=host)
            yield f"on {host}, not true that every packet left its queue", queued, dequeued

    def broken_laws(self) -> list[str]:
        return [
            f"{law}: {left} against {right}"
            for law, left, right in self._laws()
            if left.most < right.least or right.most < left.least
        ]
