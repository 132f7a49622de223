# SPDX-License-Identifier: GPL-2.0
"""Gloo's ibverbs transport, from Debian's library."""

import guest_program
import pytest
from client_support import CLEAN_AND_LOSSY, MIB, TWO_HOSTS, assert_rdma_brought, counted

SIZE = 8 * MIB


@pytest.fixture(scope="module")
def program():
    return guest_program.build("g++", "gloo_allreduce.cc", "-lgloo")


@TWO_HOSTS
@CLEAN_AND_LOSSY
def test_allreduce(lab, as_user, program, lossy):
    store = lab.sh("a", "d=$(mktemp -dp /lab); chmod 777 $d; echo $d").stdout.strip()
    with counted(lab, lossy) as added:
        ranks = [
            lab.start(host, *as_user, program, rank, store, SIZE) for rank, host in enumerate("ab")
        ]
        assert [rank.wait().stdout for rank in ranks] == ["correct\n"] * 2
    assert_rdma_brought(added, a=SIZE, b=SIZE)
