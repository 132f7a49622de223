# SPDX-License-Identifier: GPL-2.0
"""Builds the user-space programs: the model for the host, and the rest for the guests."""

import os
from pathlib import Path

from . import host, paths, root, steps

GUEST_FOLDERS = ("lab/guest", "lab/mac", "cli", "tests/lab/programs")


def make(folder: Path, out: Path, wrapper: list[str]) -> Path:
    command = ["make", "-s", f"-j{os.cpu_count()}", f"-C{folder}", f"O={out}"]
    with steps.exclusive(out):
        out.mkdir(exist_ok=True)
        steps.run(f"building {out.name}", [*wrapper, *command], out.with_suffix(".log"))
    return out


def _make(folder: str, wrapper: list[str]) -> Path:
    out = paths.BUILD / "lab" / "programs" / folder.replace("/", "-")
    return make(paths.CHECKOUT / folder, out, wrapper)


def model() -> Path:
    host.require("make", "gcc")
    return _make("lab/model", []) / "tbmodel"


def nss_module() -> Path:
    return _make("nss", root.inside([])) / "libnss_tbverbs.so.2"


def for_guests() -> list[Path]:
    folders = [name for name in GUEST_FOLDERS if (paths.CHECKOUT / name / "Makefile").exists()]
    return [path for name in folders for path in _make(name, root.inside([])).glob("bin/*")]
