# SPDX-License-Identifier: GPL-2.0
"""With a cluster key, only a host that proves it gets a rail."""

import re
import secrets

import pytest

from doctor_support import both_find, cables, diagnosis, finds, start_doctor, wait_for_cable
from link_support import MODULE, data_rings, peer, reload_module, surviving, wait_for_rails
from shared_lab import KEY_FILE
from tbverbs_support import NOBODY, tbverbs
from tbvlab import traffic

KEY_BYTES = 32
ALL_THAT_IS_SHOWN = f"""
dmesg
grep -r '' /sys/kernel/debug/{MODULE} /sys/module/{MODULE}/parameters /etc/modprobe.d
for command in counters status map doctor; do tbverbs --json $command; done
"""


@pytest.fixture(autouse=True)
def no_key_stays(lab):
    """Quicker than the reload with which the lab would take it away."""
    yield
    for host in set(lab.hosts) - set(lab.shape.released):
        lab.on(host, "tbverbs", "key", "remove")


def new_key(lab, host):
    said = lab.on(host, "tbverbs", "key", "new")
    key = lab.on(host, "cat", KEY_FILE).stdout.strip()
    assert len(bytes.fromhex(key)) == KEY_BYTES and key not in said.stdout + said.stderr
    return key


def load_key(lab, host, key):
    lab.sh(host, f"umask 077; echo {key} >{KEY_FILE}; tbverbs key load")


def share_a_key(lab):
    key = new_key(lab, "a")
    load_key(lab, "b", key)
    lab.wait_for_links()
    return key


def keys(lab, host):
    """How many the module has, and whether it requires one."""
    device = lab.counters(host).device
    return device["keys"], device["key_required"]


def expect_no_rail(lab, **problems):
    for host, problem in problems.items():
        wait_for_cable(lab, host, problem=problem)
    wait_for_rails(lab, 0)
    for host in problems:
        lab.wait_until(lambda at=host: not data_rings(lab, at, "rx"), f"{host}'s rings to stop")
        (cable,) = cables(lab, host)
        assert cable["problem"] == problems[host] and "host_id" not in cable


def expect_findings(lab, **expected):
    jobs = {host: start_doctor(lab, host) for host in expected}
    for host, job in jobs.items():
        diagnosis(job, *expected[host].split())


def expect_a_link(lab):
    wait_for_rails(lab, 2)
    assert traffic.run(lab, "--events --sizes 64,100000")["received"] == 2


def test_a_host_with_no_key_or_another_gets_no_rail_until_it_has_the_key(lab):
    key = new_key(lab, "a")
    expect_no_rail(lab, a="no_key_there", b="no_key_here")
    expect_findings(lab, a="key-missing-there", b="key-missing-here")
    refused = cables(lab, "a")[0]["hellos_refused"]
    assert refused > 0

    assert new_key(lab, "b") != key
    expect_no_rail(lab, a="wrong_key", b="wrong_key")
    both_find(lab, "key-mismatch")
    assert cables(lab, "a")[0]["hellos_refused"] > refused

    load_key(lab, "b", key)
    expect_a_link(lab)
    assert keys(lab, "a") == keys(lab, "b") == (1, 1)


def test_a_replayed_handshake_gets_no_rail(lab):
    def replug(*flags):
        lab.cable("a-b", "--unplug")
        wait_for_rails(lab, 0)
        lab.cable("a-b", "--from", "a", *flags, "--plug")

    share_a_key(lab)
    replug("--record-hellos", 1)
    wait_for_rails(lab, 2)
    replug("--replay-hellos", 1)
    expect_no_rail(lab, a="replayed_there", b="replayed")
    expect_findings(lab, a="key-replayed-there", b="key-replayed")

    def hellos():
        return lab.cable("a-b", "--stats")["controllers"]["a"]["hellos"]

    assert hellos()["recorded"] > 0
    lab.wait_until(lambda: hellos()["replayed"] >= hellos()["recorded"], "the whole recording")
    expect_no_rail(lab, b="replayed")
    assert cables(lab, "b")[0]["hellos_refused"] > 0

    replug("--clear")
    expect_a_link(lab)


