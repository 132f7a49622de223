# SPDX-License-Identifier: GPL-2.0
"""Figures, Markdown tables, progress and a command's end."""

import math
import re
import signal
import statistics
import sys
import textwrap
from collections.abc import Callable, Iterable, Sequence
from typing import NoReturn

from tbvlab import LabError


def say(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


def number(value: float) -> str:
    """Three significant digits, or all of those before the point."""
    decimals = 2 - math.floor(math.log10(abs(value))) if value else 0
    return f"{value:,.{max(decimals, 0)}f}"


def spread(samples: Sequence[float], unit: str) -> str:
    """The median, then the lowest and the highest."""
    median = f"{number(statistics.median(samples))} {unit}"
    if len(samples) == 1:
        return median
    return f"{median} ({number(min(samples))} to {number(max(samples))})"


def size(count: int) -> str:
    for unit, scale in (("MiB", 1 << 20), ("KiB", 1 << 10)):
        if count % scale == 0:
            return f"{count // scale} {unit}"
    return f"{count} B"


def printable(text: str) -> str:
    return "".join(char if char.isprintable() or char in "\n\t" else "?" for char in text)


def verbatim(text: str) -> str:
    """A Markdown code block that no text can break out of."""
    return textwrap.indent(printable(text).strip("\n") or "(nothing)", "    ")


def _cell(text: str) -> str:
    """An error can quote a program, or the name of a peer."""
    return re.sub(r"([|<\[\\])", r"\\\1", " ".join(printable(text).split()))


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Markdown, padded so that it also reads well on a terminal."""
    lines = [list(map(_cell, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(headings, *lines, strict=True)]
    return "\n".join(
        f"| {' | '.join(map(str.ljust, line, widths))} |"
        for line in [headings, ["-" * width for width in widths], *lines]
    )


def positive(text: str) -> int:
    """An argparse type."""
    if int(text) < 1:
        raise ValueError
    return int(text)


def run_command(name: str, main: Callable[[], bool]) -> NoReturn:
    """A signal unwinds as an error does, so that whatever was started is stopped."""
    for each in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(each, lambda caught, _: sys.exit(128 + caught))
    try:
        sys.exit(0 if main() else 1)
    except (LabError, OSError) as error:
        sys.exit(f"{name}: {error}")
