# SPDX-License-Identifier: GPL-2.0
"""Builds and runs compat/controllers.c, which brings its own stand-ins for the kernel's headers."""

import subprocess
from pathlib import Path

from tbvlab import paths


def test_controllers_that_the_lab_cannot_show(tmp_path):
    (tmp_path / "linux").mkdir()
    for header in ("linux/hrtimer.h", "linux/pci.h", "linux/thunderbolt.h", "probes.h"):
        (tmp_path / header).touch()
    source, program = Path(__file__).with_name("compat") / "controllers.c", tmp_path / "test"
    compiler = ["gcc", "-Wall", "-Werror", f"-I{tmp_path}", f"-I{paths.CHECKOUT}"]
    subprocess.run([*compiler, source, "-o", program], check=True)
    subprocess.run([program], check=True)