def test_the_far_end_must_prove_the_key_again_after_a_sleep(lab):
    """Nothing tells a sleeping host that its cable has been moved to a stranger."""
    lab.cable("a-b", "--from", "a", "--record-hellos", 1)
    share_a_key(lab)
    with surviving(lab):
        lab.sleep("b", 1)
    lab.cable("a-b", "--from", "a", "--replay-hellos", 1)
    lab.sleep("b", 1)
    expect_no_rail(lab, b="replayed")

    lab.cable("a-b", "--clear")
    expect_a_link(lab)


def test_a_key_comes_changes_and_goes_in_two_rounds_under_traffic(lab):
    """These are the steps that `tbverbs key new b` and `key remove b` take on each host."""
    first, second = (secrets.token_hex(KEY_BYTES) for _ in range(2))
    rounds = [
        (f"echo {first} | tbverbs key accept", (1, 0)),
        (f"echo {first} | tbverbs key set", (1, 1)),
        (f"echo {second} | tbverbs key accept", (2, 1)),
        (f"echo {second} | tbverbs key set", (1, 1)),
        ("tbverbs key optional", (1, 0)),
        ("tbverbs key remove", (0, 0)),
    ]
    binds = peer(lab, "a", "b")["binds"]
    with surviving(lab) as stream:
        for script, state in rounds:
            for host in lab.hosts:
                lab.sh(host, script)
                assert keys(lab, host) == state
                stream.flows()
    assert peer(lab, "a", "b")["binds"] == binds


def test_require_key_admits_nobody_until_a_key_is_loaded(lab):
    reload_module(lab, "a", "require_key=1")
    assert keys(lab, "a") == (0, 1)
    expect_no_rail(lab, a="no_key_here", b="no_key_here")
    finds(lab, "a", "key-missing-here", "key-file-missing")

    key = new_key(lab, "b")
    expect_no_rail(lab, a="no_key_here", b="no_key_there")
    load_key(lab, "a", key)
    expect_a_link(lab)


def test_only_root_handles_the_key_and_nothing_shows_it(lab):
    key = share_a_key(lab)
    assert lab.on("a", "stat", "-c", "%u %a", KEY_FILE).stdout == "0 600\n"
    for action in ("new", "remove"):
        assert "only root" in tbverbs(lab, "a", f"key {action}", check=False).stderr
        # This passes the program's own check, so it is the module that refuses.
        refused = lab.sh(
            "a", f"setpriv --bounding-set=-net_admin tbverbs key {action}", check=False
        )
        assert refused.returncode and "not permitted" in refused.stderr
    assert lab.sh("a", f"{NOBODY} cat {KEY_FILE}", check=False).returncode
    assert (keys(lab, "a"), lab.on("a", "cat", KEY_FILE).stdout.strip()) == ((1, 1), key)
    expect_a_link(lab)

    # Doctor's exit status also shows that it finds nothing wrong.
    shown = lab.sh("a", ALL_THAT_IS_SHOWN).stdout
    assert "key_required: 1" in shown
    digits = re.sub(r"[\s:-]", "", shown.lower())
    for start in range(0, KEY_BYTES, 8):
        word = bytes.fromhex(key)[start : start + 8]
        assert word.hex() not in digits and word[::-1].hex() not in digits


@pytest.mark.slow
@pytest.mark.lab(released=("b",), kernel="stable")
def test_a_keyed_host_refuses_a_released_neighbour(lab):
    new_key(lab, "a")
    expect_no_rail(lab, a="no_key_there")
    assert "older release" in finds(lab, "a", "key-missing-there")["key-missing-there"]["cause"]
    lab.on("a", "tbverbs", "key", "remove")
    expect_a_link(lab)
