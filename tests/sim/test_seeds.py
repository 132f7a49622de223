# SPDX-License-Identifier: GPL-2.0
"""Random worlds, programs and faults, each from one seed."""

import re
import shlex

import pytest

SEEDS_PER_TEST = 2500


@pytest.mark.parametrize("first", range(0, 4 * SEEDS_PER_TEST, SEEDS_PER_TEST))
def test_seeds_under_sanitizers(sim, first):
    done = sim("--seed", first, "--count", SEEDS_PER_TEST)
    assert done.stdout.startswith(f"{SEEDS_PER_TEST} seeds passed")


def test_mesh_seeds_under_sanitizers(sim):
    assert sim("--mesh", "--seed", 0, "--count", 1500).stdout.startswith("1500 seeds passed")


def test_a_uc_message_takes_the_receive_of_one_that_was_cut_off(sim):
    assert sim("--seed", 161651).returncode == 0


def test_a_cable_gets_its_last_rails_when_the_routes_give_them_up(sim):
    assert sim("--mesh", "--seed", 85068).returncode == 0


def test_a_route_that_opens_before_the_cables_carry_stops_none_of_their_rails(sim):
    assert sim("--mesh", "--seed", 995845).returncode == 0


def test_a_seed_replays_exactly_whatever_ran_before_it(sim, fast_sim):
    alone = sim("--trace", "--seed", 7).stdout.splitlines()[:-1]
    after_others = fast_sim("--trace", "--seed", 5, "--count", 3).stdout.splitlines()[:-1]
    assert len(alone) > 100
    assert after_others[-len(alone) :] == alone


def test_a_wrong_byte_fails_its_seed_and_the_printed_command_replays_it(sim):
    failure = sim("--seed", 0, "--count", 100, "--sabotage", status=1).stderr
    assert "has wrong bytes" in failure
    command = re.search(r"--seed \d+ .*failed. Replay it with: (.*)", failure)[1]
    replay = sim(*shlex.split(command)[1:], status=1)
    assert replay.stderr == failure
    assert re.search(r"us  \w  tbv_frame_tx +peer=\w rail=\d data length=\d+", replay.stdout)


@pytest.mark.parametrize(
    "arguments", ["", "--seed -1", "--seed 1x", "--scenario none", "--seed 1 extra", "--what"]
)
def test_bad_arguments_are_refused(sim, arguments):
    assert sim(*arguments.split(), status=2).stderr
