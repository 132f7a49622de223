# SPDX-License-Identifier: GPL-2.0
"""explain on stored snapshots of a run over a lossy cable, and on files that it must refuse."""

import json

import pytest

FOUR = ("a-before", "a-after", "b-before", "b-after")


def peer(snapshot):
    return snapshot["peers"][1]


def add(record, **amounts):
    for name, amount in amounts.items():
        record[name] += amount


def later(snapshot):
    copy = json.loads(json.dumps(snapshot))
    add(copy, uptime_us=1_000_000)
    return copy


def send(snapshot, frames):
    add(peer(snapshot), tx_frames=frames, tx_data_frames=frames, frames_in_flight=frames)
    add(peer(snapshot)["rails"][0], rail_tx_frames=frames)


def refusal(tbverbs, *files):
    done = tbverbs("explain", *files)
    assert (done.returncode, done.stdout) == (2, "")
    return done.stderr


def test_format_1_is_read_for_good(tbverbs, stored):
    done = tbverbs("explain", *map(stored.get, FOUR))
    assert done.returncode == 0
    for sentence in (
        "a sent 809 frames: 751 with new data, 18 resent, 32 reporting, 8 probing.\n",
        "b took 797 frames: 751 with new data, 32 reporting, 8 probing, 6 damaged.\n",
        "The cable lost 12 frames.\n  Every frame is accounted for.\n",
        "The cable lost 13 frames.\n  Every frame is accounted for.\n",
        "Bytes delivered: 2873536 of RDMA, 1206 of IP.\n",
        "Reporting frames tell the sender what has arrived. Probing frames test",
        "Nothing is stuck.\n",
    ):
        assert sentence in done.stdout


def test_a_long_list_of_addresses_changes_nothing(tbverbs, stored):
    expected = tbverbs("explain", stored["a-after"]).stdout
    peer(stored["a-after"])["ip_addresses"] = ",".join([f"{'fd00:' * 7}ffff/128"] * 70)
    assert tbverbs("explain", stored["a-after"]).stdout == expected != ""


def test_before_and_after_may_come_in_either_order(tbverbs, stored):
    shuffled = ("a-after", "b-after", "b-before", "a-before")
    expected = tbverbs("explain", *map(stored.get, FOUR)).stdout
    assert tbverbs("explain", *map(stored.get, shuffled)).stdout == expected


@pytest.mark.parametrize("names", [FOUR, FOUR[:2], FOUR[1::2], FOUR[1:2]])
def test_each_set_of_snapshots_covers_its_own_time(tbverbs, stored, names):
    result = json.loads(tbverbs("explain", "--json", *map(stored.get, names)).stdout)
    start = peer(stored["a-before"])["tx_frames"] if "a-before" in names else 0
    out, back = result["directions"]
    assert (out["from"], out["to"], back["from"], back["to"]) == ("a", "b", "b", "a")
    assert out["sent"]["frames"] == peer(stored["a-after"])["tx_frames"] - start
    if "b-after" in names:
        rest = out["arrived"]["frames"] + out["lost"] + out["cancelled"] + out["unaccounted"]
        assert out["sent"]["frames"] == rest
    else:
        assert "arrived" not in out


def test_snapshots_taken_apart_do_not_hide_lost_frames(tbverbs, stored):
    add(peer(stored["b-after"]), rx_frames=2, rx_probes=2)
    add(peer(stored["b-after"])["rails"][0], rail_rx_frames=2)
    done = tbverbs("explain", *map(stored.get, FOUR))
    assert "The cable lost 12 frames.\n  That is 2 frames too many" in done.stdout


def test_more_links_at_one_end_are_noted_only_if_the_sums_differ(findings, stored):
    a, b = stored["a-after"], stored["b-after"]
    assert peer(b)["binds"] > peer(a)["binds"]
    assert "earlier-links" not in findings("explain", a, b)[1]
    send(b, 100)
    assert findings("explain", a, b)[1]["earlier-links"]["cause"].startswith("b may count links")


def test_frames_that_vanish_are_a_dead_direction(findings, stored):
    a, b = stored["a-after"], stored["b-after"]
    a_later = later(a)
    send(a_later, 20)
    peer(a_later)["unanswered_ms"] = 4000
    status, found = findings("explain", a, a_later, b, later(b))
    assert (status, set(found)) == (1, {"dead-direction", "peer-silent"})
    assert found["dead-direction"]["cause"].startswith("Nothing gets from a to b")
    assert "for 4 s, with 20 frames unacknowledged" in found["peer-silent"]["cause"]


