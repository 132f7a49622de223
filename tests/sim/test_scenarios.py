# SPDX-License-Identifier: GPL-2.0
"""The scripted runs in scenarios/. Their claims are in the C source."""

import re
from pathlib import Path

import pytest


def scenarios_in(name):
    source = Path(__file__).with_name("scenarios") / name
    names = re.findall(r"^SCENARIO\((\w+)\)", source.read_text(), re.MULTILINE)
    assert names
    return names


@pytest.mark.parametrize("name", scenarios_in("stream.c"))
def test_stream(sim, name):
    sim("--scenario", name)


@pytest.mark.parametrize("name", scenarios_in("verbs.c"))
def test_verbs(sim, name):
    sim("--scenario", name)


@pytest.mark.parametrize("name", scenarios_in("bounds.c"))
def test_bounded_work(sim, name):
    sim("--scenario", name)


@pytest.mark.parametrize("name", scenarios_in("mesh.c"))
def test_mesh(sim, name):
    sim("--scenario", name)


@pytest.mark.parametrize("name", scenarios_in("key.c"))
def test_key(sim, name):
    sim("--scenario", name)


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[pytest.mark.slow] if name.endswith("thirty_two") else [])
        for name in scenarios_in("figures.c") + scenarios_in("mesh_figures.c")
    ],
)
def test_targets_in_virtual_time(fast_sim, name):
    fast_sim("--scenario", name)
