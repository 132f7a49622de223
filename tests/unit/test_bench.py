# SPDX-License-Identifier: GPL-2.0
"""The gate and the benchmark read their programs rightly, and can fail."""

import json
from unittest.mock import Mock
from xml.etree import ElementTree

import pytest

from tbvbench import acceptance, chart, machines, output, pingpong, recovery, rows, tools
from tbvbench.hosts import Hosts
from tbvbench.results import Results, measure
from tbvlab import LabError, host
from tbvlab.ledger import Ledger

RULE = "-" * 87
PING_PONG = (
    "81920 bytes in 0.01 seconds = 65.54 Mbit/sec\n10 iters in 0.01 seconds = 999.90 usec/iter\n"
)


def perftest(line):
    return (
        f"{RULE}\n Mtu             : 4096[B]\n{RULE}\n #bytes  #iterations  ...\n{line}\n{RULE}\n"
    )


def test_latency_is_the_typical_time():
    printed = perftest(
        " 64   400   201.10   5310.00   250.25   \t 431.00  \t 9.1 \t 4000.0 \t 5310.0"
    )
    assert tools.parse_latency(printed) == {"µs": 250.25}


@pytest.mark.parametrize(
    ("line", "megabits", "messages"),
    [
        (" 1048576    200    0.00    100.00 \t\t 0.000100", 838.8608, 100),
        (" 64         8300   0.00    0.25   \t\t 0.004150", 2.1248, 4150),
    ],
)
def test_bandwidth_comes_from_the_finer_column(line, megabits, messages):
    reading = tools.parse_bandwidth(perftest(line))
    assert reading == pytest.approx({"Mbit/s": megabits, "messages/s": messages})


@pytest.mark.parametrize("printed", ["", perftest(""), perftest(" 65536  0  0.00  0.00  0.000000")])
def test_a_run_that_moved_nothing_is_no_reading(printed):
    with pytest.raises(LabError, match="no completed message"):
        tools.parse_bandwidth(printed)


@pytest.mark.parametrize(
    ("parse", "line"),
    [
        (tools.parse_latency, " 64   40   inf   inf   inf \t inf \t -nan \t inf \t inf"),
        (tools.parse_bandwidth, " 1048576   200   0.00   0.00 \t\t 0.000000"),
    ],
)
def test_messages_that_perftest_could_not_time_are_no_reading(parse, line):
    with pytest.raises(LabError, match="could not time"):
        parse(perftest(line))


@pytest.mark.parametrize(
    ("lines", "readings", "failures"),
    [
        ([" 64 40 inf inf inf", " 64 40 1 9 5"], [{"µs": 5}], 0),
        ([" 64 40 inf inf inf", " 64 40 inf inf inf", " 64 40 1 9 5"], [], 1),
        ([" 64 0 0 0 0", " 64 40 1 9 5"], [], 1),
    ],
)
def test_only_an_untimed_run_is_repeated_and_only_once(monkeypatch, lines, readings, failures):
    printed = map(perftest, lines)
    trial = Mock(run=lambda _setting: tools.parse_latency(next(printed)))
    monkeypatch.setattr(rows, "trials", lambda _names: [trial])
    results = measure(None, [], rounds=1)
    assert (results.readings[trial], len(results.failures[trial])) == (readings, failures)


def test_a_ping_pong_must_be_whole_and_intact():
    assert pingpong.parse(PING_PONG, 10) == (0.01, 65.54, 999.9)
    with pytest.raises(LabError, match="did not report 100 round trips"):
        pingpong.parse(PING_PONG, 100)
    with pytest.raises(LabError, match="invalid data"):
        pingpong.parse(PING_PONG + "invalid data in page 0\n", 10)


def results_of(check, *samples):
    results = Results(rows.NAMES)
    for trial, values in zip(check.trials, samples, strict=True):
        results.readings[trial] = [{check.unit: value} for value in values]
    return results


@pytest.mark.parametrize(
    ("row", "samples", "verdict"),
    [
        ("latency", ([100, 150, 9000], [1000]), (0.15, "yes")),
        ("latency", ([160], [1000]), (0.16, "NO")),
        ("bandwidth", ([800], [1, 100, 101]), (8, "yes")),
        ("bandwidth", ([700], [100]), (7, "NO")),
        ("bandwidth", ([700], []), (None, "not judged")),
        ("interrupts", ([0, 0, 7],), (0, "yes")),
        ("interrupts", ([3],), (3, "NO")),
    ],
)
def test_medians_are_held_to_the_target(row, samples, verdict):
    check = rows.ROWS[row][0]
    assert results_of(check, *samples).judge(check) == verdict


