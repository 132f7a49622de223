# SPDX-License-Identifier: GPL-2.0
"""Builds and runs the C programs in this folder. Their claims are in their source."""

import subprocess
from pathlib import Path

from tbvlab import paths


def build_and_run(scratch, name, headers, *sources):
    compiler = ["gcc", "-Wall", "-Werror", f"-I{headers}", f"-I{paths.CHECKOUT}"]
    main = Path(__file__).with_name(name)
    subprocess.run([*compiler, main, *sources, "-o", scratch / "test"], check=True)
    subprocess.run([scratch / "test"], check=True)


def test_controllers_that_the_lab_cannot_show(tmp_path):
    (tmp_path / "linux").mkdir()
    for header in ("linux/hrtimer.h", "linux/pci.h", "linux/thunderbolt.h", "probes.h"):
        (tmp_path / header).touch()
    build_and_run(tmp_path, "controllers.c", tmp_path)


def test_a_macs_send_queue_is_flushed_in_pieces(tmp_path):
    engine = [paths.CHECKOUT / "engine/mac" / name for name in ("lane.c", "send.c")]
    build_and_run(tmp_path, "mac_flush.c", paths.CHECKOUT / "tests/kernel", *engine)
