# SPDX-License-Identifier: GPL-2.0
"""Requests to the supervisor of the running lab."""

import contextlib
import os
import socket
from collections.abc import Callable, Sequence

from . import paths
from .errors import LabError
from .frames import HEADER, Kind, pack


def why_not_running() -> LabError:
    if paths.FAILURE.exists():
        return LabError(f"the lab has stopped: {paths.FAILURE.read_text()}")
    return LabError("no lab is running: start one with `lab/lab up`")


class Request:
    """One connection. Closing it kills the command that it started."""

    def __init__(self, kind: Kind, words: Sequence[str] = ()) -> None:
        self._socket = socket.socket(socket.AF_UNIX)
        try:
            self._socket.connect(str(paths.SUPERVISOR_SOCKET))
        except (FileNotFoundError, ConnectionRefusedError):
            self._socket.close()
            raise why_not_running() from None
        self.send(kind, b"".join(os.fsencode(word) + b"\0" for word in words))

    def send(self, kind: Kind, body: bytes = b"") -> None:
        # If the other end has gone, finish() finds out why.
        with contextlib.suppress(OSError):
            self._socket.sendall(pack(kind, body), socket.MSG_NOSIGNAL)

    def _receive(self, length: int) -> bytes:
        data = b""
        while len(data) < length:
            try:
                more = self._socket.recv(length - len(data))
            except ConnectionError:
                more = b""
            if not more:
                raise why_not_running()
            data += more
        return data

    def finish(self, output: Callable[[Kind, bytes], object] = lambda kind, body: None) -> int:
        """Pass on the output as it comes, and return the exit status."""
        with self._socket:
            while True:
                _, kind, length = HEADER.unpack(self._receive(HEADER.size))
                body = self._receive(length)
                if kind == Kind.EXIT:
                    return body[0]
                if kind == Kind.FAILED:
                    self._linger()
                    raise LabError(body.decode())
                output(Kind(kind), body)
                self.send(Kind.ACK)

    def _linger(self) -> None:
        """Let a supervisor that is ending finish, so that a new lab can start at once."""
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_WR)
            self._socket.recv(1)
