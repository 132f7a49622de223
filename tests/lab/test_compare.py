# SPDX-License-Identifier: GPL-2.0
"""The same random calls give the same results here and on Soft-RoCE. See programs/compare."""

import collections
import contextlib
import os
import re

import pytest

from tbvlab import paths
from verbs_support import CASE_PATIENCE_SECONDS, parameter

BRIEF_SEEDS = 20
LONG_SEEDS = int(os.environ.get("COMPARE_SEEDS", "200"))
WORKQUEUE_CPUS = "/sys/devices/virtual/workqueue/cpumask"
HOUR_MS = 3600 * 1000
# Each type of QP, with the numbers of its opcodes.
OPCODES = {2: [*range(10), 14, 15], 3: [0, 1, 2, 3, 8], 4: [2, 3]}
ERRORS = [
    "LOC_LEN_ERR",
    "LOC_QP_OP_ERR",
    "LOC_PROT_ERR",
    "WR_FLUSH_ERR",
    "MW_BIND_ERR",
    "REM_INV_REQ_ERR",
    "REM_ACCESS_ERR",
    "REM_OP_ERR",
    "RETRY_EXC_ERR",
    "RNR_RETRY_EXC_ERR",
]


@contextlib.contextmanager
def beside_soft_roce(lab):
    usual = lab.on("a", "cat", WORKQUEUE_CPUS).stdout.strip()
    lab.sh("a", f"echo 1 >{WORKQUEUE_CPUS}; rdma link add rxe0 type rxe netdev tbv0")
    # A UC QP must outlast its partner, however slow the run.
    with parameter(lab, "peer_timeout_ms", HOUR_MS):
        yield
    lab.sh("a", f"rdma link delete rxe0; echo {usual} >{WORKQUEUE_CPUS}")


def compare(lab, first, count, *options):
    command = ["tbv-compare", "-p", CASE_PATIENCE_SECONDS * lab.slowdown, *options, first, count]
    return lab.on("a", *command, timeout=(60 + 15 * count) * lab.slowdown, check=False)


def expect_agreement(lab, first, count):
    """Return how many completions of each kind were compared."""
    result = compare(lab, first, count)
    summary = re.compile(r"^(difference|success|status|ok) .*\n", re.M)
    assert result.returncode == 0, summary.sub("", result.stdout) + result.stderr
    assert result.stdout.count("ok seed") == count
    totals = collections.Counter()
    for kind, number in re.findall(r"^(?:success|status) (\S+) (\d+)$", result.stdout, re.M):
        totals[kind] += int(number)
    print(dict(totals))
    return totals


def test_a_few_seeds_agree_and_a_forbidden_difference_is_found(lab):
    with beside_soft_roce(lab):
        totals = expect_agreement(lab, 1, BRIEF_SEEDS)
        strict = compare(lab, 1, 1, "-f", "receive-flags", "-p", 1)
    assert totals["SUCCESS"] > 100 * BRIEF_SEEDS
    assert strict.returncode == 1
    assert re.search(r"post_recv .*FAILED seed 1: completion #\d+: wc_flags", strict.stdout, re.S)


@pytest.mark.slow
def test_many_seeds_agree(lab):
    with beside_soft_roce(lab):
        totals = expect_agreement(lab, 1 + BRIEF_SEEDS, LONG_SEEDS)
    requests = [f"{kind}/{opcode}" for kind, opcodes in OPCODES.items() for opcode in opcodes]
    assert not {*requests, *ERRORS} - set(totals)


def test_the_manual_lists_the_accepted_differences():
    header = (paths.CHECKOUT / "tests/lab/programs/compare/differences.h").read_text()
    manual = (paths.CHECKOUT / "docs/verbs.md").read_text()
    accepted = re.findall(r'X\(\w+, "(.+)"\)', header)
    listed = re.findall(r"^\| `([a-z-]+)` \|", manual, re.M)
    assert accepted and sorted(accepted) == sorted(listed)
