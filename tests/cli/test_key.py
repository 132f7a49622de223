# SPDX-License-Identifier: GPL-2.0
"""tbverbs key on three hosts, each with its own /etc, a stand-in module and a stand-in ssh."""

import itertools
import re

import pytest
from made_up_clusters import TRIANGLE, boot, snapshot

from tbvlab import paths

FILE = "thunderbolt-ibverbs.key"
OPTION = "modprobe.d/thunderbolt-ibverbs-key.conf"
KEY = "0123456789abcdef" * 4


class Cluster:
    def __init__(self, folder):
        self.folder = folder
        for name in "abc":
            boot(folder, snapshot(TRIANGLE, name))
        (folder / "keys.log").touch()

    def history(self):
        """After each change of any module: whether each requires a key, and its keys."""
        state = dict.fromkeys("abc", (False, ()))
        yield state
        for line in (self.folder / "keys.log").read_text().splitlines():
            name, required, *keys = line.split()
            state = state | {name: (required == "1", tuple(keys))}
            yield state

    def now(self):
        return list(self.history())[-1]

    def never_split(self):
        return all(
            set(keys) & set(other_keys) or not (required or other_required)
            for state in self.history()
            for (required, keys), (other_required, other_keys) in itertools.combinations(
                state.values(), 2
            )
        )

    def the_key(self):
        """The one that every module requires, and that every host has saved."""
        ((required, (key,)),) = set(self.now().values())
        assert required and re.fullmatch("[0-9a-f]{64}", key)
        for name in "abc":
            file = self.folder / name / FILE
            assert (file.read_text(), file.stat().st_mode & 0o777) == (f"{key}\n", 0o600)
            options = (self.folder / name / OPTION).read_text()
            assert "\noptions thunderbolt_ibverbs require_key=1\n" in options
        return key

    def answer_only(self, name, calls):
        (self.folder / name / "calls").write_text(f"{calls}\n")


@pytest.fixture
def cluster(tmp_path):
    return Cluster(tmp_path)


def test_a_key_is_made_changed_and_removed_with_no_break(on, cluster, tmp_path):
    keys, printed = [], ""
    for line in ("new b c", "new a b c"):
        done = on("a", f"umask 0; tbverbs key {line}")
        assert done.returncode == 0, done.stderr
        keys.append(cluster.the_key())
        printed += done.stdout + done.stderr + on("a", "tbverbs doctor --json").stdout
    assert keys[0] != keys[1]
    assert not any(key in printed + (tmp_path / "ssh.log").read_text() for key in keys)

    assert on("b", "tbverbs key remove a c").returncode == 0
    assert set(cluster.now().values()) == {(False, ())} and cluster.never_split()
    assert list(tmp_path.glob("*/**/thunderbolt*")) == []


@pytest.mark.parametrize("keyed", [False, True])
@pytest.mark.parametrize("calls", [0, 1])
@pytest.mark.parametrize("again", ["new b c", "remove b c"])
def test_a_host_that_fails_in_either_round_breaks_nothing(on, cluster, keyed, calls, again):
    if keyed:
        on("a", "tbverbs key new b c")
    cluster.answer_only("b", calls)
    done = on("a", "tbverbs key new b c")
    assert done.returncode == 2 and f"round {calls + 1} of 2 failed on b." in done.stderr
    cluster.answer_only("b", 9)
    assert on("a", f"tbverbs key {again}").returncode == 0
    assert cluster.never_split() and len(set(cluster.now().values())) == 1


@pytest.mark.parametrize("calls", [0, 1], ids=["round-1", "round-2"])
@pytest.mark.parametrize("command", ["b: a c", "c: a b"])
def test_another_host_can_begin_a_change_after_one_that_failed(on, cluster, calls, command):
    on("a", "tbverbs key new b c")
    cluster.answer_only("b", calls)
    on("a", "tbverbs key new b c")
    earlier = {key for _, keys in cluster.now().values() for key in keys}
    cluster.answer_only("b", 9)
    host, others = command.split(":")
    assert on(host, f"tbverbs key new {others}").returncode == 0
    assert cluster.never_split() and cluster.the_key() not in earlier


def test_the_advice_after_round_2_finishes_the_change(on, cluster):
    cluster.answer_only("c", 1)
    (advice,) = re.findall("`sudo (.*)`", on("a", "tbverbs key new b c").stderr)
    cluster.answer_only("c", 9)
    assert on("a", advice).returncode == 0 and cluster.the_key()


def test_a_login_that_is_not_root_uses_sudo(on, cluster, tmp_path):
    for name, line in {"id": "echo 1000", "sudo": 'echo "sudo $*" >&2; shift; exec "$@"'}.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{line}\n")
        (tmp_path / name).chmod(0o755)
    steps = on("a", "PATH=$HOSTS:$PATH tbverbs key new b c").stderr.splitlines()
    assert steps == [f"sudo -n tbverbs key {step}" for step in ("accept", "accept", "set", "set")]
    assert cluster.the_key()


