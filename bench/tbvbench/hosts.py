# SPDX-License-Identifier: GPL-2.0
"""Two hosts joined by a cable: all that the gate and the benchmark need of them."""

import abc
import concurrent.futures
import contextlib
import functools
import re
import shlex
from collections.abc import Iterator, Sequence
from typing import Protocol

from tbvlab import Lab, LabError, Result, wait_until
from tbvlab.ledger import Ledger

SERVER, CLIENT = BOTH = ("a", "b")
DEVICE = "tbv0"
GID_INDEX = 1
VERBS_PORT = 18515
TIMEOUT = 60.0


class Process(Protocol):
    @property
    def running(self) -> bool: ...

    def wait(self, timeout: float = ..., check: bool = ...) -> Result: ...

    def stop(self) -> None: ...


class Hosts(abc.ABC):
    # Only the lab can inject faults and count what its cable carried.
    lab: Lab | None = None
    traffic_programs = dict.fromkeys(BOTH, "tbv-traffic")

    @abc.abstractmethod
    def start(self, host: str, *command: object) -> Process:
        """Start a command in the background. Each argument becomes one word."""

    @abc.abstractmethod
    def read_counters(self) -> Ledger:
        """Each host's counters for the other."""

    def on(self, host: str, *command: object, check: bool = True) -> str:
        return self.start(host, *command).wait(TIMEOUT, check).stdout

    def on_both(self, *command: object, check: bool = True) -> list[str]:
        with concurrent.futures.ThreadPoolExecutor() as pool:
            return list(pool.map(lambda host: self.on(host, *command, check=check), BOTH))

    def address(self, host: str, netdev: str) -> str | None:
        shown = self.on(host, "ip", "-4", "-oneline", "address", "show", "up", netdev, check=False)
        found = re.search(r"inet ([\d.]+)", shown)
        return found[1] if found else None

    @functools.cached_property
    def server_address(self) -> str:
        if address := self.address(SERVER, DEVICE):
            return address
        raise LabError(f"{DEVICE} on {SERVER} has no IPv4 address; `tbverbs doctor` says why")

    def _listens(self, port: int) -> bool:
        table = self.on(SERVER, "cat", "/proc/net/tcp", "/proc/net/tcp6", check=False)
        return bool(re.search(rf":{port:04X} \S+ 0A ", table))

    @contextlib.contextmanager
    def running(
        self, server: Sequence[object], client: Sequence[object], port: int = VERBS_PORT
    ) -> Iterator[tuple[Process, Process]]:
        """Start a server, and its client once it listens. Neither outlives the block."""
        with contextlib.ExitStack() as stack:
            serving = self.start(SERVER, *server)
            stack.callback(serving.stop)
            listening = f"{server[0]} to listen on port {port}"
            wait_until(lambda: not serving.running or self._listens(port), listening, TIMEOUT)
            if not serving.running:
                serving.wait()
                raise LabError(f"`{shlex.join(map(str, server))}` ended before it had a client")
            asking = self.start(CLIENT, *client)
            stack.callback(asking.stop)
            yield serving, asking

    def pair(
        self,
        server: Sequence[object],
        client: Sequence[object],
        port: int = VERBS_PORT,
        timeout: float = TIMEOUT,
    ) -> tuple[str, str]:
        """Return what the server and the client printed. Both must succeed."""
        with self.running(server, client, port) as (serving, asking):
            asked = asking.wait(timeout)
            return serving.wait(TIMEOUT).stdout, asked.stdout
