# SPDX-License-Identifier: GPL-2.0
"""Puts each known fault back into a copy of the checkout, and shows that its test then fails.

A patch here starts with a description, the test that must catch it (`Test:`), and
text that the test's failure must contain (`Fails with:`).
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

HERE = Path(__file__).resolve().parent
CHECKOUT = HERE.parents[1]


class MutantError(Exception):
    """The run shows nothing about the test."""


@dataclass(frozen=True)
class Mutant:
    patch: Path
    test: str
    reason: str

    @classmethod
    def read(cls, patch: Path) -> "Mutant":
        fields = dict(re.findall(r"^(Test|Fails with): (.+)$", patch.read_text(), re.M))
        if len(fields) != 2:
            raise MutantError(f"{patch.name} needs a `Test:` line and a `Fails with:` line")
        return cls(patch, fields["Test"], fields["Fails with"])

    @property
    def build(self) -> tuple[str, ...]:
        if self.test.startswith("tests/lab/"):
            return ("lab/lab", "build")
        return ("make", "-s", f"-j{os.cpu_count()}", "-C", "tests/sim", "checked")


def all_mutants() -> dict[str, Mutant]:
    return {patch.stem: Mutant.read(patch) for patch in sorted(HERE.glob("*.patch"))}


def run(copy: Path, *command: str | Path, statuses: tuple[int, ...] = (0,)) -> None:
    # The copy must use its own lab, and git must not take it for part of a repository above.
    places = {"PYTHONPATH": str(copy / "lab"), "GIT_CEILING_DIRECTORIES": str(copy.parent)}
    done = subprocess.run(
        command,
        cwd=copy,
        env=os.environ | places,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        check=False,
    )
    if done.returncode not in statuses:
        ending = done.stdout.decode(errors="replace").splitlines()[-40:]
        raise MutantError("\n".join([f"`{' '.join(map(str, command))}` failed:", *ending]))


def copy_checkout(copy: Path) -> None:
    ignored = shutil.ignore_patterns(".git", "build", "__pycache__")
    shutil.copytree(CHECKOUT, copy, symlinks=True, ignore=ignored, dirs_exist_ok=True)


def failure_of(test: str, copy: Path) -> str | None:
    """Return the text of the test's failure, or None if it passes."""
    results = copy / "results.xml"
    run(copy, sys.executable, "-m", "pytest", f"--junitxml={results}", test, statuses=(0, 1))
    report = ElementTree.parse(results)
    if (failure := report.find(".//failure")) is not None:
        return failure.text or ""
    for kind in ("error", "skipped"):
        if (problem := report.find(f".//{kind}")) is not None:
            raise MutantError(f"{test} did not run:\n{problem.text}")
    return None


def is_killed(mutant: Mutant, copy: Path) -> bool:
    run(copy, "git", "apply", mutant.patch)
    try:
        run(copy, *mutant.build)
        failure = failure_of(mutant.test, copy)
    finally:
        run(copy, "git", "apply", "--reverse", mutant.patch)
    if failure is not None and mutant.reason not in failure:
        raise MutantError(f"{mutant.test} failed, but not with `{mutant.reason}`:\n{failure}")
    return failure is not None


def try_all(mutants: list[Mutant], copy: Path) -> int:
    """Return how many were killed."""
    print("Running the tests with no fault", flush=True)
    run(copy, sys.executable, "-m", "pytest", *(mutant.test for mutant in mutants))
    killed = 0
    for mutant in mutants:
        try:
            if is_killed(mutant, copy):
                killed += 1
                outcome = f"killed by {mutant.test}: {mutant.reason}"
            else:
                outcome = f"SURVIVED {mutant.test}"
        except MutantError as error:
            outcome = f"ERROR: {error}"
        print(f"{mutant.patch.stem}: {outcome}", flush=True)
    return killed


def main() -> int:
    known = all_mutants()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"by default all of: {', '.join(known)}")
    names = parser.parse_args().names or list(known)
    if unknown := [name for name in names if name not in known]:
        parser.error(f"there is no mutant called {unknown[0]}")
    with tempfile.TemporaryDirectory(prefix="tbv-mutants-") as folder:
        copy_checkout(Path(folder))
        killed = try_all([known[name] for name in names], Path(folder))
    print(f"{killed} of {len(names)} mutants killed")
    return killed != len(names)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except MutantError as error:
        sys.exit(f"mutants: {error}")
