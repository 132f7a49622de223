# SPDX-License-Identifier: GPL-2.0
"""Waiting for a condition."""

import time
from collections.abc import Callable

from .errors import LabError

POLL_SECONDS = 0.1


class Timeout(LabError):
    """The condition did not come true."""


def wait_until(condition: Callable[[], object], what: str, timeout: float = 60) -> None:
    deadline = time.monotonic() + timeout
    while not condition():
        if time.monotonic() > deadline:
            raise Timeout(f"waited {timeout:g} s in vain for {what}")
        time.sleep(POLL_SECONDS)
