# SPDX-License-Identifier: GPL-2.0
"""The kernel's SCSI modules, which iSER needs and the guests' root leaves out."""

import shutil
from pathlib import Path

from tbvlab import Lab, cache, kernels, root

# In the order of loading.
NAMES = ("scsi_common", "scsi_mod", "sd_mod", "scsi_transport_iscsi", "libiscsi")


def folder() -> Path:
    release = kernels.find("stable").release
    package = f"linux-image-{release}"

    def fetch(target: Path) -> None:
        tree = target / "tree"
        tree.mkdir()
        root.bootstrap(f"fetching {package}", ["--variant=extract", f"--include={package}"], tree)
        for name in NAMES:
            shutil.copy(
                tree / f"usr/lib/modules/{release}/kernel/drivers/scsi/{name}.ko.xz", target
            )
        shutil.rmtree(tree)

    return cache.folder("scsi", " ".join([package, *NAMES]), 1024, fetch)


def load(lab: Lab) -> None:
    shutil.copytree(folder(), lab.dir / "scsi", dirs_exist_ok=True)
    each = "[ -d /sys/module/$name ] || insmod /lab/scsi/$name.ko.xz"
    lab.on_all("sh", "-ec", f"for name in {' '.join(NAMES)}; do {each}; done")
