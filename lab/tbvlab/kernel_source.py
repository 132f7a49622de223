# SPDX-License-Identifier: GPL-2.0
"""Debian's kernel source, for the debug kernel and for checkpatch, which no other package has."""

import shutil
from pathlib import Path

from . import cache, paths, root, steps

PACKAGE = "linux-source-6.12"
CHECKPATCH_FILES = ("checkpatch.pl", "spelling.txt", "const_structs.checkpatch")


def unpack(tree: Path, *members: str) -> None:
    """Put the source, or only the members, in the tree."""
    download = tree / "download"
    download.mkdir(parents=True)
    root.bootstrap(f"fetching {PACKAGE}", ["--variant=extract", f"--include={PACKAGE}"], download)
    archive = download / "usr" / "src" / f"{PACKAGE}.tar.xz"
    tar = ["tar", "-x", "--no-same-owner", "--strip-components=1", f"-f{archive}", f"-C{tree}"]
    tar += [f"{PACKAGE}/{member}" for member in members]
    steps.run(f"unpacking {PACKAGE}", root.inside(tar), paths.LOGS / "kernel-source.log")
    shutil.rmtree(download)


def checkpatch() -> Path:
    members = [f"scripts/{name}" for name in CHECKPATCH_FILES]
    folder = cache.folder("checkpatch", PACKAGE, 1024, lambda tree: unpack(tree, *members))
    return folder / members[0]
