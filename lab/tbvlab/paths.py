# SPDX-License-Identifier: GPL-2.0
"""Where the lab keeps things."""

import os
import zlib
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
LAB = CHECKOUT / "lab"
BUILD = CHECKOUT / "build"
LOGS = BUILD / "lab" / "logs"
SHARED = BUILD / "lab" / "shared"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "thunderbolt_ibverbs"

# A socket's path holds 107 bytes, so these cannot live in a checkout of any depth.
RUN = Path(f"/tmp/tbvlab-{os.getuid()}-{zlib.crc32(bytes(CHECKOUT)):08x}")
SUPERVISOR_SOCKET = RUN / "supervisor.sock"
MODEL_SOCKET = RUN / "control.sock"
SHAPE = RUN / "shape.json"
INITRAMFS = RUN / "initramfs.cpio"
FAILURE = RUN / "failure"


def console(host: str) -> Path:
    return LOGS / f"{host}.console"
