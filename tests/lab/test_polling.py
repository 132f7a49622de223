# SPDX-License-Identifier: GPL-2.0
"""A program that polls its memory from a second CPU never sees a short write out of order."""

import pytest

from link_support import TWO_CPUS
from verbs_support import run_cases

BACKPORTS = [pytest.mark.lab(cpus=2, kernel="backports"), pytest.mark.slow]


@pytest.mark.parametrize("requester", ["a", "b"], ids=["loopback", "cable"])
@pytest.mark.parametrize(
    (),
    [
        pytest.param(id="default", marks=TWO_CPUS),
        pytest.param(id="backports", marks=BACKPORTS),
    ],
)
def test_short_writes_become_visible_in_order(lab, requester):
    run_cases(lab, "polling.*", requester=requester)
