# SPDX-License-Identifier: GPL-2.0
"""The released module and tools, built from the project's own history."""

import subprocess
from pathlib import Path

from . import cache, module, paths, programs, root, steps
from .errors import LabError
from .kernels import Kernel

COMMIT = "c2d9541"
PARTS = ("Kbuild", "VERSION", *module.SOURCE_FOLDERS, "cli", "packaging")
# Where the guests of a swappable lab hold its module and tbv-identity.
SPARE_FOLDER = "/usr/local/lib/released"
LOG = paths.LOGS / "released.log"


def _git(*words: str) -> list[str]:
    return ["git", "-C", str(paths.CHECKOUT), *words]


def available() -> bool:
    try:
        subprocess.run(_git("cat-file", "-e", COMMIT), capture_output=True, check=True)
    except (FileNotFoundError, subprocess.CalledProcessError):
        return False
    return True


def _unpack(folder: Path) -> None:
    archive = folder / "source.tar"
    steps.run("reading the release", _git("archive", f"--output={archive}", COMMIT, *PARTS), LOG)
    steps.run("unpacking the release", ["tar", "-xf", archive, "-C", folder], LOG)
    archive.unlink()


def source() -> Path:
    if not available():
        raise LabError(f"the release is built from git commit {COMMIT}, which this copy lacks")
    return cache.folder("released", " ".join([COMMIT, *PARTS]), 512, _unpack)


def _products() -> Path:
    """They stay in the cache, since a release never changes."""
    return source() / "build" / root.base().name


def build_module(kernel: Kernel) -> Path:
    return module.build(kernel, source(), _products())


def build_tbverbs() -> Path:
    return programs.make(source() / "cli", _products() / "cli", root.inside([])) / "bin/tbverbs"
