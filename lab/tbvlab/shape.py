# SPDX-License-Identifier: GPL-2.0
"""What a lab is made of: its cables, and the guests that they name."""

import dataclasses
import hashlib
import json
import re
from typing import NamedTuple

from .errors import LabError

CONTROLLERS = ("amd", "intel", "intel-2port")
IOMMUS = ("off", "translate", "passthrough", "bounce")
KERNELS = ("stable", "backports", "rt", "stable-rt", "debug")
MINIMUM_MEMORY = 256


class Cable(NamedTuple):
    name: str
    ends: tuple[str, str]


@dataclasses.dataclass(frozen=True, order=True)
class Shape:
    cables: str = "a-b"
    controller: str = "amd"
    kernel: str = "stable"
    cpus: int = 1
    memory: int = 2048  # MiB
    driver: bool = True
    package_sets: tuple[str, ...] = ()
    systemd: bool = False  # Boot it and udev. The `lab` fixture cannot tidy such a guest.
    mac: str = ""  # the host that plays a Mac
    iommu: str = "off"
    released: tuple[str, ...] = ()  # the hosts that run the released module and tools
    swappable: bool = False  # Every guest also holds the released module, for swap.load().
    rate: str = ""  # of each ring, as the cable's --rate takes it; --clear returns to this

    def __post_init__(self) -> None:
        for pair in self.cables.split(","):
            if not re.fullmatch(r"([a-z][a-z0-9]{0,15})-(?!\1$)[a-z][a-z0-9]{0,15}", pair):
                raise LabError(f"a cable joins two different hosts, like a-b; {pair!r} does not")
        if self.controller not in CONTROLLERS:
            raise LabError(f"the controller is one of: {', '.join(CONTROLLERS)}")
        if self.kernel not in KERNELS:
            raise LabError(f"the kernel is one of: {', '.join(KERNELS)}")
        if self.iommu not in IOMMUS:
            raise LabError(f"the IOMMU is one of: {', '.join(IOMMUS)}")
        for host in self.released:
            if host not in self.linux_hosts or not self.driver:
                raise LabError(f"{host!r} is no host with the module, so it cannot run the release")
        if self.cpus < 1 or self.memory < MINIMUM_MEMORY:
            raise LabError(f"a guest needs at least one CPU and {MINIMUM_MEMORY} MiB of memory")
        if self.mac and sum(self.mac in cable.ends for cable in self.all_cables) != 1:
            raise LabError(f"a Mac is a host with exactly one cable; {self.mac!r} is not")
        if self.mac and not self.driver:
            raise LabError("a Mac's neighbour needs the driver")

    @property
    def all_cables(self) -> list[Cable]:
        cables: list[Cable] = []
        for pair in self.cables.split(","):
            left, right = pair.split("-")
            twins = [cable for cable in cables if set(cable.ends) == {left, right}]
            name = f"{twins[0].name}/{len(twins) + 1}" if twins else pair
            cables.append(Cable(name, (left, right)))
        return cables

    @property
    def hosts(self) -> list[str]:
        return sorted({host for cable in self.all_cables for host in cable.ends})

    @property
    def linux_hosts(self) -> list[str]:
        return [host for host in self.hosts if host != self.mac]

    @property
    def mac_cable(self) -> Cable | None:
        return next((cable for cable in self.all_cables if self.mac in cable.ends), None)

    def first_cables(self, host: str) -> list[Cable]:
        """For each of the host's controllers, the cable in its first port."""
        ports = 2 if self.controller == "intel-2port" else 1
        return [cable for cable in self.all_cables if host in cable.ends][::ports]

    def to_json(self) -> str:
        return json.dumps(dataclasses.asdict(self))

    @classmethod
    def from_json(cls, text: str) -> "Shape":
        fields = json.loads(text)
        for name in ("package_sets", "released"):
            fields[name] = tuple(fields[name])
        return cls(**fields)


def machine_id(host: str) -> str:
    return hashlib.sha256(f"lab guest {host}".encode()).hexdigest()[:32]
