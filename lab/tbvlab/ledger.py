# SPDX-License-Identifier: GPL-2.0
"""The hosts' counters, and for a and b those of the cable between them too."""

import concurrent.futures
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from .api import Lab
from .peers import Section
from .waiting import Timeout

CABLE = "a-b"
PARTNER = {"a": "b", "b": "a"}
SETTLE_SECONDS = 0.05
QUIET_PATIENCE_SECONDS = 60
TX_KINDS = ("tx_data_frames", "retransmits", "tx_reports", "tx_probes")
RX_KINDS = (
    *("rx_data_frames", "rx_duplicates", "rx_reports", "rx_probes"),
    *("rx_crc_errors", "rx_overruns", "rx_stale", "rx_malformed"),
)
RELAY_RX_KINDS = ("relay_forwarded", "relay_delivered", "relay_no_route", "relay_refused")
QUEUED = ("relay_originated", "relay_forwarded")
DEQUEUED = ("relay_tx_packets", "relay_dropped", "relay_queue_packets")
# Each law, with the sender's counter and the receiver's that equals it.
SENT_AND_RECEIVED = (
    ("every data frame arrived once", "tx_data_frames", "rx_data_frames"),
    ("every verbs byte arrived", "verbs_tx_bytes", "verbs_rx_bytes"),
    ("every IP byte arrived", "ip_tx_bytes", "ip_rx_bytes"),
    ("every relayed packet arrived", "relay_tx_packets", "relay_rx_packets"),
    ("every relayed byte arrived", "relay_tx_bytes", "relay_rx_bytes"),
)

Counts = dict[str, int]


def numbers(section: Mapping[str, Any], prefix: str = "") -> Counts:
    return {prefix + name: value for name, value in section.items() if isinstance(value, int)}


def _summed(sections: Iterable[Mapping[str, Any]]) -> Counts:
    sums: Counter[str] = Counter()
    for section in sections:
        sums.update(numbers(section))
    return dict(sums)


def peer_numbers(peer: Section) -> Counts:
    """Its own counters, and its rails' summed."""
    return numbers(peer) | _summed(peer.rails.values())


def laws_of_one_end(counts: Mapping[str, int]) -> Iterator[tuple[str, int, int]]:
    """These hold for a peer at any instant. The release has no counters of relaying."""
    for name, kinds in (
        ("tx_frames", TX_KINDS),
        ("rx_frames", RX_KINDS),
        ("relay_rx_packets", RELAY_RX_KINDS),
    ):
        parts = sum(counts.get(kind, 0) for kind in kinds)
        yield f"{name} is the sum of its kinds", counts.get(name, 0), parts
    for name in ("tx_frames", "rx_frames", "rx_crc_errors", "rx_rescued"):
        yield f"{name} is the sum of the rails'", counts[name], counts[f"rail_{name}"]


def _cable_counts(lab: Lab) -> dict[str, Counts]:
    stats = lab.cable(CABLE, "--stats")
    return {
        host: {
            **numbers(stats["directions"][f"{host}->{partner}"], "cable_"),
            **numbers(stats["controllers"][host]["interrupts"], "irq_"),
            "register_reads": stats["controllers"][host]["register_reads"],
        }
        for host, partner in PARTNER.items()
    }


def _frames_sent(lab: Lab) -> int:
    return sum(counts["cable_sent"] for counts in _cable_counts(lab).values())


def _module_counts(lab: Lab, host: str) -> Counts:
    counters = lab.counters(host)
    return numbers(counters.device) | peer_numbers(counters.peers[PARTNER[host]])


class Ledger(dict[str, Counts]):
    """Each host's counters by name."""

    @classmethod
    def read_all_peers(cls, lab: Lab) -> "Ledger":
        """Any number of hosts, each with its peers' counters summed."""
        return cls({host: _summed(lab.counters(host).peers.values()) for host in lab.hosts})

    @classmethod
    def read(cls, lab: Lab) -> "Ledger":
        """Hosts a and b, each with its device's counters and its rails' summed.

        The model adds cable_NAME for the frames that the host sent, irq_NAME and register_reads.
        """
        cable = _cable_counts(lab)
        with concurrent.futures.ThreadPoolExecutor() as pool:
            module = {host: pool.submit(_module_counts, lab, host) for host in PARTNER}
        return cls({host: module[host].result() | cable[host] for host in PARTNER})

    @classmethod
    def read_when_quiet(cls, lab: Lab) -> "Ledger":
        """Read between two keepalives, with no frame on its way."""
        deadline = time.monotonic() + QUIET_PATIENCE_SECONDS * lab.slowdown
        while time.monotonic() < deadline:
            before = _frames_sent(lab)
            time.sleep(SETTLE_SECONDS)
            if _frames_sent(lab) != before:
                continue
            reading = cls.read(lab)
            time.sleep(SETTLE_SECONDS)
            after = _frames_sent(lab)
            # After a slow spell, a lost acknowledgment can go unprobed for longer than these waits.
            if after == before and not reading.total("frames_in_flight"):
                return reading
            # A slow guest needs the whole gap, so start again right after the next frame.
            while _frames_sent(lab) == after and time.monotonic() < deadline:
                time.sleep(SETTLE_SECONDS / 5)
        raise Timeout("the link did not go quiet")

    def __sub__(self, earlier: "Ledger") -> "Ledger":
        return Ledger(
            {
                host: {name: value - earlier[host].get(name, 0) for name, value in counts.items()}
                for host, counts in self.items()
            }
        )

    def __repr__(self) -> str:
        return repr({host: {k: v for k, v in counts.items() if v} for host, counts in self.items()})

    def total(self, name: str) -> int:
        return sum(counts[name] for counts in self.values())

    def _laws(self, host: str) -> Iterator[tuple[str, int, int]]:
        ours, theirs = self[host], self[PARTNER[host]]
        yield from laws_of_one_end(ours)
        for law, sent, received in SENT_AND_RECEIVED:
            yield law, ours.get(sent, 0), theirs.get(received, 0)
        yield "the cable took every frame", ours["tx_frames"], ours["cable_sent"]
        yield "the cable took every byte", ours["rail_tx_bytes"], ours["cable_sent_bytes"]
        yield "every delivered frame was reaped", ours["cable_delivered"], theirs["rx_frames"]
        yield "every damaged frame was seen", ours["cable_corrupted"], theirs["rx_crc_errors"]
        yield "every data frame was acknowledged", ours["tx_data_frames"], ours["tx_acked"]
        yield "no frame lacked a buffer", ours["cable_no_buffer"], 0
        yield "no frame took a route, with no third host", ours.get("routed_tx_frames", 0), 0
        queued, dequeued = (sum(ours.get(name, 0) for name in side) for side in (QUEUED, DEQUEUED))
        yield "every packet left its queue", queued, dequeued

    def broken_laws(self) -> list[str]:
        """What does not add up in the difference of two quiet readings of one link."""
        return [
            f"from {host}, not true that {law}: {left} against {right}"
            for host in self
            for law, left, right in self._laws(host)
            if left != right
        ]
