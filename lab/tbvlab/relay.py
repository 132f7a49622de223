# SPDX-License-Identifier: GPL-2.0
"""The supervisor's side of one guest: many commands over its one serial port, and its reset."""

import asyncio
import contextlib
import itertools
import json
import signal
import time
from pathlib import Path
from typing import Any

from . import qemu
from .frames import HEADER, Kind, pack

Connection = tuple[asyncio.StreamReader, asyncio.StreamWriter]

SHUTDOWN_SECONDS = 120


async def read_frame(reader: asyncio.StreamReader) -> tuple[int, int, bytes]:
    job, kind, length = HEADER.unpack(await reader.readexactly(HEADER.size))
    return job, kind, await reader.readexactly(length)


async def _connect(path: Path) -> Connection:
    """Wait for QEMU to listen. If it dies first, the supervisor notices."""
    while True:
        with contextlib.suppress(FileNotFoundError, ConnectionRefusedError):
            return await asyncio.open_unix_connection(path)
        await asyncio.sleep(0.05)


async def _ask(monitor: Connection, command: str, **arguments: str) -> Any:
    reader, writer = monitor
    writer.write(json.dumps({"execute": command, "arguments": arguments}).encode())
    while not (answer := json.loads(await reader.readline())).keys() & {"return", "error"}:
        pass
    return answer.get("return")


class Relay:
    def __init__(self, host: str) -> None:
        self._host = host
        self._numbers = itertools.count(1)
        self._clients: dict[int, asyncio.StreamWriter] = {}
        self._booted = asyncio.Event()
        self._agent: asyncio.StreamWriter
        self._listener = asyncio.create_task(self._listen())

    async def _listen(self) -> None:
        reader, self._agent = await _connect(qemu.agent_socket(self._host))
        with contextlib.suppress(EOFError, ConnectionError), contextlib.closing(self._agent):
            while True:
                job, kind, body = await read_frame(reader)
                if kind == Kind.READY:
                    self._abandon_commands()
                    self._booted.set()
                elif job in self._clients:
                    self._clients[job].write(pack(kind, body))
                    if kind == Kind.EXIT:
                        del self._clients[job]

    def _abandon_commands(self) -> None:
        for client in self._clients.values():
            client.write(pack(Kind.FAILED, f"guest {self._host} was reset".encode()))
        self._clients.clear()

    async def run(self, words: bytes, client: Connection) -> None:
        """Serve one command until its client leaves, and then kill what is left of it."""
        reader, writer = client
        await self._booted.wait()
        job = next(self._numbers)
        self._clients[job] = writer
        self._agent.write(pack(Kind.RUN, words, job))
        try:
            while True:
                _, kind, body = await read_frame(reader)
                if job in self._clients:
                    self._agent.write(pack(kind, body, job))
        finally:
            if self._clients.pop(job, None):
                self._agent.write(pack(Kind.SIGNAL, bytes([signal.SIGKILL]), job))

    async def _shut_down(self, monitor: Connection, words: bytes) -> bool:
        """Run the command, and wait until the kernel resets the machine or turns it off."""
        await _ask(monitor, "set-action", reboot="shutdown", shutdown="pause")
        await self._booted.wait()
        self._agent.write(pack(Kind.RUN, words, next(self._numbers)))
        deadline = time.monotonic() + SHUTDOWN_SECONDS
        while (await _ask(monitor, "query-status"))["running"] and time.monotonic() < deadline:
            await asyncio.sleep(0.05)
        await _ask(monitor, "set-action", reboot="reset", shutdown="poweroff")
        return time.monotonic() < deadline

    async def reset(self, shutdown_command: bytes) -> bytes:
        """Reset the guest, after its shutdown if there is a command. Returns the answer."""
        monitor = await _connect(qemu.monitor_socket(self._host))
        await _ask(monitor, "qmp_capabilities")
        if shutdown_command and not await self._shut_down(monitor, shutdown_command):
            monitor[1].close()
            return pack(Kind.FAILED, f"guest {self._host} hangs in its shutdown".encode())
        await _ask(monitor, "stop")
        # The reset may cut a frame in two, so the next boot gets a new connection.
        self._booted.clear()
        self._listener.cancel()
        self._abandon_commands()
        await _ask(monitor, "system_reset")
        self._listener = asyncio.create_task(self._listen())
        await _ask(monitor, "cont")
        monitor[1].close()
        return pack(Kind.EXIT, b"\0")
