# SPDX-License-Identifier: GPL-2.0
"""Swaps the module for the released one, and back, in every guest of a swappable lab."""

from . import module, released
from .api import Lab
from .errors import LabError

# The modules that it needs are still loaded.
LOAD_RELEASE = f"""
insmod {released.SPARE_FOLDER}/{module.NAME}.ko
sh {released.SPARE_FOLDER}/tbv-identity tbv0
"""


def unload(lab: Lab) -> None:
    lab.on_all("sh", "-ec", f"[ ! -e /sys/module/{module.NAME} ] || rmmod {module.NAME}")


def load(lab: Lab, release: bool) -> None:
    """It returns before the links are up."""
    if not release:
        lab.on_all("modprobe", "--first-time", module.NAME)
    elif lab.shape.swappable:
        lab.on_all("sh", "-ec", LOAD_RELEASE)
    else:
        raise LabError("only a lab whose shape is swappable holds the released module")
