# SPDX-License-Identifier: GPL-2.0
"""Prometheus's node exporter, whose InfiniBand collector fails if any device lacks counters."""

from client_support import CLEAN_AND_LOSSY, MIB, TWO_HOSTS, assert_rdma_brought, counted

from port_counters import WORD, port_counters
from tbvlab import traffic

PORT = 9100
SIZE = 4 * MIB
SUCCESS = 'node_scrape_collector_success{collector="infiniband"}'


def scrape(lab):
    page = lab.on("a", "busybox", "wget", "-qO-", f"http://127.0.0.1:{PORT}/metrics").stdout
    samples = (line.rsplit(" ", 1) for line in page.splitlines() if not line.startswith("#"))
    return {name: float(value) for name, value in samples}


def metric(name, device="tbv0"):
    return f'node_infiniband_{name}_total{{device="{device}",port="1"}}'


@TWO_HOSTS
@CLEAN_AND_LOSSY
def test_the_exporter_shows_the_ports_counters(lab, as_user, lossy):
    lab.serve("a", *as_user, "prometheus-node-exporter", port=PORT)
    start = port_counters(lab, "a")
    with counted(lab, lossy) as added:
        traffic.run(lab, f"--sizes {SIZE} --count 1")
    assert_rdma_brought(added, a=SIZE, b=SIZE)
    before, samples, after = port_counters(lab, "a"), scrape(lab), port_counters(lab, "a")
    assert samples[SUCCESS] == 1
    for name, file, unit in [
        ("port_data_transmitted_bytes", "port_xmit_data", WORD),
        ("port_data_received_bytes", "port_rcv_data", WORD),
        ("port_packets_transmitted", "port_xmit_packets", 1),
        ("port_packets_received", "port_rcv_packets", 1),
    ]:
        assert start[file] < before[file] <= samples[metric(name)] / unit <= after[file], name
    assert samples[metric("port_data_received_bytes")] >= start["port_rcv_data"] * WORD + SIZE