@pytest.mark.parametrize(
    ("counter", "finding", "status"),
    [
        ("parked_qps", "waiting-for-receive", 1),
        ("refused_qps", "sender-blocked", 1),
        ("creditless_qps", "sender-blocked", 1),
        ("wr_errors", "failed-requests", 1),
        ("access_errors", "access-errors", 1),
        ("uc_expired", "expired-messages", 1),
        ("peer_timeouts", "peer-timeouts", 1),
        ("rx_bad_records", "malformed-records", 1),
        ("tx_acked", "broken-sum", 1),
        ("rx_duplicates", "broken-sum", 1),
        ("rx_stranded", "stranded-frames", 0),
        ("rx_rescued", "lost-interrupts", 0),
        ("rx_missing", "lossy-cable", 0),
    ],
)
def test_one_counter_gives_one_finding(findings, stored, counter, finding, status):
    after = later(stored["a-after"])
    add(peer(after), **{counter: 5})
    got, found = findings("explain", stored["a-after"], after)
    assert (got, list(found)) == (status, [finding])


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: "\n\n" + text.replace("\n", "  \n\n") + "\n \t\n",
        lambda text: json.dumps(json.loads(text), sort_keys=True),
        lambda text: text.replace("{", '{"from_a_later_release": [1.5, null],'),
    ],
    ids=["windows", "pasted", "one-line", "more-fields"],
)
def test_a_file_reads_the_same_however_it_was_saved(tbverbs, stored, resave):
    clean = tbverbs("explain", stored["a-after"], stored["b-after"])
    text = resave(json.dumps(stored["a-after"], indent=2))
    assert tbverbs("explain", text.encode(), stored["b-after"]).stdout == clean.stdout != ""
    assert tbverbs("explain", "-", stored["b-after"], input=text).stdout == clean.stdout


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: b"\r\n", "1.json is empty"),
        (lambda text: text[: len(text) // 2], "1.json is truncated"),
        (lambda text: text[:-1], "1.json is truncated"),
        (lambda text: text + b"\n" + text, "1.json has more text after its JSON"),
        (lambda text: b"\n$ tbverbs counters\n" + text, "1.json is not JSON at line 2"),
        (lambda text: text.decode().encode("utf-16"), "1.json is UTF-16"),
        (lambda text: b'{"name": "package"}', "not from `tbverbs counters`"),
        (lambda text: b"[" * 5000, "nesting too deep"),
        (lambda text: b" " * (5 << 20), "far larger"),
        (lambda text: "absent.json", "absent.json: No such file"),
        (lambda text: ".", ".: Is a directory"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(tbverbs, stored, spoil, message):
    assert message in refusal(tbverbs, spoil(json.dumps(stored["a-after"], indent=2).encode()))


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (None, 'a peer has no "tx_frames"'),
        ("12", '"tx_frames" of a peer is not a whole number'),
        (1.5, '"tx_frames" of a peer is not a whole number'),
        (-1, '"tx_frames" is negative or too large'),
        (2**64, '"tx_frames" is negative or too large'),
    ],
)
def test_a_bad_counter_is_never_taken_for_zero(tbverbs, stored, value, message):
    peer(stored["a-after"])["tx_frames"] = value
    assert message in refusal(tbverbs, stored["a-after"])


def test_a_later_format_is_refused(tbverbs, stored):
    assert "has format version 2" in refusal(tbverbs, stored["a-after"] | {"version": 2})


def test_snapshots_that_do_not_belong_together(tbverbs, stored):
    a, b = stored["a-after"], stored["b-after"]
    reloaded, stranger, edited = later(a), later(b), later(a)
    reloaded["device"]["host_id"] = "0x1"
    stranger["host"] = "c"
    stranger["device"].update(host_id="0x2", address="02:00:00:00:00:01")
    add(peer(edited), tx_frames=-1)
    assert "are the same snapshot" in refusal(tbverbs, a, a)
    assert "a reloaded the module or rebooted between" in refusal(tbverbs, a, reloaded)
    assert "do not match: a reloaded the module" in refusal(tbverbs, reloaded, b)
    assert "a has never had c as a peer" in refusal(tbverbs, a, stranger)
    assert "3.json is from c, which has never been a peer" in refusal(tbverbs, a, b, stranger)
    assert "two snapshots of a but one of b" in refusal(tbverbs, a, later(a), b)
    assert "a third snapshot of a" in refusal(tbverbs, stored["a-before"], a, later(a))
    assert "tx_frames fell from" in refusal(tbverbs, a, edited)


def test_a_peers_name_stays_text(tbverbs, stored):
    peer(stored["a-after"])["name"] = "\033[2J%s%n\n\u202e"
    assert "From a to ?[2J%s%n????\n" in tbverbs("explain", stored["a-after"]).stdout


def test_a_peer_cannot_pass_for_the_loopback(findings, stored):
    peer(stored["a-after"]).update(name="(loopback)", state="down")
    assert "peer-down" in findings("explain", stored["a-after"])[1]
