# SPDX-License-Identifier: GPL-2.0
"""Runs one of perftest's programs. They compare no data, so the counters must account for it."""

import re

from client_support import counted

from tbvlab import Lab, LabError

PROGRAMS = [
    f"ib_{operation}_{measure}"
    for operation in ("send", "write", "read", "atomic")
    for measure in ("lat", "bw")
]
ITERATIONS = {"lat": 120, "bw": 400}
ATOMIC_BYTES = 8
MESSAGE_BYTES = {"lat": 1024, "bw": 8192}
NO_LISTENER = "RDMA_CM_EVENT_REJECTED; error: 8."


def client_output(lab: Lab, command: list[object], rdma_cm: bool) -> str:
    """With -R the server starts a second listener as the client connects, and can be late."""
    try:
        return lab.pair(command, rdma_cm=rdma_cm)[1].stdout
    except LabError as error:
        if NO_LISTENER not in str(error):
            raise
    return lab.pair(command, rdma_cm=rdma_cm)[1].stdout


def run_perftest(lab: Lab, program: str, *, rdma_cm: bool, lossy: bool) -> None:
    _, operation, measure = program.split("_")
    iterations = ITERATIONS[measure]
    command = [program, "-F", "-n", iterations, *(["-R"] if rdma_cm else [])]
    size = ATOMIC_BYTES
    if operation != "atomic":
        size = MESSAGE_BYTES[measure]
        command += ["-s", size]

    with counted(lab, lossy) as added:
        output = client_output(lab, command, rdma_cm)

    assert re.search(rf"^ {size} +{iterations} +\S", output, re.MULTILINE), output
    assert re.search(rf"rdma_cm QPs\s+: {'ON' if rdma_cm else 'OFF'}", output)
    assert added["a"]["verbs_rx_messages"] >= iterations
    payload = iterations * size
    if operation == "read":
        added.assert_rdma_brought(b=payload)
    elif operation != "atomic":
        added.assert_rdma_brought(a=payload, b=payload if measure == "lat" else 0)
