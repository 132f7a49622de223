# SPDX-License-Identifier: GPL-2.0
"""The lab: QEMU guests joined by modelled Thunderbolt cables. See docs/lab.md."""

from .api import Lab
from .errors import LabError
from .job import Job, Result
from .shape import Shape
from .waiting import wait_until

__all__ = ["Job", "Lab", "LabError", "Result", "Shape", "wait_until"]
