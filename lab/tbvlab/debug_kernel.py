# SPDX-License-Identifier: GPL-2.0
"""A small kernel with KASAN, lockdep and kmemleak, built from Debian's source package."""

import os
from pathlib import Path

from . import cache, kernel_source, paths, root, steps
from .errors import LabError

CONFIG = paths.LAB / "debug.config"
LOG = paths.LOGS / "debug-kernel.log"


def _wanted_options() -> list[str]:
    return [line for line in CONFIG.read_text().splitlines() if line.startswith("CONFIG_")]


def _build(folder: Path) -> None:
    tree = folder / "linux"
    kernel_source.unpack(tree)
    make = ["make", f"-C{tree}", f"-j{os.cpu_count()}", "LOCALVERSION=-debug"]
    configure = [*make, f"KCONFIG_ALLCONFIG={CONFIG}", "allnoconfig"]
    steps.run("configuring the debug kernel", root.inside(configure), LOG)
    refused = set(_wanted_options()) - set((tree / ".config").read_text().splitlines())
    if refused:
        raise LabError(f"the kernel refuses these lines of {CONFIG}: {' '.join(sorted(refused))}")
    title = "building the debug kernel (once, about 15 minutes on two cores)"
    steps.run(title, root.inside([*make, "bzImage", "modules"]), LOG)
    install = [*make, f"INSTALL_MOD_PATH={folder}", "modules_install"]
    steps.run("installing the debug kernel's modules", root.inside(install), LOG)


def folder() -> Path:
    """A folder with the built tree in linux/ and its modules in lib/modules/."""
    recipe = "\n".join([kernel_source.PACKAGE, *_wanted_options()])
    return cache.folder("debug-kernel", recipe, 4096, _build)
