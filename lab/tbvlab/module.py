# SPDX-License-Identifier: GPL-2.0
"""Builds the module for one kernel, under build/."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from . import paths, root, steps
from .errors import LabError
from .kernels import Kernel

NAME = "thunderbolt_ibverbs"
SOURCE_FOLDERS = ("engine", "driver", "include")
CHECKED = "checked"
# New kernels quietly ignore C=2 with Debian's sparse, but not the variable behind it.
STRICT = ["W=1", "KBUILD_CHECKSRC=2", f"CF=-include {paths.LAB}/sparse.h"]


def _sources(top: Path) -> list[Path]:
    if not (top / "Kbuild").exists():
        raise LabError(f"{top} has no Kbuild, so there is no module to build")
    found = [path for name in SOURCE_FOLDERS for path in (top / name).rglob("*")]
    return [top / "Kbuild", *sorted(path for path in found if path.is_file())]


def _inputs(kernel: Kernel, top: Path) -> str:
    return repr([kernel, *((path, path.stat().st_mtime_ns) for path in _sources(top))])


def _is_current(tree: Path, inputs: str) -> bool:
    stamp = tree.with_suffix(".stamp")
    return stamp.exists() and stamp.read_text() == inputs


def _link_sources(tree: Path, sources: list[Path], top: Path) -> None:
    """Before Linux 6.13, kbuild writes beside the sources, so it gets a tree of links to them."""
    for path in list(tree.rglob("*")):
        if path.is_symlink() and not path.exists():
            path.unlink()
    for source in sources:
        link = tree / source.relative_to(top)
        if not link.is_symlink():
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(os.path.relpath(source, link.parent))


def _make(kernel: Kernel, tree: Path, title: str, options: list[str]) -> list[str]:
    """Run kbuild, and return its warnings."""
    make = ["make", "-s", f"-j{os.cpu_count()}", f"-C{kernel.headers}", f"M={tree}"]
    make += ["CONFIG_DEBUG_INFO_BTF_MODULES=", *options, "modules"]
    log = tree.with_suffix(".log")
    steps.run(f"{title} for {kernel.release}", root.inside(make), log)
    lines = log.read_text(errors="replace").replace(f"{tree}/", "").splitlines()
    return [line for line in lines if re.search("(warning|error):", line, re.IGNORECASE)]


def _make_strictly(kernel: Kernel, tree: Path, title: str, name: str) -> None:
    lines = _make(kernel, tree, title, STRICT)
    # The kernel's headers have warnings of their own. An error there, though, blinds sparse.
    if warnings := [line for line in lines if not re.match(r"/usr/src/\S+ warning:", line)]:
        raise LabError("\n".join([f"{name} has warnings on {kernel.release}:", *warnings]))


def _index(kernel: Kernel, installed: Path) -> None:
    """Run depmod, which takes seconds, if the module's entry would change."""
    query = ["modinfo", str(installed / "updates" / f"{NAME}.ko")]
    info = subprocess.check_output(root.inside(query), text=True)
    entry = "\n".join([str(kernel.modules), *re.findall("^(?:depends|alias):.*", info, re.M)])
    stamp = installed / "entry"
    if stamp.exists() and stamp.read_text() == entry:
        return
    for name in ["modules.order", "modules.builtin", "modules.builtin.modinfo"]:
        shutil.copy(kernel.modules / name, installed)
    link = installed / "kernel"
    link.unlink(missing_ok=True)
    link.symlink_to(kernel.modules / "kernel")
    depmod = ["depmod", "-b", str(installed.parents[2]), kernel.release]
    steps.run("indexing the modules", root.inside(depmod), paths.LOGS / "depmod.log")
    link.unlink()
    stamp.write_text(entry)


def _copy_checked(tree: Path, inputs: str) -> bool:
    """Take the module that check() made, if it is of these sources. It has the same code."""
    checked = tree.with_name(CHECKED)
    if not _is_current(checked, inputs):
        return False
    tree.mkdir(exist_ok=True)
    shutil.copy(checked / f"{NAME}.ko", tree)
    return True


def build(kernel: Kernel, top: Path = paths.CHECKOUT, out: Path = paths.BUILD / "lab") -> Path:
    """Return a folder to lay over the kernel's modules: the module, and an index that has it."""
    tree = out / kernel.name / "module"
    installed = tree.parent / "lib/modules" / kernel.release
    stamp = tree.with_suffix(".stamp")
    with steps.exclusive(tree):
        inputs = _inputs(kernel, top)
        if not _is_current(tree, inputs):
            stamp.unlink(missing_ok=True)
            if not _copy_checked(tree, inputs):
                _link_sources(tree, _sources(top), top)
                for warning in _make(kernel, tree, "building the module", []):
                    print(warning, file=sys.stderr)
            (installed / "updates").mkdir(parents=True, exist_ok=True)
            strip = ["strip", "-g", f"{tree}/{NAME}.ko", "-o", f"{installed}/updates/{NAME}.ko"]
            steps.run("stripping the module", root.inside(strip), paths.LOGS / "strip.log")
            _index(kernel, installed)
            stamp.write_text(inputs)
    return installed


def build_other(kernel: Kernel, folder: Path, name: str) -> Path:
    """Build one of the lab's own modules. A warning is an error."""
    tree = paths.BUILD / "lab" / kernel.name / name
    with steps.exclusive(tree):
        _link_sources(tree, sorted(folder.iterdir()), folder)
        _make_strictly(kernel, tree, f"building {name}", name)
    return tree / f"{name}.ko"


def check(kernel: Kernel) -> None:
    """Fail on any warning from sparse or W=1."""
    tree = paths.BUILD / "lab" / kernel.name / CHECKED
    stamp = tree.with_suffix(".stamp")
    with steps.exclusive(tree):
        stamp.unlink(missing_ok=True)
        inputs = _inputs(kernel, paths.CHECKOUT)
        _link_sources(tree, _sources(paths.CHECKOUT), paths.CHECKOUT)
        _make_strictly(kernel, tree, "checking the module", "the module")
        stamp.write_text(inputs)
