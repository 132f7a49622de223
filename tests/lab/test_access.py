# SPDX-License-Identifier: GPL-2.0
"""A hostile peer or program gets nowhere. Every case also checks its guard bytes."""

import pytest

from verbs_support import counting, run_cases, wait_until_no_page_is_pinned


def test_bad_keys_ranges_rights_and_senders(lab):
    run_cases(lab, "access.*")


def test_a_refused_request_is_counted_at_both_ends(lab):
    with counting(lab) as added:
        run_cases(lab, "access.wrong_key/*")
    assert added["a"]["access_errors"] == 4, "three on RC and one on UC"
    assert added["a"]["uc_dropped"] == 1
    assert added["b"]["wr_errors"] == 3


@pytest.mark.parametrize("group", ["revoke", "scribble"])
def test_memory_changed_under_the_device(lab, group):
    run_cases(lab, f"{group}.*")
    wait_until_no_page_is_pinned(lab)
