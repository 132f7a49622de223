# SPDX-License-Identifier: GPL-2.0
"""Parses the module's counters."""

import re
from typing import Any

PATH = "/sys/kernel/debug/thunderbolt_ibverbs/peers"


class Section(dict[str, Any]):
    """The `name: value` lines under one heading. Whole numbers are ints; the rest stay text."""

    def __init__(self) -> None:
        super().__init__()
        self.rails: dict[int, Section] = {}


class Counters:
    def __init__(self, text: str) -> None:
        self.text = text
        self.device = Section()
        self.peers: dict[str, Section] = {}
        section = peer = self.device
        for line in map(str.strip, text.splitlines()):
            if line == "device":
                section = self.device
            elif line.startswith("peer "):
                section = peer = self.peers[line.removeprefix("peer ")] = Section()
            elif match := re.fullmatch(r"rail (\d+)", line):
                section = peer.rails[int(match[1])] = Section()
            elif match := re.fullmatch(r"(\w+):\s*(.*)", line):
                section[match[1]] = int(match[2]) if re.fullmatch(r"-?\d+", match[2]) else match[2]

    def __repr__(self) -> str:
        return self.text

    def _live_rails(self, name: str) -> list[Section]:
        peer = self.peers.get(name)
        if peer is None or peer.get("state") != "up":
            return []
        return [rail for rail in peer.rails.values() if rail.get("rail_state") == "up"]

    def rails_up(self, name: str) -> int:
        """How many rails reach that peer by its cables: none unless the peer itself is up."""
        return sum("rail_route" not in rail for rail in self._live_rails(name))

    def routes(self, name: str) -> list[str]:
        """The routes that are up to that peer, sorted, each as its relays' names: "b,c"."""
        names = {peer.get("host_id"): known for known, peer in self.peers.items()}
        return sorted(
            ",".join(names.get(relay, relay) for relay in rail["rail_route"].split(","))
            for rail in self._live_rails(name)
            if "rail_route" in rail
        )