def test_one_failed_run_of_ours_fails_the_row():
    check = rows.ROWS["bandwidth"][0]
    results = results_of(check, [900], [100])
    results.failures[check.reference].append("retries exceeded")
    assert (results.judge(check).met, results.ours_failed) == ("yes", False)
    assert "Soft-RoCE: 100 Mbit/s, 1 failed" in results.markdown()
    results.failures[check.trial].append("stalled")
    assert (results.judge(check).met, results.ours_failed) == ("FAILED", True)


def test_rows_share_their_runs_and_each_run_has_its_own_name():
    assert len(rows.trials(["bandwidth", "ip", "loss"])) == 9
    every = rows.trials(rows.NAMES)
    assert len({str(trial) for trial in every}) == len(every)


def test_the_chart_draws_what_was_measured():
    host.install([chart.PACKAGE])
    results = Results(rows.NAMES)
    for number, trial in enumerate(rows.trials(["sizes", "ip"]), 1):
        results.readings[trial] = [{"µs": number * run, "Mbit/s": number * run} for run in (1, 2)]
    words = {text.strip() for text in ElementTree.fromstring(chart.draw(results)).itertext()}
    assert {"thunderbolt_ibverbs", "Soft-RoCE", "TCP stream", "64 KiB"} <= words


def test_quoted_text_stays_text():
    quoted = "a|b\n<img> [x](y) \x1b[2J"
    assert output.table(["Error"], [[quoted]]).splitlines()[2:] == [
        r"| a\|b \<img> \[x](y) ?\[2J |"
    ]
    assert output.verbatim("```\n# \x1bx") == "    ```\n    # ?x"


class Counted(Hosts):
    """Hosts whose counters rise once, by a sound run's amounts and the given ones."""

    def __init__(self, **rise_at_b):
        names = [*recovery.NEVER, "verbs_tx_bytes", "verbs_rx_bytes", "rx_rescued", "retransmits"]
        zero = dict.fromkeys(names, 0)
        sound = zero | {"verbs_tx_bytes": 100, "verbs_rx_bytes": 100}
        self.readings = [Ledger(a=zero, b=zero), Ledger(a=sound, b=sound | rise_at_b)]

    def start(self, host, *command):
        raise AssertionError("these steps run no command")

    def read_counters(self):
        return self.readings.pop(0)


def test_a_failed_step_fails_the_gate_and_the_rest_still_run():
    def fail():
        raise LabError("it froze")

    steps = [acceptance.Step("first", fail), acceptance.Step("second", lambda: "fine")]
    report = acceptance.run(Counted(), steps)
    assert [outcome.passed for outcome in report.outcomes] == [False, True, True]
    assert not report.passed
    assert "it froze" in report.markdown()
    assert acceptance.run(Counted(), steps[1:]).passed


@pytest.mark.parametrize(
    ("rise", "complaint"),
    [
        ({"wr_errors": 1}, "b counted 1 wr_errors"),
        ({"verbs_rx_bytes": 99}, "a sent 100 bytes of payload, and 99 arrived"),
    ],
)
def test_the_accounting_fails_the_gate(rise, complaint):
    report = acceptance.run(Counted(**rise), [])
    assert not report.passed
    assert report.outcomes[-1].result == complaint


def snapshot(identity, **peers):
    listed = [
        {"host_id": name, "state": state, "binds": ord(name)} for name, state in peers.items()
    ]
    return json.dumps({"device": {"host_id": identity}, "peers": listed})


def test_real_machines_find_each_other_among_their_peers():
    ends = {"a": snapshot("x", x="up", z="up", y="up"), "b": snapshot("y", x="up")}
    assert machines.ledger_of(ends) == {"a": {"binds": ord("y")}, "b": {"binds": ord("x")}}
    with pytest.raises(LabError, match="b has no link to a"):
        machines.ledger_of(ends | {"b": snapshot("y", x="down")})
    with pytest.raises(LabError, match="the same machine"):
        machines.ledger_of(ends | {"b": ends["a"]})
