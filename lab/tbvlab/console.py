# SPDX-License-Identifier: GPL-2.0
"""Reads the guests' serial consoles."""

import re

from . import paths

PANIC = "Kernel panic - not syncing"
WARNING = re.compile(
    r"WARNING:|\bBUG\b|\bOops\b|\bKASAN:|\bUBSAN:|Call Trace:|general protection fault[,:]|"
    r"INFO: task .* blocked|INFO: trying to register|rcu: INFO:|waiting for \S+ to become free|"
    r"NOHZ tick-stop error|DMAR: .*fault|DMA-API: .*device driver|" + PANIC
)
EXCERPT_LINES = 70


class Reader:
    """Follows one console, a whole line at a time."""

    def __init__(self, host: str) -> None:
        self.host = host
        self._offset = 0

    def new_text(self) -> str:
        with paths.console(self.host).open("rb") as log:
            log.seek(self._offset)
            lines, newline, _ = log.read().rpartition(b"\n")
        self._offset += len(lines + newline)
        return (lines + newline).decode(errors="replace").replace("\r", "")


def first_warning(text: str) -> str | None:
    """The kernel's first complaint in the text, with the lines around it."""
    lines = text.splitlines()
    for number, line in enumerate(lines):
        if WARNING.search(line):
            return "\n".join(lines[max(number - 5, 0) : number + EXCERPT_LINES])
    return None


def describe_panic(host: str) -> str:
    text = Reader(host).new_text()
    return f"guest {host} panicked. From {paths.console(host)}:\n{first_warning(text)}"
