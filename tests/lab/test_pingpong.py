# SPDX-License-Identifier: GPL-2.0
"""Stock programs, with the module as a bare load leaves it."""

import re

import pytest

from tbvlab.traffic import FIELD_FAULTS
from verbs_support import counting

ROUND_TRIPS = [1500, pytest.param(100_000, marks=pytest.mark.slow)]


def ping_pong_under_faults(lab, program, round_trips):
    command = [program, "-g", 1, "-c", "-s", 4096, "-n", round_trips]
    with counting(lab, *FIELD_FAULTS) as added:
        ends = lab.pair(command, timeout=60 + round_trips / 50)
    for end in ends:
        assert f"{round_trips} iters in" in end.stdout
        assert "invalid data" not in end.stdout
    assert added.total("cable_dropped") > 0
    assert added.total("retransmits") > 0
    assert added.total("wr_errors") == 0
    assert added.total("verbs_rx_bytes") == 2 * 4096 * round_trips


@pytest.mark.parametrize("round_trips", ROUND_TRIPS)
@pytest.mark.parametrize("program", ["ibv_uc_pingpong", "ibv_rc_pingpong"])
def test_ping_pong_under_faults(lab, program, round_trips):
    ping_pong_under_faults(lab, program, round_trips)


@pytest.mark.lab(kernel="backports")
def test_ping_pong_on_the_backports_kernel(lab):
    for program in ("ibv_uc_pingpong", "ibv_rc_pingpong"):
        ping_pong_under_faults(lab, program, 700)


def test_the_port_is_ready_for_stock_programs(lab):
    for host, shown in lab.on_all("ibv_devinfo", "-v", "-d", "tbv0").items():
        address = lab.address(host)
        assert "PORT_ACTIVE" in shown.stdout
        assert re.search(r"active_mtu:\s+4096", shown.stdout)
        assert re.search(rf"GID\[\s*1\]:\s+::ffff:{re.escape(address)}, RoCE v2", shown.stdout)
