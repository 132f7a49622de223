# SPDX-License-Identifier: GPL-2.0
"""The counters say exactly what happened."""

import json
import re

from tbvlab import traffic
from verbs_support import counting

TRACING = "/sys/kernel/tracing"
# Enough frames for every rail to show the gaps that earlier losses left.
SWEEP = "--uc --sizes 1M --count 2"
SWEEP_BYTES = 2 << 20


def test_both_ends_and_the_cable_agree_to_the_frame(lab):
    traffic.run(lab, SWEEP)
    with counting(lab, "--drop", "1/50", "--corrupt", "1/70", "--lose-irq", "1/30") as added:
        client = traffic.run(lab, "--uc --sizes 0,64,4096,300000 --count 120")
        lab.cable("a-b", "--clear")
        traffic.run(lab, SWEEP)
    assert added.broken_laws() == []
    for sender, receiver in ("ab", "ba"):
        sent, received = added[sender], added[receiver]
        lost = sent["cable_dropped"] + sent["cable_corrupted"]
        assert sent["cable_dropped"] > 0 and sent["cable_corrupted"] > 0
        assert received["rx_missing"] == lost
        assert 0 < sent["retransmits"] - received["rx_duplicates"] <= lost
        assert sent["verbs_tx_bytes"] == client["bytes_sent"] + SWEEP_BYTES


def test_ip_is_counted_apart_from_verbs(lab):
    with counting(lab) as added:
        lab.on("a", "ping", "-c", 5, "-i", 0.02, "-s", 3000, "b")
    assert added.broken_laws() == []
    assert added["a"]["ip_tx_bytes"] >= 15000
    assert added.total("verbs_tx_bytes") == added.total("verbs_rx_bytes") == 0


def rdma_statistic(lab, host):
    shown = lab.on(host, "rdma", "--json", "statistic", "show", "link", "tbv0/1")
    return json.loads(shown.stdout)[0]


def test_rdma_statistic_shows_the_same_counts(lab):
    before = rdma_statistic(lab, "b")
    with counting(lab, "--drop", "1/30") as added:
        traffic.run(lab, "--uc --sizes 100000 --count 20")
    after = rdma_statistic(lab, "b")
    for name in ("verbs_tx_bytes", "verbs_rx_bytes", "retransmits"):
        assert after[name] - before[name] == added["b"][name] > 0, name


def test_tracepoints_show_frames_naks_and_states(lab):
    enable = f"{TRACING}/events/thunderbolt_ibverbs/enable"
    lab.sh("b", f": >{TRACING}/trace; echo 1 >{enable}")
    lab.cable("a-b", "--from", "b", "--drop-frame", 2, "--min-length", 4000)
    traffic.run(lab, "--sizes 20000 --late 20")
    trace = lab.sh("b", f"echo 0 >{enable}; cat {TRACING}/trace").stdout
    assert "tbv_frame_rx: peer=a " in trace
    assert re.search(r"tbv_qp_state: qp=\d+ rts", trace)
    assert re.search(r"tbv_qp_verdict: qp=\d+ not-ready", trace)
    (lost,) = re.findall(r"tbv_frame_nak: peer=a .* seq=(\d+) ", trace)
    assert len(re.findall(rf"tbv_frame_tx: peer=a .* data .* seq={lost} ", trace)) == 2
