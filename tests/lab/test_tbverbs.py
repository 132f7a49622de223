# SPDX-License-Identifier: GPL-2.0
"""status, ping, watch, counters and explain on a live link."""

import json
import re

from link_support import TWO_CPUS, peer_timeout
from tbverbs_support import NOBODY, problems, report, snapshots, tbverbs
from tbvlab import traffic
from verbs_support import counting


def test_status_gives_what_a_program_needs(lab):
    lab.on("a", "ping", "-c", 1, "b")
    status = report(lab, "a", "status")
    assert (status["rdma"]["name"], status["rdma"]["port_state"]) == ("tbv0", "ACTIVE")
    assert status["rdma"]["gid_index"] == 1
    assert status["netdev"]["ipv4"] == f"{lab.address('a')}/16"
    (peer,) = status["peers"]
    assert (peer["name"], peer["state"], peer["rails_up"], peer["rails"]) == ("b", "up", 2, 2)
    assert peer["speed_mbps"] == int(lab.on("a", "cat", "/sys/class/net/tbv0/speed").stdout)
    assert peer["ipv4"] == lab.address("b")
    assert peer["ipv6"].partition("%")[0] in lab.on("b", "ip", "address", "show", "tbv0").stdout

    shown = tbverbs(lab, "a", "").stdout
    assert re.search(r"GID index +1\n\npeer b\n +link +up, \d+ Gbit/s, 2 of 2 rails up", shown)
    assert "Rails are " in shown


def test_status_and_watch_say_at_once_that_the_cable_is_out(lab):
    with peer_timeout(lab, 60):
        lab.cable("a-b", "--unplug")
        lab.wait_until(lambda: not report(lab, "a", "status")["cables"], "the cable to go")
        shown = tbverbs(lab, "a", "status").stdout
        assert "down: the cable is out" in shown and "Connections go on" in shown
        assert "ACTIVE" not in shown and "rail" not in shown
        row = tbverbs(lab, "a", "watch -c 1 -i 0.01").stdout.splitlines()[1]
        assert row.split()[:2] == ["b", "waiting"]


def test_status_says_which_end_is_down(lab):
    lab.on("b", "ip", "link", "set", "tbv0", "down")
    lab.wait_until(lambda: "host's tbv0 is down" in tbverbs(lab, "a", "").stdout, "the news", 20)
    assert report(lab, "b", "status")["peers"][0]["link"] == "port_down"
    lab.on("b", "ip", "link", "set", "tbv0", "up")


def test_watch_gives_0_percent_only_for_real_ip_traffic(lab):
    def shares(*ping):
        pinging = lab.start("a", "ping", "-i", 0.1, *ping, "b")
        pinging.wait_for_output("bytes from")
        done = tbverbs(lab, "a", "watch -c 2 -i 0.4")
        pinging.stop()
        assert "rescues: " in done.stderr
        return {row.split()[6] for row in done.stdout.splitlines()[1:]}

    assert shares() == {"-"}
    assert "0%" in shares("-s", 30000)


def test_counters_has_what_debugfs_has(lab):
    before = lab.counters("a")
    snapshot = json.loads(tbverbs(lab, "a", "counters").stdout)
    earlier, later = before.peers["b"], lab.counters("a").peers["b"]
    loopback, peer = snapshot["peers"]
    assert (loopback["loopback"], peer["loopback"]) == (True, False)
    assert peer.keys() - {"name", "loopback", "rails"} <= earlier.keys()
    assert earlier["tx_frames"] <= peer["tx_frames"] <= later["tx_frames"]
    assert peer["rails"][0].keys() == earlier.rails[0].keys()
    assert before.device.keys() <= snapshot["device"].keys()


def test_ping_checks_data_through_loss_with_nothing_started_on_the_peer(lab):
    with counting(lab, "--drop", "1/200", "--corrupt", "1/200") as added:
        result = report(lab, "a", "ping b")
    assert result["complete"] and result["corrupt"] == 0
    assert result["bytes_compared"] == added["b"]["echo_rx_bytes"] == added["a"]["echo_rx_bytes"]
    assert added.total("cable_corrupted") > 0
    assert result["bits_per_s"] > 0 and result["latency"]["min_ns"] > 0


@TWO_CPUS
def test_datagrams_keep_their_order_when_two_cpus_deliver(lab):
    for _ in range(4):
        result = json.loads(tbverbs(lab, "a", "--json ping b", check=False).stdout)
        assert (result["corrupt"], result["received"]) == (0, result["sent"])


def test_ping_finds_its_peer_or_says_why_not(lab):
    lab.on("b", "ping", "-c", 1, "a")
    shown = tbverbs(lab, "b", f"ping {lab.address('a')}").stdout
    assert re.match(r"peer a\n +round trip .*\n +bandwidth .*\n +data check .* 0 wrong", shown)
    refused = tbverbs(lab, "b", "ping c", check=False)
    assert refused.returncode == 2 and "no peer is called 'c'" in refused.stderr


def test_watch_adds_up_to_the_counters(lab):
    def samples():
        return [json.loads(line) for line in watch.stdout.split("\n")[:-1]]

    watch = lab.start("b", *NOBODY.split(), "tbverbs", "watch", "--json", "--interval", 0.3)
    watch.wait_for_output("\n")
    with counting(lab, "--drop", "1/20") as added:
        traffic.run(lab, "--events --sizes 100000 --count 10")
    seen = len(samples())
    lab.wait_until(lambda: len(samples()) > seen + 1, "the last interval")
    assert sum(each["retransmits"] for each in samples()) == added["b"]["retransmits"] > 0
    assert sum(each["verbs_bytes"] for each in samples()) == 2 * 10 * 100000
    assert sum(each["tx_bits_per_s"] * each["interval_us"] for each in samples()) > 8e6 * 10**6

    heading, *rows = tbverbs(lab, "b", "watch -c 2 -i 0.01").stdout.splitlines()
    assert heading.split()[-3:] == ["loss", "resends", "rescues"]
    assert [row.split()[:2] for row in rows] == [["a", "up"]] * 2


def test_explain_finds_the_frames_that_the_cable_lost(lab):
    sweep = "--events --uc --sizes 1M --count 1"
    traffic.run(lab, sweep)
    files = snapshots(lab, "before")
    with counting(lab, "--drop", "1/50", "--corrupt", "1/70") as added:
        traffic.run(lab, "--events --uc --sizes 64,4096,300000 --count 18")
        lab.cable("a-b", "--clear")
        traffic.run(lab, sweep)
    files += snapshots(lab, "after")
    directions = report(lab, "a", f"explain {' '.join(files)}")["directions"]
    assert [(each["from"], each["to"]) for each in directions] == [("a", "b"), ("b", "a")]
    for direction in directions:
        cable = added[direction["from"]]
        print(direction, cable)
        assert direction["lost"] == cable["cable_dropped"] > 0
        assert direction["arrived"]["damaged"] == cable["cable_corrupted"] > 0
        assert direction["arrived"]["verbs_bytes"] == cable["verbs_tx_bytes"]


def test_explain_names_the_program_that_does_not_receive(lab):
    files = snapshots(lab, "idle")
    traffic.start(lab, "--events --uc --no-recv --sizes 5000").connected()
    lab.wait_until(lambda: lab.counters("a").peers["b"]["parked_qps"], "a message to wait")
    files += snapshots(lab, "stuck")
    found = problems(tbverbs(lab, "b", f"--json explain {' '.join(files)}", check=False))
    assert re.match(r"On a, \d+ bytes from b wait on 1 UC queue pair", found["waiting-for-receive"])
