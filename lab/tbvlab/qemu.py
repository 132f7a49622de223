# SPDX-License-Identifier: GPL-2.0
"""A guest's QEMU command line."""

import json
import os
import re
from pathlib import Path

from . import paths, root
from .kernels import Kernel
from .shape import Shape, machine_id

KERNEL_OPTIONS = [
    "console=ttyS0 loglevel=5 oops=panic sysctl.kernel.hung_task_timeout_secs=60",
    # Emulation is slow enough without these.
    "mitigations=off tsc=reliable no_timer_check cryptomgr.notests",
    # Keeps an oops easy to match with the module's code.
    "nokaslr",
]
# In caching mode the guest announces each mapping, so QEMU can pass it on to the model.
IOMMU_DEVICE = "intel-iommu,caching-mode=on,intremap=off"
IOMMU_OPTIONS = {
    "off": "",
    # Strict, so that a use after an unmap is a fault at once.
    "translate": "intel_iommu=on iommu.passthrough=0 iommu.strict=1",
    "passthrough": "intel_iommu=on iommu.passthrough=1",
    "bounce": "swiotlb=force",
}


def agent_socket(host: str) -> Path:
    return paths.RUN / f"{host}.agent"


def monitor_socket(host: str) -> Path:
    return paths.RUN / f"{host}.monitor"


def _escape(path: Path) -> str:
    return str(path).replace(",", ",,")


def _program() -> list[str]:
    """The root's QEMU, with the root's libraries."""
    usr = root.base() / "usr"
    libraries = usr / "lib/x86_64-linux-gnu"
    words = ["env", f"QEMU_MODULE_DIR={libraries}/qemu", f"{libraries}/ld-linux-x86-64.so.2"]
    words += ["--library-path", str(libraries), f"{usr}/bin/qemu-system-x86_64"]
    return [*words, "-L", f"{usr}/share/qemu", "-L", f"{usr}/share/seabios"]


def _accelerator() -> list[str]:
    capable = re.search(r"\b(vmx|svm)\b", Path("/proc/cpuinfo").read_text())
    if capable and os.access("/dev/kvm", os.R_OK | os.W_OK):
        return ["-accel", "kvm", "-cpu", "host"]
    return ["-accel", "tcg,thread=multi"]


def _virtio(function: int, device: str) -> list[str]:
    """A suspend resets a virtio device, and ends its 9p mount, unless it is set up like this."""
    place = f"bus=virtio,addr=0.{function},multifunction=on"
    return ["-device", f"{device},{place},x-pcie-pm-no-soft-reset=on"]


def _share(function: int, tag: str, folder: Path) -> list[str]:
    readonly = "off" if folder == paths.SHARED else "on"
    options = f"security_model=none,multidevs=remap,readonly={readonly}"
    words = ["-fsdev", f"local,id={tag},path={_escape(folder)},{options}"]
    return words + _virtio(function, f"virtio-9p-pci,fsdev={tag},mount_tag={tag}")


def _controllers(shape: Shape, host: str) -> list[str]:
    words = ["-device", IOMMU_DEVICE] if shape.iommu in ("translate", "passthrough") else []
    for cable in shape.first_cables(host):
        path = paths.RUN / f"{cable.name.replace('/', '_')}.{host}.sock"
        device = {"driver": "vfio-user-pci", "socket": {"type": "unix", "path": str(path)}}
        words += ["-device", json.dumps(device)]
    return words


def command(shape: Shape, kernel: Kernel, host: str) -> list[str]:
    layers = [root.base(), *map(root.layer, shape.package_sets)]
    identity = f"lab_host={host} lab_machine_id={machine_id(host)} lab_layers={len(layers) - 1}"
    identity += f" lab_systemd={shape.systemd:d} lab_released={host in shape.released:d}"
    words = [*_program(), *_accelerator(), "-nodefaults", "-no-user-config", "-nic", "none"]
    words += ["-display", "none", "-smp", str(shape.cpus)]
    words += ["-M", "q35,memory-backend=ram,sata=off,smbus=off,i8042=off"]
    words += ["-object", f"memory-backend-memfd,id=ram,size={shape.memory}M,share=on"]
    words += ["-kernel", str(kernel.image), "-initrd", str(paths.INITRAMFS)]
    words += ["-append", " ".join([*KERNEL_OPTIONS, IOMMU_OPTIONS[shape.iommu], identity])]
    words += ["-chardev", f"file,id=console,path={_escape(paths.console(host))}"]
    words += ["-serial", "chardev:console"]
    words += ["-qmp", f"unix:{monitor_socket(host)},server=on,wait=off"]
    words += ["-chardev", f"socket,id=agent,path={agent_socket(host)},server=on,wait=off"]
    words += ["-device", "pcie-root-port,id=virtio,chassis=1,hotplug=off"]
    words += _virtio(0, "virtio-serial-pci,max_ports=2")
    words += ["-device", "virtserialport,chardev=agent"]
    shares = {f"layer{number}": layer for number, layer in enumerate(layers)}
    shares |= {"src": paths.CHECKOUT, "lab": paths.SHARED}
    for function, (tag, folder) in enumerate(shares.items(), start=1):
        words += _share(function, tag, folder)
    return words + _controllers(shape, host)
