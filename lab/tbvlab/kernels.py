# SPDX-License-Identifier: GPL-2.0
"""Where each kernel's files are."""

import re
from pathlib import Path
from typing import NamedTuple

from . import debug_kernel, root

# Debian's kernels: whether each is a PREEMPT_RT build, and whether it is the newer of its kind.
DEBIAN = {
    "stable": (False, False),
    "backports": (False, True),
    "stable-rt": (True, False),
    "rt": (True, True),
}


class Kernel(NamedTuple):
    name: str
    image: Path
    modules: Path  # Its folder under lib/modules, named for its release.
    headers: Path  # As root.inside() sees it.

    @property
    def release(self) -> str:
        return self.modules.name


def _version(modules: Path) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", modules.name)]


def find(name: str) -> Kernel:
    """The kernel of that name, fetched or built if need be."""
    if name == "debug":
        folder = debug_kernel.folder()
        (modules,) = (folder / "lib/modules").iterdir()
        return Kernel(name, folder / "linux/arch/x86/boot/bzImage", modules, folder / "linux")
    realtime, newer = DEBIAN[name]
    installed = (root.base() / "usr/lib/modules").iterdir()
    alike = [path for path in installed if ("-rt-" in path.name) == realtime]
    modules = (max if newer else min)(alike, key=_version)
    image = root.base() / "boot" / f"vmlinuz-{modules.name}"
    return Kernel(name, image, modules, Path("/usr/lib/modules", modules.name, "build"))
