# SPDX-License-Identifier: GPL-2.0
"""Slow steps: they show progress, keep their output in a log, and end with their caller."""

import contextlib
import fcntl
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from .errors import LabError

PROGRESS_SECONDS = 15


def say(message: str) -> None:
    print(f"lab: {message}", file=sys.stderr, flush=True)


def tail(log: Path, lines: int) -> str:
    return "\n".join(log.read_text(errors="replace").splitlines()[-lines:])


def _descendants(pid: int) -> list[int]:
    found = [pid]
    for children in Path(f"/proc/{pid}/task").glob("*/children"):
        with contextlib.suppress(OSError):
            for child in children.read_text().split():
                found += _descendants(int(child))
    return found


def _end(process: "subprocess.Popen[bytes]") -> None:
    # A process group of its own would be simpler, but sudo needs the terminal.
    for pid in _descendants(process.pid):
        with contextlib.suppress(OSError):
            os.kill(pid, signal.SIGTERM)
    process.wait()


def run(title: str, command: Sequence[str | Path], log: Path) -> None:
    """Run the command; if it fails, raise with the end of its output."""
    log.parent.mkdir(parents=True, exist_ok=True)
    start = time.monotonic()
    with log.open("wb") as output:
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
    try:
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(1)
        if process.returncode is None:
            say(title)
        while process.returncode is None:
            try:
                process.wait(PROGRESS_SECONDS)
            except subprocess.TimeoutExpired:
                say(f"  {time.monotonic() - start:4.0f} s  {tail(log, 1).strip()[:80]}")
    finally:
        if process.returncode is None:
            _end(process)
    if process.returncode:
        if "No space left on device" in tail(log, 200):
            raise LabError(f"the disk is full: {title} ran out of space")
        raise LabError(f"{title} failed. {log} ends:\n{tail(log, 40)}")


@contextlib.contextmanager
def exclusive(product: Path) -> Iterator[None]:
    """Keep two commands from making the same thing at once."""
    product.parent.mkdir(parents=True, exist_ok=True)
    with product.with_name(product.name + ".lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            say(f"waiting for another command that is making {product}")
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield
