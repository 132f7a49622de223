# SPDX-License-Identifier: GPL-2.0
"""A command running in a guest, for Python callers."""

import contextlib
import shlex
import signal
import threading
from typing import NamedTuple

from .client import Request
from .errors import LabError
from .frames import Kind
from .waiting import wait_until

DEFAULT_TIMEOUT = 120.0


class Result(NamedTuple):
    returncode: int  # 128 + N after signal N
    stdout: str
    stderr: str


class Job:
    def __init__(self, host: str, command: list[str], slowdown: int) -> None:
        self._slowdown = slowdown
        self._title = f"`{shlex.join(command)}` on {host}"
        self._output = {Kind.STDOUT: bytearray(), Kind.STDERR: bytearray()}
        self._outcome: int | LabError | None = None
        self._request = Request(Kind.RUN, [host, *command])
        self._thread = threading.Thread(target=self._collect, daemon=True)
        self._thread.start()

    def _collect(self) -> None:
        try:
            self._outcome = self._request.finish(lambda kind, data: self._output[kind].extend(data))
        except LabError as error:
            self._outcome = error

    def _failure(self, what: str) -> LabError:
        return LabError(f"{self._title} {what}\n{self.stdout[-4000:]}{self.stderr[-4000:]}".strip())

    @property
    def stdout(self) -> str:
        return self._output[Kind.STDOUT].decode(errors="replace")

    @property
    def stderr(self) -> str:
        return self._output[Kind.STDERR].decode(errors="replace")

    @property
    def running(self) -> bool:
        return self._outcome is None

    def kill(self, number: int = signal.SIGKILL) -> None:
        """Signal the command's process group."""
        self._request.send(Kind.SIGNAL, bytes([number]))

    def stop(self) -> None:
        """Kill the command and wait until it has gone."""
        self.kill()
        self._thread.join(DEFAULT_TIMEOUT)
        if self.running:
            raise self._failure("cannot be killed")

    def wait(self, timeout: float = DEFAULT_TIMEOUT, check: bool = True) -> Result:
        """Raise after the timeout, which kills the command, and with `check` on a bad status."""
        timeout *= self._slowdown
        self._thread.join(timeout)
        if self._outcome is None:
            self.kill()
            raise self._failure(f"did not end within {timeout:g} s")
        if isinstance(self._outcome, LabError):
            raise self._outcome
        if check and self._outcome:
            raise self._failure(f"ended with status {self._outcome}")
        return Result(self._outcome, self.stdout, self.stderr)

    def wait_for_output(self, text: str, timeout: float = DEFAULT_TIMEOUT) -> None:
        timeout *= self._slowdown
        with contextlib.suppress(LabError):
            wait_until(lambda: not self.running or text in self.stdout + self.stderr, text, timeout)
        if text not in self.stdout + self.stderr:
            raise self._failure(f"did not print {text!r}")
