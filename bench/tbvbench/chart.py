# SPDX-License-Identifier: GPL-2.0
"""Draws latency and bandwidth by message size, with gnuplot."""

import statistics
import subprocess
from collections.abc import Callable

from tbvlab import LabError

from . import output, rows
from .contenders import OURS, SOFT_ROCE, TCP
from .results import Results
from .tools import MEGABITS, MICROSECONDS
from .trials import Tcp, Trial

PACKAGE = "gnuplot-nox"
STYLES = {OURS: "lc '#0072b2' pt 7", SOFT_ROCE: "lc '#d55e00' pt 5", TCP: "lc '#555555' dt 2"}
TICS = ", ".join(f"'{output.size(size)}' {size}" for size in rows.SWEEP_SIZES)
FRAME = f"""
set encoding utf8
set terminal svg size 900,380 dynamic font 'sans-serif,13' noenhanced background 'white'
set multiplot layout 1,2
set logscale xy
set xrange [{min(rows.SWEEP_SIZES) // 2}:{max(rows.SWEEP_SIZES) * 2}]
set xtics ({TICS}) nomirror
set ytics nomirror
set format y '%.0f'
set border 3
set grid ytics lc '#cccccc'
set xlabel 'Message size'
"""


def _panel(results: Results, kind: Callable[[str, int], Trial], unit: str, *more: str) -> str:
    curves, data = [], []
    for name in rows.SWEEP_CONTENDERS:
        measured = {size: results.samples(kind(name, size), unit) for size in rows.SWEEP_SIZES}
        points = [
            f"{size} {statistics.median(samples)} {min(samples)} {max(samples)}"
            for size, samples in measured.items()
            if samples
        ]
        if points:
            curves.append(f"'-' with yerrorlines lw 2 ps 0.6 {STYLES[name]} title '{name}'")
            data += [*points, "e"]
    return "\n".join([f"plot {', '.join([*curves, *more])}", *data])


def draw(results: Results) -> bytes:
    """An SVG image. Points are medians, and bars run from the lowest run to the highest."""
    tcp = results.samples(Tcp(TCP), MEGABITS)
    line = [f"{statistics.median(tcp)} lw 2 {STYLES[TCP]} title 'TCP stream'"] if tcp else []
    script = [
        FRAME,
        "set title 'ib_send_lat (lower is better)'; set ylabel 'One-way latency, µs'",
        "set key top left Left reverse",
        _panel(results, rows.sweep_latency, MICROSECONDS),
        "set title 'ib_write_bw (higher is better)'; set ylabel 'Bandwidth, Mbit/s'",
        "set key bottom right",
        _panel(results, rows.sweep_bandwidth, MEGABITS, *line),
        "unset multiplot\n",
    ]
    drawn = subprocess.run(
        ["gnuplot", "--default-settings"],
        input="\n".join(script).encode(),
        capture_output=True,
        check=False,
    )
    if drawn.returncode:
        raise LabError(f"gnuplot failed: {drawn.stderr.decode(errors='replace')}")
    return drawn.stdout
