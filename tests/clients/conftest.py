# SPDX-License-Identifier: GPL-2.0
"""The `as_user` fixture."""

import plain_user
import pytest


@pytest.fixture
def as_user(lab):
    """The words that run a command as a user who is not root, with a clean environment."""
    plain_user.add(lab)
    return plain_user.AS_USER
