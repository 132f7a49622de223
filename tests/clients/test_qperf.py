# SPDX-License-Identifier: GPL-2.0
"""qperf, through the connection manager."""

import re

from client_support import CLEAN_AND_LOSSY, MIB, TWO_HOSTS, assert_rdma_brought, commands, counted

PORT = 19765


@TWO_HOSTS
@CLEAN_AND_LOSSY
def test_qperf(lab, as_user, lossy):
    server, client = commands(lab, "qperf")
    lab.serve("a", *as_user, *server, port=PORT)
    # It ends each timed run by closing its QP, so the far end's next request may fail.
    with counted(lab, lossy, may_fail=len(client[3:])) as added:
        report = lab.on("b", *as_user, *client).stdout
    figures = dict(re.findall(r"(\w+):\n +(?:bw|latency) += +([\d.]+) ", report))
    assert list(figures) == client[3:]
    assert all(float(figure) > 0 for figure in figures.values())
    assert_rdma_brought(added, a=MIB, b=MIB)
