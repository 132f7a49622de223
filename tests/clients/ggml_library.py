# SPDX-License-Identifier: GPL-2.0
"""llama.cpp's RPC library from Debian's ggml source package: the binary packages lack RDMA."""

import shlex
import shutil
from pathlib import Path

from tbvlab import cache, paths, root, steps

BACKPORTS = f"{root.SUITE}-backports"
TOOLS = "cmake,make,g++,dpkg-dev,libibverbs-dev"
# An emulated guest has no AVX. The others only take time to build.
LEFT_OUT = (
    *("NATIVE", "SSE42", "AVX", "AVX2", "FMA", "F16C", "BMI2"),
    *("OPENMP", "LLAMAFILE", "CPU_REPACK", "BUILD_TESTS", "BUILD_EXAMPLES"),
)
BUILD = f"""
cd /tmp
sed -n 's/^deb \\(.*\\) {root.SUITE} main/deb-src \\1 {BACKPORTS} main/p' /etc/apt/sources.list \
    >/etc/apt/sources.list.d/source.list
apt-get update
apt-get source ggml/{BACKPORTS}
cmake -S ggml-*/ -B build -DCMAKE_BUILD_TYPE=None -DBUILD_SHARED_LIBS=OFF \
    -DGGML_RPC=ON -DGGML_RPC_RDMA=ON {" ".join(f"-DGGML_{name}=OFF" for name in LEFT_OUT)}
make -C build install
"""


def _build(folder: Path) -> None:
    tree = folder / "tree"
    tree.mkdir()
    hook = f'--customize-hook=chroot "$1" sh -ec {shlex.quote(BUILD)}'
    title = "building ggml (once, about 3 minutes)"
    root.bootstrap(title, [*root.LEAN, f"--include={TOOLS}", hook], tree)
    for name in ("include", "lib"):
        (tree / "usr/local" / name).rename(folder / name)
    shutil.rmtree(tree)


def folder() -> Path:
    return cache.folder("ggml", TOOLS + BUILD, 2048, _build)


def link(source: Path, program: Path) -> None:
    """Compile a C program for the guests, with the library inside it."""
    ggml = folder()
    command = ["gcc", "-O2", "-Wall", "-Wextra", "-Werror", "-s", f"-isystem{ggml}/include"]
    command += [f"-o{program}", str(source), f"-L{ggml}/lib"]
    command += ["-lggml-rpc", "-lggml-cpu", "-lggml-base", "-libverbs", "-l:libstdc++.so.6", "-lm"]
    steps.run(f"building {program.name}", root.inside(command), paths.LOGS / "ggml.log")
