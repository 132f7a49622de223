# SPDX-License-Identifier: GPL-2.0
"""The benchmark counts rightly, refuses a count that is broken, and runs the right module."""

import contextlib
import itertools
import json
from unittest.mock import Mock

import pytest

from tbvbench import boots, costs, exchanges, modules, ring, rows, wakeups
from tbvbench.contenders import OURS, RELEASED, Contenders
from tbvbench.guests import Guests
from tbvbench.hosts import CLIENT
from tbvbench.results import Results, run_rounds
from tbvbench.trials import Bandwidth, Boot, Latency, Setting
from tbvlab import LabError, kprobes, swap

MIB = 1 << 20
TRANSFER = {
    "bytes": {"a": 1000, "b": 100 * MIB},
    "frames": {"a": 1000, "b": 25000},
    "writes": {"a": 2000, "b": 1000},
}


@pytest.fixture
def setting(monkeypatch):
    monkeypatch.setattr(costs, "transfer", Mock(return_value=TRANSFER))
    monkeypatch.setattr(exchanges, "run", Mock())
    hosts = Mock(on_both=lambda *_: ["2\n", "2\n"])
    return Setting(hosts, Contenders({}, {}), 1, 50, Mock())


def probe(monkeypatch, *blocks):
    """Each counted block sees the next of these calls, by host."""
    remaining = iter(blocks)

    def counting(_lab, hosts, functions):
        calls = next(remaining)
        seen = {host: {name: calls[host].get(name, 0) for name in functions} for host in hosts}
        return contextlib.nullcontext(seen)

    monkeypatch.setattr(kprobes, "counting", counting)


def test_a_profile_must_have_every_probe():
    profile = "  ring_msix      40      2\n  other      7      0\n"
    assert kprobes.parse(profile, ["ring_msix"]) == {"ring_msix": 42}
    with pytest.raises(LabError, match="no probe on wake_here"):
        kprobes.parse(profile, ["ring_msix", "wake_here"])


def test_register_writes_are_the_worse_end_s(setting):
    assert costs.RegisterWrites(OURS).run(setting) == {costs.WRITES: 20}


def test_locks_are_summed_at_the_worse_end(monkeypatch, setting):
    few = {"__tb_ring_enqueue": 100, "tbv_descriptors_reap": 100}
    probe(monkeypatch, {"a": few, "b": few | {"tbv_descriptors_write": 2400}})
    assert costs.RingLocks(OURS).run(setting) == {costs.LOCKS: 0.1}


def test_mappings_are_shared_among_the_rails(monkeypatch, setting):
    calls = {"dma_map_page_attrs": 24, "dma_alloc_attrs": 8}
    probe(monkeypatch, {"a": calls, "b": calls})
    assert costs.Mappings(RELEASED).run(setting) == {costs.MAPPINGS: 8}
    setting.modules.load.assert_called_once_with(True)


def test_the_thread_s_wake_ups_are_added_at_each_end(monkeypatch, setting):
    at_b = {wakeups.WAKE_CPU: 30, wakeups.WAKE_THREAD: 20}
    probe(monkeypatch, {"a": {wakeups.WAKE_THREAD: 1}}, {"b": at_b})
    assert wakeups.WakeUps(OURS, thread=True).run(setting) == {wakeups.WAKE_UPS: 0.5}


def test_no_wait_counts_only_after_waits_without_the_thread(monkeypatch, setting):
    probe(monkeypatch, {"a": {wakeups.OUR_WAIT: 80}}, {"a": {}})
    assert wakeups.SendWaits(OURS, thread=True).run(setting) == {wakeups.WAITS: 0}


@pytest.mark.parametrize(
    "trial",
    [
        costs.RingLocks(OURS),
        costs.Mappings(OURS),
        wakeups.WakeUps(OURS, thread=True),
        wakeups.SendWaits(OURS, thread=True),
        wakeups.SendWaits(RELEASED),
    ],
    ids=str,
)
def test_probes_that_never_fire_are_an_error(monkeypatch, setting, trial):
    probe(monkeypatch, {"a": {}, "b": {}})
    with pytest.raises(LabError, match="cannot be trusted"):
        trial.run(setting)


