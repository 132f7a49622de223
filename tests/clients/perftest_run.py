# SPDX-License-Identifier: GPL-2.0
"""Runs one of perftest's programs. They compare no data, so the counters must account for it."""

import re

from client_support import counted

from tbvlab import Lab

PROGRAMS = [
    f"ib_{operation}_{measure}"
    for operation in ("send", "write", "read", "atomic")
    for measure in ("lat", "bw")
]
ITERATIONS = {"lat": 120, "bw": 400}
ATOMIC_BYTES = 8
MESSAGE_BYTES = {"lat": 1024, "bw": 8192}


def run_perftest(lab: Lab, program: str, *, rdma_cm: bool, lossy: bool) -> None:
    _, operation, measure = program.split("_")
    iterations = ITERATIONS[measure]
    command = [program, "-F", "-n", iterations, *(["-R"] if rdma_cm else [])]
    size = ATOMIC_BYTES
    if operation != "atomic":
        size = MESSAGE_BYTES[measure]
        command += ["-s", size]

    with counted(lab, lossy) as added:
        _, client = lab.pair(command, rdma_cm=rdma_cm)

    assert re.search(rf"^ {size} +{iterations} +\S", client.stdout, re.MULTILINE), client.stdout
    assert re.search(rf"rdma_cm QPs\s+: {'ON' if rdma_cm else 'OFF'}", client.stdout)
    assert added["a"]["verbs_rx_messages"] >= iterations
    payload = iterations * size
    if operation == "read":
        added.assert_rdma_brought(b=payload)
    elif operation != "atomic":
        added.assert_rdma_brought(a=payload, b=payload if measure == "lat" else 0)
