# SPDX-License-Identifier: GPL-2.0
"""What went wrong on the cable, beside what the module did about it."""

import contextlib
from collections.abc import Iterator

from tbvlab.ledger import PARTNER, Ledger
from tbvlab.traffic import FIELD_FAULTS

from . import guests, output
from .hosts import BOTH, Hosts

FAULTS = "1 frame in 300 dropped and 1 interrupt in 280 lost"
NEVER = ("wr_errors", "rx_malformed", "rx_bad_records", "uc_dropped", "peer_timeouts")

# The title, whether the sender counts it, and the counter. Real machines lack the cable's.
LINES = (
    ("Frames sent", True, "tx_frames"),
    ("Frames that the cable dropped", True, "cable_dropped"),
    ("Frames that the receiver found missing", False, "rx_missing"),
    ("Data frames sent again", True, "retransmits"),
    ("Data frames received twice", False, "rx_duplicates"),
    ("Interrupts that the receiver's controller lost", False, "irq_rx_lost"),
    ("Frames that the poll found before any interrupt", False, "rx_rescued"),
    ("Payload bytes sent", True, "verbs_tx_bytes"),
    ("Payload bytes received", False, "verbs_rx_bytes"),
    ("Work requests that failed", True, "wr_errors"),
)


@contextlib.contextmanager
def under_faults(hosts: Hosts, seed: int) -> Iterator[Ledger]:
    """The field's faults where there is a lab. After the block, the ledger has what it added."""
    before = hosts.read_counters()
    added = Ledger()
    with contextlib.ExitStack() as stack:
        if hosts.lab:
            stack.enter_context(guests.cable_set(hosts.lab, *FIELD_FAULTS, "--seed", seed))
        yield added
    added.update(hosts.read_counters() - before)


def table(added: Ledger) -> str:
    rows = [
        [title, *(f"{added[host if by_sender else PARTNER[host]][name]:,}" for host in BOTH)]
        for title, by_sender, name in LINES
        if all(name in counts for counts in added.values())
    ]
    return output.table(["", *(f"{host} to {PARTNER[host]}" for host in BOTH)], rows)


def problems(added: Ledger, in_lab: bool) -> list[str]:
    found = [
        f"{host} counted {added[host][name]} {name}"
        for host in BOTH
        for name in NEVER
        if added[host][name]
    ]
    for host in BOTH:
        sent, received = added[host]["verbs_tx_bytes"], added[PARTNER[host]]["verbs_rx_bytes"]
        if sent != received or not sent:
            found.append(f"{host} sent {sent} bytes of payload, and {received} arrived")
    if in_lab:
        found += added.broken_laws()
        # No interrupt need be lost: a ping-pong that polls raises few.
        if not added.total("cable_dropped"):
            found.append("the run was too short for the cable to drop a frame")
    return found
