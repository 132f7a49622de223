# SPDX-License-Identifier: GPL-2.0
"""What the guests boot from. Its /stage is laid over the root, and in some guests /released too.

It holds copies of all that was built, so a later build does not disturb a running lab.
"""

import lzma
import shutil
import subprocess
import tempfile
from pathlib import Path

from . import mac, module, paths, programs, released, root, steps
from .kernels import Kernel
from .shape import Shape, machine_id

# In the order of loading. The debug kernel has them built in.
BOOT_MODULES = ("netfs", "9pnet", "9pnet_virtio", "9p", "overlay")
IDENTITY_HELPER = "packaging/tbv-identity"
STAGED_IDENTITY_HELPER = "usr/local/lib/tbv-identity"  # where guest/modprobe.conf finds it


def _copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, target)


def _add_boot_modules(kernel: Kernel, folder: Path) -> None:
    folder.mkdir()
    files = [line.split(":")[0] for line in (kernel.modules / "modules.dep").read_text().split()]
    for order, name in enumerate(BOOT_MODULES):
        for file in {file for file in files if file.endswith(f"/{name}.ko.xz")}:
            code = lzma.decompress((kernel.modules / file).read_bytes())
            (folder / f"{order}-{name}.ko").write_bytes(code)


def _address(host: str) -> str:
    helper = ["sh", str(paths.CHECKOUT / IDENTITY_HELPER)]
    command = root.inside([*helper, "--print-address", machine_id(host)])
    return subprocess.check_output(command, text=True).strip().partition("/")[0]


def _stage(shape: Shape, kernel: Kernel, stage: Path) -> None:
    modules = stage / "usr/lib/modules" / kernel.release
    if kernel.name == "debug":
        shutil.copytree(kernel.modules, modules, symlinks=True)
    names = ["127.0.0.1 localhost", "::1 localhost"]
    if shape.driver:
        shutil.copytree(module.build(kernel), modules, symlinks=True, dirs_exist_ok=True)
        names += [f"{_address(host)} {host}" for host in shape.linux_hosts]
        library = programs.nss_module()
        _copy(library, stage / "usr/lib/x86_64-linux-gnu" / library.name)
    if shape.mac:
        _copy(mac.build(kernel), stage / "usr/local/lib/mac_stand_in.ko")
        names.append(f"{mac.ADDRESS} {shape.mac}")
    for program in programs.for_guests():
        _copy(program, stage / "usr/local/bin" / program.name)
    _copy(paths.CHECKOUT / IDENTITY_HELPER, stage / STAGED_IDENTITY_HELPER)
    if shape.swappable:
        file = f"{module.NAME}.ko"
        spare = stage / released.SPARE_FOLDER.lstrip("/")
        _copy(released.build_module(kernel) / "updates" / file, spare / file)
        _copy(released.source() / IDENTITY_HELPER, spare / "tbv-identity")
    _copy(paths.LAB / "guest/modprobe.conf", stage / "etc/modprobe.d/lab.conf")
    (stage / "etc/hosts").write_text("\n".join(names) + "\n")


def _stage_release(kernel: Kernel, stage: Path) -> None:
    shutil.copytree(released.build_module(kernel), stage / "usr/lib/modules" / kernel.release)
    _copy(released.build_tbverbs(), stage / "usr/local/bin/tbverbs")
    _copy(released.source() / IDENTITY_HELPER, stage / STAGED_IDENTITY_HELPER)


def write(shape: Shape, kernel: Kernel) -> None:
    busybox = root.base() / "usr/bin/busybox"
    with tempfile.TemporaryDirectory(dir=paths.RUN) as name:
        tree = Path(name)
        _copy(busybox, tree / "bin/busybox")
        _copy(paths.LAB / "guest/init", tree / "init")
        _add_boot_modules(kernel, tree / "modules")
        if shape.released:
            _stage_release(kernel, tree / "released")
        _stage(shape, kernel, tree / "stage")
        pack = 'cd "$1" && "$0" find . | "$0" cpio -o -H newc -R 0:0 >"$2"'
        command = ["sh", "-c", pack, str(busybox), name, str(paths.INITRAMFS)]
        steps.run("packing the initramfs", command, paths.LOGS / "cpio.log")
