# SPDX-License-Identifier: GPL-2.0
"""A hostile peer against the engine and the module's key checks, under ASan and UBSan."""

import os
import re
import subprocess

import pytest

from tbvlab import paths

BUILT = paths.BUILD / "fuzz" / "checked"
RUNS = 20_000
MESH_RUNS = 3_000
GROUPS = [
    "frames",
    "records",
    "hellos",
    "access",
    "strangers",
    "revocation",
    "requests",
    "responses",
]
MESH_GROUPS = ["routes", "routed", "adverts", "floods", "keys"]


def run(*command, cwd=None):
    done = subprocess.run(
        command, cwd=cwd, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False
    )
    output = done.stdout.decode(errors="replace")
    if done.returncode:
        pytest.fail("\n".join(output.splitlines()[-60:]), pytrace=False)
    return output


def edges_at_start(output):
    return int(re.search(r"INITED cov: (\d+)", output)[1])


@pytest.fixture(scope="module", autouse=True)
def _built():
    run("make", "-s", f"-j{os.cpu_count()}", "-C", paths.CHECKOUT / "tests/fuzz")


@pytest.mark.parametrize("group", GROUPS)
def test_refusals(group):
    """The program names each case as it begins, and stops at the first that fails."""
    assert run(BUILT / "refusals", group).splitlines()


@pytest.mark.parametrize("group", MESH_GROUPS)
def test_mesh_refusals(group):
    assert run(BUILT / "mesh-refusals", group).splitlines()


def test_messages_reach_memory_in_order():
    assert int(run(BUILT / "order").split()[0]) > 100_000


@pytest.mark.slow
def test_messages_reach_memory_in_order_wherever_they_are_cut():
    output = run("make", "-s", "-C", paths.CHECKOUT / "tests/fuzz", "run-order")
    assert int(output.split()[0]) > 9_000_000


def test_mac_fuzzer_finds_no_fault():
    options = [
        "-seed=1",
        f"-runs={5 * RUNS}",
        "-len_control=0",
        "-max_len=256",
        "-print_coverage=1",
    ]
    output = run(BUILT / "mac-fuzzer", *options, f"-artifact_prefix={BUILT.parent}/")

    assert f"Done {5 * RUNS} runs" in output
    assert "COVERED_FUNC" in output and not re.search("UNCOVERED_FUNC.* tbv_apple_", output)


def test_mesh_fuzzer_finds_no_fault():
    options = ["-seed=1", f"-runs={MESH_RUNS}", "-len_control=0", "-max_len=128", "-timeout=60"]
    output = run(BUILT / "mesh-fuzzer", *options, f"-artifact_prefix={BUILT.parent}/mesh-")

    assert f"Done {MESH_RUNS} runs" in output
    # Inputs that no longer got as far as the mesh would pass, and show nothing.
    reached = re.findall(r"(\w+)=(\d+)", output.rpartition("reached:")[2])
    assert reached and not [what for what, inputs in reached if inputs == "0"]


def test_fuzzer_finds_no_fault(tmp_path):
    run(BUILT / "seeds", cwd=tmp_path)
    options = ["-seed=1", f"-runs={RUNS}", "-timeout=60", f"-artifact_prefix={BUILT.parent}/"]
    output = run(BUILT / "fuzzer", *options, tmp_path)

    assert f"Done {RUNS} runs" in output
    # Seeds that no longer got past the frame's header would pass, and show nothing.
    assert edges_at_start(output) > 2.5 * edges_at_start(run(BUILT / "fuzzer", "-runs=0"))
