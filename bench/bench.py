# SPDX-License-Identifier: GPL-2.0
"""Measures the module beside Soft-RoCE and TCP over thunderbolt-net, in one boot of the lab.

It fails if a run of the module's fails. A missed target shows in the table.
"""

import argparse
import json
from pathlib import Path

from tbvbench import chart, contenders, guests, output, results, rows
from tbvbench.hosts import SERVER
from tbvbench.trials import Setting
from tbvlab import Shape, host, paths

# This controller has rings for four rails beside thunderbolt-net. 8,000 UC QPs take 1 GiB.
SHAPE = Shape(kernel="backports", controller="intel", memory=3072)


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    results.add_options(parser, exchanges=400)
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

    with guests.boot(SHAPE) as hosts:
        mtu = contenders.set_up(hosts, hosts.lab, args.seconds)
        kernel = hosts.on(SERVER, "uname", "-r").strip()
        setting = Setting(hosts, contenders.find(hosts), args.seconds, args.exchanges)
        measured = results.measure(setting, args.only, args.rounds)
        print(f"\nLinux {kernel}; thunderbolt-net at MTU {mtu}.", end=" ")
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