def test_wake_ups_need_a_second_cpu(setting):
    setting.hosts.on_both = lambda *_: ["2\n", "1\n"]
    with pytest.raises(LabError, match="one CPU"):
        wakeups.WakeUps(OURS).run(setting)


def test_an_exchange_is_as_slow_as_its_slowest_rank():
    reports = [
        json.dumps({"rounds": 10, "median_us": median, "p99_us": tail})
        for median, tail in ((5, 90), (7, 20))
    ]
    assert exchanges.parse(reports, 10) == {"µs": 7, exchanges.TAIL: 90}
    with pytest.raises(LabError, match="did not report 11 rounds"):
        exchanges.parse(reports, 11)


@pytest.mark.parametrize(
    ("check", "ours", "theirs", "verdict"),
    [
        (rows.ROWS["writes"][0], [32], [262], (32, "yes")),
        (rows.ROWS["writes"][0], [33], [262], (33, "NO")),
        (rows.ROWS["writes"][0], [20], [], (20, "yes")),
        (rows.ROWS["thread"][1], [0], [0], (0, "yes")),
        (rows.ROWS["thread"][1], [0.01], [0.9], (0.01, "NO")),
        (rows.ROWS["released"][1], [100], [100], (1, "NO")),
        (rows.ROWS["ring"][0], [150], [100], (1.5, "NO")),
        (rows.ROWS["neighbours"][0], [120], [100], (1.2, "NO")),
        (rows.ROWS["neighbours"][2], [95], [100], (0.95, "yes")),
        (rows.ROWS["exchange"][0], [100], [100], (1, "NO")),
        (rows.ROWS["exchange"][2], [50], [100], (0.5, "no target")),
    ],
)
def test_a_count_is_judged_alone_and_a_time_by_its_ratio(check, ours, theirs, verdict):
    results = Results(rows.NAMES)
    for trial, values in zip(check.trials, (ours, theirs), strict=True):
        results.readings[trial] = [{check.unit: value} for value in values]
    assert results.judge(check) == verdict


@pytest.mark.parametrize(
    ("names", "wanted"),
    [
        (["latency", "sizes"], [Boot.PAIR]),
        (["thread"], [Boot.TWO_CPUS]),
        (["ring", "neighbours"], [Boot.RING]),
        (["all-to-all", "locks"], [Boot.PAIR, Boot.TRIANGLE]),
    ],
)
def test_only_the_labs_that_the_rows_need_are_booted(names, wanted):
    assert list(boots.plan(rows.trials(names))) == wanted


@pytest.mark.parametrize(("opposite", "client"), [(True, "c"), (False, "b")])
def test_the_held_ring_is_slow_on_every_cable_for_the_run_only(monkeypatch, opposite, client):
    lab = Mock(shape=boots.SHAPES[Boot.RING])
    monkeypatch.setattr(Bandwidth, "run", lambda _, setting: setting.hosts.start(CLIENT, "run"))
    ring.HeldRing(OURS, opposite).run(Setting(Guests(lab), Contenders({}, {}), 1, 1))
    cables = ring.CABLES.split(",")
    assert [call.args for call in lab.method_calls] == [
        *((cable, "--rate", ring.RAIL_RATE) for cable in cables),
        (client, "run"),
        *((cable, "--clear") for cable in reversed(cables)),
    ]


def test_the_release_s_trials_are_together_in_every_boot():
    for boot, trials in boots.plan(rows.trials(rows.NAMES)).items():
        groups = itertools.groupby(trial.contender == RELEASED for trial in trials)
        assert sum(release for release, _ in groups) == (boot != Boot.RING)


def test_each_trial_gets_its_module_even_after_a_failed_swap(monkeypatch):
    load = Mock(side_effect=[None, LabError("no rails"), None])
    monkeypatch.setattr(swap, "load", load)
    monkeypatch.setattr(Latency, "run", lambda *_: {"µs": 1})
    lab = Mock()
    names = (OURS, RELEASED)
    found = Contenders(dict.fromkeys(names), {})
    trials, results = [Latency(name, "send", 64) for name in names], Results([])
    run_rounds(results, Setting(Mock(), found, 1, 1, modules.Modules(lab)), trials * 2, 1)
    assert [call.args[1] for call in load.call_args_list] == [True, False, True]
    assert results.failures == {trials[0]: ["no rails"]}
