# SPDX-License-Identifier: GPL-2.0
"""Compiles a program of guest/ with the tools of the `clients` packages, on the host for speed."""

from pathlib import Path

from tbvlab import paths, root, steps

SOURCES = Path(__file__).parent / "guest"


def build(compiler: str, source: str, *libraries: str) -> str:
    """Return the program's path in a guest."""
    name = Path(source).stem
    paths.SHARED.mkdir(parents=True, exist_ok=True)
    command = ["bwrap", "--ro-bind", str(root.layer("clients")), "/", "--dev", "/dev"]
    command += ["--ro-bind", str(SOURCES), "/srv", "--bind", str(paths.SHARED), "/mnt"]
    command += ["--tmpfs", "/tmp", "--clearenv", "--setenv", "PATH", "/usr/bin"]
    command += [compiler, "-O2", "-Wall", "-Wextra", "-Werror", f"/srv/{source}", f"-o/mnt/{name}"]
    steps.run(f"building {name}", [*command, *libraries], paths.LOGS / f"{name}.log")
    return f"/lab/{name}"