def test_half_a_change_outlasts_a_reboot(on, cluster, tmp_path):
    on("a", "tbverbs key new b absent")
    half = cluster.now()["b"]
    assert on("b", "tbverbs key load").returncode == 0
    assert cluster.now()["b"] == half and not half[0] and not (tmp_path / "b" / OPTION).exists()
    assert "is unfinished" in on("a", "tbverbs key add c").stderr


def test_a_host_joins_with_the_present_key(on, cluster):
    assert "has no key to give" in on("a", "tbverbs key add c").stderr
    on("a", "tbverbs key new b")
    _, (key,) = cluster.now()["a"]
    assert "did not reach absent." in on("a", "tbverbs key add absent c").stderr
    assert cluster.the_key() == key


def test_round_1_does_not_open_a_host_that_booted_closed(on, cluster, tmp_path):
    closed = snapshot(TRIANGLE, "b")
    closed["device"]["key_required"] = 1
    boot(tmp_path, closed)
    on("a", "tbverbs key new b absent")
    assert cluster.now()["b"][0]


def test_a_released_module_stops_round_1(on, cluster, tmp_path, stored):
    boot(tmp_path, stored["b-after"])
    done = on("a", "tbverbs key new b c")
    assert "older release" in done.stderr and "round 1 of 2 failed on b." in done.stderr
    assert cluster.never_split() and not (tmp_path / "b" / FILE).exists()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("tbverbs key new b -- -V", "'-V' is no host"),
        ("tbverbs key new b ''", "'' is no host"),
        (f"tbverbs key {KEY}", "no such action"),
        (f"tbverbs key set {KEY}", "usage: tbverbs key set"),
        ("tbverbs key set </dev/null", "standard input holds no key"),
        ("tbverbs key load", "there is no /etc/thunderbolt-ibverbs.key"),
        ("unshare --map-user=1000 tbverbs key new b", "use sudo"),
    ],
)
def test_a_mistake_changes_nothing(on, cluster, tmp_path, line, message):
    done = on("a", line)
    assert done.returncode == 2 and message in done.stderr and KEY not in done.stderr
    assert len(list(cluster.history())) == 1 and not (tmp_path / "ssh.log").exists()


@pytest.mark.parametrize(
    "content",
    [
        KEY,
        f"\ufeff{KEY}\r\n",
        f"{KEY.upper()}\n",
        f"# the rack\r\r \t{KEY} # May\r",
        f"\n{KEY}\n\n",
    ],
)
def test_a_key_reads_the_same_however_it_was_saved(on, cluster, tmp_path, content):
    (tmp_path / "a" / FILE).write_bytes(content.encode())
    assert on("a", "tbverbs key load").returncode == 0
    assert cluster.now()["a"] == (True, (KEY,)) and (tmp_path / "a" / OPTION).exists()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"optional\n", "holds no key"),
        (KEY[1:].encode(), "line 1 is no key"),
        (f"\r\n{KEY}0".encode(), "line 2 is no key"),
        (f"{KEY[1:]}g".encode(), "line 1 is no key"),
        (f"{KEY}\n".encode() * 3, "line 3 is a third key"),
        (KEY.encode("utf-16"), "UTF-16"),
    ],
)
def test_a_bad_key_file_is_named_and_not_shown(on, cluster, tmp_path, content, message):
    (tmp_path / "a" / FILE).write_bytes(content)
    done = on("a", "tbverbs key load")
    assert done.returncode == 2 and message in done.stderr and KEY[1:9] not in done.stderr
    assert len(list(cluster.history())) == 1


@pytest.mark.parametrize(("mode", "exposed"), [("600", False), ("640", True), ("604", True)])
def test_doctor_sees_who_can_read_the_file(on, cluster, mode, exposed):
    done = on("a", f"tbverbs key new; chmod {mode} /etc/{FILE}; tbverbs doctor")
    assert ("[key-file-exposed]" in done.stdout) == exposed


@pytest.mark.parametrize(("content", "steps"), [(None, "up"), (KEY, "a up"), ("bad", "")])
def test_the_netdev_comes_up_only_after_the_key(on, cluster, tmp_path, content, steps):
    if content:
        (tmp_path / "a" / FILE).write_text(content)
    # A bridge's port is only brought up, so `ip` has little to stand in for.
    script = f"""
        mkdir /sys
        mkdir -p /sys/class/net/tbv0/master
        echo DEVTYPE=tbv >/sys/class/net/tbv0/uevent
        ip() {{ [ "$2" != set ] || echo up >>$HOSTS/keys.log; }}
        set -- tbv0
        . {paths.CHECKOUT}/packaging/tbv-identity
    """
    done = on("a", script)
    logged = [line.split()[0] for line in (tmp_path / "keys.log").read_text().splitlines()]
    assert (done.returncode, logged) == (0 if steps else 1, steps.split())
