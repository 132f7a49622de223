# SPDX-License-Identifier: GPL-2.0
import os
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent


def simulator(flavour):
    subprocess.run(["make", "-s", f"-j{os.cpu_count()}", "-C", HERE, flavour], check=True)
    program = HERE.parents[1] / "build/sim" / flavour / "sim"

    def run(*arguments, status=0):
        done = subprocess.run([program, *map(str, arguments)], capture_output=True, text=True)
        if done.returncode != status:
            pytest.fail(f"status {done.returncode}\n{done.stdout}{done.stderr}", pytrace=False)
        return done

    return run


@pytest.fixture(scope="session")
def sim():
    """The simulator under ASan and UBSan."""
    return simulator("checked")


@pytest.fixture(scope="session")
def fast_sim():
    return simulator("fast")
