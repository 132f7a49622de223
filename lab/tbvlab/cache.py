# SPDX-License-Identifier: GPL-2.0
"""Folders that take minutes to make, kept outside the checkout under their recipe's hash."""

import hashlib
import shutil
from collections.abc import Callable
from pathlib import Path

from . import host, paths, steps


def folder(name: str, recipe: str, mebibytes: int, fill: Callable[[Path], None]) -> Path:
    """Return the folder for the recipe. It appears whole or not at all."""
    done = paths.CACHE / f"{name}-{hashlib.sha256(recipe.encode()).hexdigest()[:12]}"
    if done.exists():
        return done
    host.require_space(paths.CACHE, mebibytes)
    with steps.exclusive(done):
        if not done.exists():
            partial = done.with_name(done.name + ".partial")
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            try:
                fill(partial)
                partial.rename(done)
            finally:
                shutil.rmtree(partial, ignore_errors=True)
    return done
