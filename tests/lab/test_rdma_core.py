# SPDX-License-Identifier: GPL-2.0
"""rdma-core's own programs and test suite, and life beside Soft-RoCE."""

import json
import re

import pytest

from tbvlab import traffic
from verbs_support import counting

DROPS = pytest.mark.parametrize("drop", ["0", "1/300"], ids=["clean", "lossy"])
CM_PORT = 7471
SOFT_ROCE = "modprobe rdma_rxe; rdma link add rxe0 type rxe netdev tbv0"
NO_SOFT_ROCE = "rdma link delete rxe0"
SOFT_ROCE_PASSES = 103


def address(lab, host, family="-4"):
    shown = json.loads(lab.on(host, "ip", "-json", family, "address", "show", "tbv0").stdout)
    return shown[0]["addr_info"][0]["local"]


@DROPS
@pytest.mark.parametrize("kind", ["rc", "uc", "ud", "srq"])
def test_pingpong(lab, kind, drop):
    with counting(lab, "--drop", drop) as added:
        ends = lab.pair([f"ibv_{kind}_pingpong", "-g", 1, "-c", "-e", "-s", 4096, "-n", 300])
    for end in ends:
        assert "300 iters in" in end.stdout
        assert "invalid data" not in end.stdout
    assert added.total("verbs_rx_bytes") >= 2 * 300 * 4096
    assert (added.total("cable_dropped") > 0) == (drop != "0")


def rping(lab, server_address, client_address):
    common = ["rping", "-p", CM_PORT, "-V", "-C", 40, "-S", 30000]
    server, client = [*common, "-s", "-a", server_address], [*common, "-c", "-a", client_address]
    lab.pair(server, client, port=CM_PORT, rdma_cm=True)


@DROPS
def test_rping_over_ipv4_and_ipv6(lab, drop):
    link_local = f"{address(lab, 'a', '-6')}%tbv0"
    with counting(lab, "--drop", drop) as added:
        rping(lab, "0.0.0.0", "a")
        rping(lab, "::", link_local)
    assert added.total("verbs_rx_bytes") >= 2 * 2 * 40 * 30000


def test_gids_follow_the_addresses(lab):
    def gids(host):
        return lab.sh(host, "cat /sys/class/infiniband/tbv0/ports/1/gids/*").stdout

    added = "fd00:0000:0000:0000:0000:0000:0000:000"
    for host in lab.hosts:
        lab.on(host, "ip", "address", "add", f"fd00::{host}/64", "dev", "tbv0", "nodad")
        lab.wait_until(lambda host=host: added + host in gids(host), "the new GID")
    rping(lab, "fd00::a", "fd00::a")
    for host in lab.hosts:
        lab.on(host, "ip", "address", "delete", f"fd00::{host}/64", "dev", "tbv0")
        lab.wait_until(lambda host=host: added not in gids(host), "the GID to go")


@DROPS
@pytest.mark.parametrize("program", ["ucmatose", "udaddy"])
def test_connection_manager(lab, program, drop):
    server = [program, "-c", 4, "-C", 50, "-S", 2000]
    port = {"ucmatose": CM_PORT, "udaddy": 7174}[program]
    with counting(lab, "--drop", drop) as added:
        ends = lab.pair(server, [*server, "-s", "a"], port=port, rdma_cm=True)
    for end in ends:
        assert "data transfers complete" in end.stdout
        assert "return status 0" in end.stdout
    assert added.total("verbs_rx_bytes") >= 2 * 4 * 50 * 2000


@DROPS
def test_rdma_server_and_client(lab, drop):
    with counting(lab, "--drop", drop) as added:
        ends = lab.pair(["rdma_server"], ["rdma_client", "-s", "a"], port=CM_PORT, rdma_cm=True)
    assert all(re.search(r"end 0$", end.stdout, re.M) for end in ends)
    assert added["a"]["verbs_rx_messages"] > 0


def start_suite(lab, host, device):
    return lab.start(host, "python3", "/src/tests/lab/rdma_core_suite.py", device)


def suite_result(job):
    return json.loads(job.wait(timeout=400).stdout.splitlines()[-1])


@pytest.mark.slow
@DROPS
def test_python_suite_passes_all_that_soft_roce_does(lab, drop):
    lab.cable("a-b", "--drop", drop)
    lab.sh("b", SOFT_ROCE)
    jobs = [start_suite(lab, "a", "tbv0"), start_suite(lab, "b", "rxe0")]
    ours, soft_roce = map(suite_result, jobs)
    lab.sh("b", NO_SOFT_ROCE)
    print(f"{len(ours['passed'])} passed; Soft-RoCE passed {len(soft_roce['passed'])}")
    assert not ours["failed"], "\n".join(f"{name}\n{why}" for name, why in ours["failed"].items())
    assert not set(soft_roce["passed"]) - set(ours["passed"])
    assert len(ours["passed"]) >= SOFT_ROCE_PASSES


def test_the_device_comes_back_after_rdma_rxe_unloads(lab):
    """rdma_rxe takes every device with its driver ID along."""
    lab.sh("a", SOFT_ROCE)
    traffic.run(lab, "--count 10 --events")
    before = lab.on("a", "rdma", "dev", "show", "tbv0").stdout
    lab.sh("a", f"{NO_SOFT_ROCE}; rmmod rdma_rxe")

    def replaced():
        now = lab.sh("a", "rdma dev show tbv0; ibv_devinfo -d tbv0", check=False).stdout
        return "PORT_ACTIVE" in now and before not in now

    lab.wait_until(replaced, "a new device")
    traffic.run(lab, "--count 10 --events")
