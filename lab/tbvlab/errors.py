# SPDX-License-Identifier: GPL-2.0
"""How the lab reports a failure."""


class LabError(Exception):
    """A failure whose message tells the user all there is to know."""
