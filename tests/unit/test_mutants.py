# SPDX-License-Identifier: GPL-2.0
"""`make mutants` takes minutes. This keeps its patches and its judgment sound in between."""

import dataclasses
import subprocess

import pytest

from mutants.run import CHECKOUT, Mutant, MutantError, all_mutants, is_killed

MUTANTS = all_mutants()


def test_each_fault_has_a_mutant():
    assert {name.partition("-")[0] for name in MUTANTS} == set("0123456")


@pytest.mark.parametrize("name", MUTANTS)
def test_the_patch_applies_and_its_test_exists(name):
    subprocess.run(["git", "apply", "--check", MUTANTS[name].patch], cwd=CHECKOUT, check=True)
    path, function = MUTANTS[name].test.split("::")
    assert f"def {function}(" in (CHECKOUT / path).read_text()


@pytest.fixture
def judge(tmp_path):
    """Tries a change to a tiny project, whose test wants 1 and whose build refuses `broken`."""
    (tmp_path / "tests/sim").mkdir(parents=True)
    (tmp_path / "tests/sim/Makefile").write_text("checked:\n\t! grep broken ../../value\n")
    (tmp_path / "value").write_text("1\n")
    (tmp_path / "test_it.py").write_text(
        "def test_it():\n    value = int(open('value').read())\n    assert value == 1\n"
    )
    mutant = Mutant(tmp_path / "change.patch", "test_it.py::test_it", "2 == 1")

    def try_change(old, new, **changes):
        mutant.patch.write_text(f"--- a/value\n+++ b/value\n@@ -1 +1 @@\n-{old}\n+{new}\n")
        try:
            return is_killed(dataclasses.replace(mutant, **changes), tmp_path)
        finally:
            assert (tmp_path / "value").read_text() == "1\n"

    return try_change


def test_only_the_named_failure_is_a_kill(judge):
    assert judge("1", "2")
    assert not judge("1", "01")
    with pytest.raises(MutantError, match="but not with"):
        judge("1", "3")


def test_a_mutant_that_cannot_run_is_an_error(judge):
    with pytest.raises(MutantError, match="does not apply"):
        judge("7", "2")
    with pytest.raises(MutantError, match="`make"):
        judge("1", "broken")
    with pytest.raises(MutantError, match="not found"):
        judge("1", "2", test="test_it.py::test_missing")
