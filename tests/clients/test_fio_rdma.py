# SPDX-License-Identifier: GPL-2.0
"""fio's rdma engine. Host a serves, and host b chooses the verb."""

import json

import pytest
from client_support import CLEAN_AND_LOSSY, MIB, TWO_HOSTS, assert_rdma_brought, commands, counted

PORT = 8998
SIZE = 16 * MIB


@TWO_HOSTS
@CLEAN_AND_LOSSY
@pytest.mark.parametrize(("verb", "receiver"), [("write", "a"), ("read", "b"), ("send", "a")])
def test_fio(lab, as_user, verb, receiver, lossy):
    server, client = ([*as_user, *words] for words in commands(lab, "fio"))
    client[-1] = f"--verb={verb}"
    with counted(lab, lossy) as added:
        _, report = lab.pair(
            server, [*client, "--output-format=json"], port=PORT, rdma_cm=True, timeout=30
        )
    (job,) = json.loads(report.stdout)["jobs"]
    assert job["error"] == 0
    assert job["write"]["io_bytes"] == SIZE
    assert_rdma_brought(added, **{receiver: SIZE})
