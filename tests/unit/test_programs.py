# SPDX-License-Identifier: GPL-2.0
"""Builds and runs the C programs in this folder. Their claims are in their source."""

import signal
import subprocess
from pathlib import Path

import pytest

from tbvlab import paths

STAND_INS = paths.CHECKOUT / "tests/kernel"
QP = [paths.CHECKOUT / name for name in ("engine/rdma/qp.c", "tests/fuzz/check.c")]
EMPTY_HEADERS = (
    "bitfield dma-mapping etherdevice hash hrtimer mutex pci sizes slab thunderbolt timekeeping"
)


def build_and_run(scratch, name, headers, *arguments):
    compiler = ["gcc", "-Wall", "-Werror", f"-I{headers}", f"-I{paths.CHECKOUT}"]
    main = Path(__file__).with_name(name)
    subprocess.run([*compiler, main, *arguments, "-o", scratch / "test"], check=True)
    return subprocess.run([scratch / "test"], stderr=subprocess.PIPE, text=True, check=False)


def empty_headers(scratch):
    """The headers of driver/ that tests/kernel lacks. A program defines what it needs of them."""
    (scratch / "linux").mkdir()
    (scratch / "probes.h").touch()
    for name in EMPTY_HEADERS.split():
        (scratch / f"linux/{name}.h").touch()
    return scratch


def test_controllers_that_the_lab_cannot_show(tmp_path):
    run = build_and_run(tmp_path, "controllers.c", empty_headers(tmp_path))
    assert run.returncode == 0, run.stderr


@pytest.mark.parametrize("notify", ["-UTBV_HAVE_RING_NOTIFY", "-DTBV_HAVE_RING_NOTIFY"])
def test_rings_are_batched_only_on_a_core_that_keeps_them_as_assumed(tmp_path, notify):
    run = build_and_run(tmp_path, "rings.c", STAND_INS, f"-I{empty_headers(tmp_path)}", notify)
    assert run.returncode == 0, run.stderr


@pytest.mark.parametrize("page_size", [4096, 16384])
def test_buffers_come_in_the_largest_pieces_and_never_leak(tmp_path, page_size):
    options = [f"-I{empty_headers(tmp_path)}", f"-DPAGE_SIZE={page_size}UL"]
    run = build_and_run(tmp_path, "buffers.c", STAND_INS, *options)
    assert run.returncode == 0, run.stderr


def test_the_timers_interval_follows_the_cable(tmp_path):
    sources = [paths.CHECKOUT / name for name in ("driver/peer/load.c", "engine/stream/window.c")]
    only_what_is_called = ["-ffunction-sections", "-Wl,--gc-sections"]
    run = build_and_run(tmp_path, "load.c", STAND_INS, *sources, *only_what_is_called)
    assert run.returncode == 0, run.stderr


def test_learnt_addresses_are_bounded_and_age_out(tmp_path):
    headers = [f"-I{empty_headers(tmp_path)}", f"-I{paths.CHECKOUT}/tests/fuzz/kernel"]
    run = build_and_run(tmp_path, "fdb.c", STAND_INS, *headers)
    assert run.returncode == 0, run.stderr


def test_the_totals_keep_a_host_that_has_gone(tmp_path):
    run = build_and_run(tmp_path, "totals.c", STAND_INS)
    assert run.returncode == 0, run.stderr


def test_a_macs_send_queue_is_flushed_in_pieces(tmp_path):
    engine = [paths.CHECKOUT / "engine/apple" / name for name in ("rail.c", "send.c")]
    run = build_and_run(tmp_path, "apple_flush.c", STAND_INS, *engine, *QP)
    assert run.returncode == 0, run.stderr


def test_the_names_that_a_peer_may_go_by(tmp_path):
    run = build_and_run(tmp_path, "peer_label.c", paths.CHECKOUT, "-fsanitize=address")
    assert run.returncode == 0, run.stderr


def test_a_warning_in_the_engine_fails_the_program(tmp_path):
    run = build_and_run(tmp_path, "bad_transition.c", STAND_INS, *QP)
    assert run.returncode == -signal.SIGABRT
    assert "qp.c" in run.stderr and "WARN_ON_ONCE" in run.stderr
