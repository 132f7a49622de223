# SPDX-License-Identifier: GPL-2.0
"""Measures the module in the lab, beside its release, and Soft-RoCE and TCP over thunderbolt-net.

A row's figures come from one boot. It fails if a run of the module's fails. A missed target
shows in the table.
"""

import argparse
import json
from pathlib import Path

from tbvbench import boots, chart, output, results, rows
from tbvbench.hosts import SERVER
from tbvlab import host, paths


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    results.add_options(parser, exchanges=400)
    parser.add_argument(
        "--kernel",
        choices=("stable", "backports"),
        default="backports",
        help="Debian's kernel for the guests (default backports)",
    )
    parser.add_argument(
        "--out",
        type=Path,
        default=paths.BUILD / "bench",
        metavar="FOLDER",
        help="for bench.json and bench.svg (default build/bench)",
    )
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    if rows.SWEEP in args.only:
        host.install([chart.PACKAGE])

    measured, kernel, mtu = results.Results(args.only), "", None
    try:
        for boot, trials in boots.plan(rows.trials(args.only)).items():
            output.say(f"bench: {boot.value}")
            shape = boots.shape_for(boot, args.kernel, trials)
            with boots.up(boot, shape, args.seconds, args.exchanges) as (setting, chosen_mtu):
                kernel, mtu = setting.hosts.on(SERVER, "uname", "-r").strip(), mtu or chosen_mtu
                results.run_rounds(measured, setting, trials, args.rounds)
    finally:
        # A boot that fails, or whose kernel warns, does not take the figures so far with it.
        if kernel:
            stock = f"; thunderbolt-net at MTU {mtu}" if mtu else ""
            print(f"\nLinux {kernel}{stock}.", end=" ")
            print(f"Medians of {args.rounds}, with the lowest and the highest run.\n")
            print(measured.markdown(), end="\n\n", flush=True)

    method = {name: getattr(args, name) for name in ("rounds", "seconds", "exchanges")}
    record = {"kernel": kernel, "mtu": mtu, **method, **measured.to_json()}
    (args.out / "bench.json").write_text(json.dumps(record, indent=1) + "\n")
    output.say(f"bench: wrote {args.out / 'bench.json'}")
    if rows.SWEEP in args.only:
        (args.out / "bench.svg").write_bytes(chart.draw(measured))
        output.say(f"bench: wrote {args.out / 'bench.svg'}")
    return not measured.ours_failed


if __name__ == "__main__":
    output.run_command("bench", main)
