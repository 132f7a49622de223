# SPDX-License-Identifier: GPL-2.0
"""More QPs and requests than the module flushes in one piece."""

import pytest

from verbs_support import parameter

PEER_TIMEOUT_MS = 2000


@pytest.mark.parametrize(
    ("transport", "qps", "depth"),
    [("rc", 200, 500), pytest.param("uc", 4, 32767, marks=pytest.mark.slow)],
)
def test_a_lost_peer_flushes_every_request_in_order(lab, transport, qps, depth):
    command = ["tbv-crowd", transport, qps, depth]
    server, client = lab.start("a", *command), lab.start("b", *command, "a")
    client.wait_for_output("waiting")
    with parameter(lab, "peer_timeout_ms", PEER_TIMEOUT_MS):
        lab.cable("a-b", "--unplug")
        server.wait()
        assert f"flushed {2 * qps * depth}\n" in client.wait().stdout
