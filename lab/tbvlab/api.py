# SPDX-License-Identifier: GPL-2.0
"""A running lab, as tests, benchmarks and the command see it."""

import collections
import contextlib
import json
import socket
import subprocess
from collections.abc import Callable, Sequence
from typing import Any

from . import cabling, client, launch, mac, module, paths, peers, steps
from .errors import LabError
from .frames import Kind
from .job import DEFAULT_TIMEOUT, Job, Result
from .shape import Cable, Shape
from .waiting import Timeout, wait_until

BOOT_TIMEOUT = 300.0
MODEL_TIMEOUT = 30.0
DEBUG_SLOWDOWN = 4
TCP_LISTEN = "0A"
# The kernel's own test mode suspends every device, waits, and resumes with no wake-up source.
SUSPEND = """
echo {seconds} >/sys/module/suspend/parameters/pm_test_delay
echo platform >/sys/power/pm_test
echo freeze >/sys/power/state
"""


class Lab:
    """Use as `with Lab.up(Shape(...)) as lab:`. Every failure is a LabError."""

    def __init__(self, shape: Shape, supervisor: "subprocess.Popen[str] | None" = None) -> None:
        self.shape = shape
        self.hosts = shape.hosts
        self.dir = paths.SHARED
        # Every timeout is multiplied by this.
        self.slowdown = DEBUG_SLOWDOWN if shape.kernel == "debug" else 1
        self._supervisor = supervisor
        self._jobs: list[Job] = []

    @classmethod
    def up(cls, shape: Shape) -> "Lab":
        """Start a lab that ends with this process, and return when its links are up."""
        lab = cls(shape, launch.start(shape))
        try:
            steps.say(f"booting {', '.join(lab.hosts)} on the {shape.kernel} kernel")
            for cable in shape.all_cables if shape.rate else []:
                lab.cable(cable.name, "--clear")
            lab._load_modules(lab.hosts)
            lab.wait_for_links()
        except BaseException:
            lab.down()
            raise
        return lab

    @classmethod
    def attach(cls) -> "Lab":
        """The lab that `lab/lab up` started."""
        if not paths.SHAPE.exists():
            raise client.why_not_running()
        return cls(Shape.from_json(paths.SHAPE.read_text()))

    def detach(self) -> None:
        """Let the lab outlive this process."""
        assert self._supervisor
        launch.detach(self._supervisor)

    def down(self) -> None:
        launch.stop()
        if self._supervisor:
            self._supervisor.communicate()
            self._supervisor = None

    def __enter__(self) -> "Lab":
        return self

    def __exit__(self, *_: object) -> None:
        self.down()

    def check_host(self, host: str) -> None:
        if host not in self.hosts:
            raise LabError(f"no guest is called {host!r}; there are: {', '.join(self.hosts)}")

    def start(self, host: str, *command: object) -> Job:
        """Start a command in the background. Each argument becomes one word, with no shell."""
        self.check_host(host)
        job = Job(host, [str(word) for word in command], self.slowdown)
        self._jobs = [*(other for other in self._jobs if other.running), job]
        return job

    def stop_jobs(self) -> None:
        for job in self._jobs:
            job.stop()

    def on(
        self, host: str, *command: object, timeout: float = DEFAULT_TIMEOUT, check: bool = True
    ) -> Result:
        return self.start(host, *command).wait(timeout, check)

    def sh(
        self, host: str, script: str, timeout: float = DEFAULT_TIMEOUT, check: bool = True
    ) -> Result:
        return self.on(host, "sh", "-ec", script, timeout=timeout, check=check)

    def on_all(self, *command: object, timeout: float = DEFAULT_TIMEOUT) -> dict[str, Result]:
        """Run a command in every guest at once."""
        jobs = {host: self.start(host, *command) for host in self.hosts}
        return {host: job.wait(timeout) for host, job in jobs.items()}

    def wait_until(self, condition: Callable[[], object], what: str, timeout: float = 60) -> None:
        wait_until(condition, what, timeout * self.slowdown)

    def _listens(self, host: str, port: int, rdma_cm: bool) -> bool:
        if rdma_cm:
            lines = self.on(host, "rdma", "resource", "show", "cm_id").stdout.splitlines()
            return any("LISTEN" in line and f":{port} " in f"{line} " for line in lines)
        table = self.on(host, "cat", "/proc/net/tcp", "/proc/net/tcp6").stdout
        rows = [line.split() for line in table.splitlines()]
        return any(row[1].endswith(f":{port:04X}") and row[3] == TCP_LISTEN for row in rows)

    def serve(self, host: str, *command: object, port: int = 18515, rdma_cm: bool = False) -> Job:
        """Start a server, and return once it listens on the TCP or RDMA CM port."""
        job = self.start(host, *command)
        listening = f"{command[0]} on {host} to listen on port {port}"
        self.wait_until(lambda: not job.running or self._listens(host, port, rdma_cm), listening)
        if not job.running:
            job.wait()
        return job

    def pair(
        self,
        server: Sequence[object],
        client: Sequence[object] | None = None,
        *,
        hosts: Sequence[str] = ("a", "b"),
        port: int = 18515,
        rdma_cm: bool = False,
        timeout: float = DEFAULT_TIMEOUT,
        check: bool = True,
    ) -> tuple[Result, Result]:
        """Run a server on the first host, then its client on the second, and return both results.

        The client's default command is the server's, with the server's name added.
        """
        serving = self.serve(hosts[0], *server, port=port, rdma_cm=rdma_cm)
        try:
            asked = self.on(hosts[1], *client or [*server, hosts[0]], timeout=timeout, check=check)
        except LabError as error:
            serving.kill()
            output = (serving.stdout + serving.stderr)[-4000:]
            raise LabError(f"{error}\nThe server printed:\n{output}") from None
        return serving.wait(timeout, check), asked

    def cable(self, name: str, *flags: object) -> dict[str, Any]:
        """Give the model the flags of `lab cable`, and return the cable's settings and counts."""
        usual = ["--rate", self.shape.rate] if self.shape.rate and "--clear" in flags else []
        words = [name, *usual, *map(str, flags)]
        if any(len(word.split()) != 1 for word in words):
            raise LabError("a cable's name and flags cannot be empty or hold spaces")
        with socket.socket(socket.AF_UNIX) as model:
            model.settimeout(MODEL_TIMEOUT)
            try:
                model.connect(str(paths.MODEL_SOCKET))
            except (FileNotFoundError, ConnectionRefusedError):
                raise client.why_not_running() from None
            model.sendall(f"{' '.join(words)}\n".encode())
            with model.makefile() as lines:
                reply: dict[str, Any] = json.loads(lines.readline())
        if "error" in reply:
            raise LabError(reply["error"])
        return reply

    def address(self, host: str) -> str:
        """The IPv4 address that the host's name stands for in every guest."""
        return self.on(host, "getent", "hosts", host).stdout.split()[0]

    def counters(self, host: str) -> peers.Counters:
        # A static program starts in half the time.
        return peers.Counters(self.on(host, "busybox", "cat", peers.PATH).stdout)

    def _modules_of(self, host: str) -> list[str]:
        cable = self.shape.mac_cable
        names = ["thunderbolt", *(["thunderbolt_net"] if cable and host in cable.ends else [])]
        if host == self.shape.mac:
            return names
        return [*names, "rdma_ucm", *([module.NAME] if self.shape.driver else [])]

    def _load_modules(self, hosts: Sequence[str]) -> None:
        jobs = [self.start(host, "modprobe", "--all", *self._modules_of(host)) for host in hosts]
        for job in jobs:
            # modprobe --all can report a failure and still return 0.
            if complaint := job.wait(BOOT_TIMEOUT).stderr:
                raise LabError(f"loading the modules failed: {complaint.strip()}")
        if self.shape.mac in hosts:
            self.on(self.shape.mac, mac.BECOME)

    def reboot(self, host: str, orderly: str = "") -> None:
        """Reset a guest, and return when its links are up.

        It gets no warning, unless it is to run an orderly "reboot" or "poweroff" first.
        """
        self.check_host(host)
        shutdown = ["systemctl", orderly] if self.shape.systemd else ["busybox", orderly, "-f"]
        client.Request(Kind.RESET, [host, *(shutdown if orderly else [])]).finish()
        self._load_modules([host])
        self.wait_for_links()

    def sleep(self, host: str, seconds: int) -> None:
        """Suspend a guest's programs and devices, and return when they have resumed."""
        if seconds < 1:
            raise LabError("a guest sleeps for at least one second")
        self.sh(host, SUSPEND.format(seconds=seconds), timeout=DEFAULT_TIMEOUT + seconds)

    def _mac_link_is_up(self, host: str) -> bool:
        if host == self.shape.mac:
            script = mac.raise_link(mac.ADDRESS) + mac.PORT_ACTIVE
        else:
            script = mac.raise_link(mac.NEIGHBOUR_ADDRESS) + mac.DEVICE_ACTIVE
        return not self.sh(host, script, check=False).returncode

    def _missing_neighbours(
        self, host: str, cables: Sequence[Cable], counters: peers.Counters | None
    ) -> list[str]:
        wanted = collections.Counter(cabling.neighbours(host, cables))
        found: Callable[[str], int]
        if counters:
            found = counters.rails_up
        else:
            names = self.sh(host, "cat /sys/bus/thunderbolt/devices/*/device_name", check=False)
            found = names.stdout.split().count

        def is_up(peer: str) -> bool:
            if self.shape.mac in (host, peer):
                return self._mac_link_is_up(host)
            return found(peer) >= wanted[peer]

        return [f"{host} to {peer}" for peer in wanted if not is_up(peer)]

    def _missing_links(self, distant: bool) -> list[str]:
        cables = [c for c in self.shape.all_cables if self.cable(c.name, "--stats")["plugged"]]
        with_module = self.shape.linux_hosts if self.shape.driver else []
        counters = {host: self.counters(host) for host in with_module}
        # Every host is asked each time, because asking also raises its end of a Mac's link.
        missing = [
            link
            for host in self.hosts
            for link in self._missing_neighbours(host, cables, counters.get(host))
        ]
        relays = [host for host, own in counters.items() if distant and own.device.get("relay")]
        return missing + [
            f"{host} to {peer}, {hops} cables away"
            for host in relays
            for peer, hops in cabling.distant(host, cables, relays).items()
            if not counters[host].routes(peer) or counters[host].peers[peer]["hops"] != hops
        ]

    def wait_for_links(self, timeout: float = DEFAULT_TIMEOUT, distant: bool = True) -> None:
        """Wait until every cable that is plugged in is up at both ends.

        With `distant`, also until the hosts that relaying joins have shortest routes to each other.
        """
        with contextlib.suppress(Timeout):
            self.wait_until(lambda: not self._missing_links(distant), "links", timeout)
            return
        report = [f"these links are not up after {timeout:g} s:", *self._missing_links(distant)]
        for host in self.hosts:
            report += [f"{paths.console(host)} ends:", steps.tail(paths.console(host), 15)]
        raise LabError("\n".join(report))
