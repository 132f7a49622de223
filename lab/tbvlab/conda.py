# SPDX-License-Identifier: GPL-2.0
"""Package sets from conda-forge, for programs that Debian lacks."""

import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path

from . import cache, paths, steps
from .errors import LabError


def layer(name: str, packages: Sequence[str]) -> Path:
    """A tree that holds the packages in /opt/NAME."""
    options = ["--override-channels", "-c", "conda-forge", f"--relocate-prefix=/opt/{name}"]

    def install(tree: Path) -> None:
        if not shutil.which("micromamba"):
            raise LabError(f"the package set {name} needs micromamba on the path")
        create = ["micromamba", "create", "--yes", f"--prefix={tree}/opt/{name}", *options]
        title = f"adding the package set {name} (once)"
        steps.run(title, [*create, *packages], paths.LOGS / "micromamba.log")

    return cache.folder(f"with-{name}", shlex.join([*options, *packages]), 1024, install)
