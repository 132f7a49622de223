# SPDX-License-Identifier: GPL-2.0
"""The process that owns a running lab. When any part fails, it ends the rest and says why.

Standard input brings one JSON line, the commands to run. The lab ends with that input, unless a
second line detaches it first.
"""

import asyncio
import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

from . import console, paths, steps
from .frames import Kind, pack
from .relay import Relay, read_frame

WATCH_SECONDS = 0.25


class Supervisor:
    def __init__(self) -> None:
        self._children: dict[str, tuple[subprocess.Popen[bytes], Path]] = {}
        self._relays: dict[str, Relay] = {}
        self._clients: set[asyncio.StreamWriter] = set()
        self._stopping = False

    def _stop(self) -> None:
        self._stopping = True

    def _spawn(self, name: str, command: list[str], log: Path) -> None:
        # setpriv ends the child even if this process is killed outright.
        command = ["setpriv", "--pdeathsig", "KILL", *command]
        with log.open("wb") as out:
            child = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=out, stderr=out)
        self._children[name] = child, log

    def _dead_child(self) -> str | None:
        for name, (child, log) in self._children.items():
            if child.poll() is not None:
                return f"{name} ended with status {child.returncode}:\n{steps.tail(log, 20)}"
        return None

    def _read_owner(self) -> None:
        asyncio.get_running_loop().remove_reader(sys.stdin)
        if not sys.stdin.readline():
            self._stop()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._clients.add(writer)
        with contextlib.suppress(EOFError, ConnectionError, asyncio.CancelledError):
            _, kind, body = await read_frame(reader)
            host, _, words = body.partition(b"\0")
            if kind == Kind.RUN:
                await self._relays[host.decode()].run(words, (reader, writer))
            elif kind == Kind.RESET:
                writer.write(await self._relays[host.decode()].reset(words))
            elif kind == Kind.STOP:
                self._stop()
                await reader.read()
        self._clients.remove(writer)
        writer.close()

    async def _run(self, model: list[str], guests: dict[str, list[str]]) -> str | None:
        """Run until told to stop, or until there is a failure to return."""
        log = paths.LOGS / "model.log"
        self._spawn("the model", model, log)
        while "ready" not in log.read_text().split():
            if self._stopping or self._dead_child():
                return self._dead_child()
            await asyncio.sleep(0.02)
        for host, command in guests.items():
            paths.console(host).write_bytes(b"")
            self._spawn(f"guest {host}'s QEMU", command, paths.LOGS / f"{host}.qemu.log")
            self._relays[host] = Relay(host)
        await asyncio.start_unix_server(self._serve, paths.SUPERVISOR_SOCKET)
        print("ready", flush=True)
        consoles = [console.Reader(host) for host in guests]
        while not self._stopping:
            await asyncio.sleep(WATCH_SECONDS)
            for reader in consoles:
                if console.PANIC in reader.new_text():
                    await asyncio.sleep(1)  # The backtrace follows.
                    return console.describe_panic(reader.host)
            if failure := self._dead_child():
                return failure
        return None

    async def main(self, model: list[str], guests: dict[str, list[str]]) -> None:
        loop = asyncio.get_running_loop()
        loop.add_signal_handler(signal.SIGTERM, self._stop)
        loop.add_reader(sys.stdin, self._read_owner)
        try:
            failure = await self._run(model, guests)
        finally:
            for child, _ in reversed(self._children.values()):
                child.kill()
                child.wait()
            shutil.rmtree(paths.RUN)
        if failure:
            paths.RUN.mkdir(0o700)
            paths.FAILURE.write_text(failure)
        for client in self._clients:
            client.write(pack(Kind.FAILED, (failure or "the lab was stopped").encode()))
        # Clients take the end of their connection to mean that no process and no lock is left.
        os.close(int(sys.argv[1]))
        os._exit(0)


if __name__ == "__main__":
    asyncio.run(Supervisor().main(**json.loads(sys.stdin.readline())))
