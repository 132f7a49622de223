# SPDX-License-Identifier: GPL-2.0
"""Runs a stock verbs program across a faulty cable, and shows what the module recovered."""

import argparse

from tbvbench import guests, output, pingpong, recovery
from tbvlab import Shape

SIZE = 4096


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--round-trips", type=output.positive, default=10_000, metavar="N")
    parser.add_argument("--seed", type=output.positive, default=1, help="picks the faults")
    args = parser.parse_args()

    with guests.boot(Shape()) as hosts:
        print(f"\nHosts a and b share an emulated Thunderbolt cable, with {recovery.FAULTS}.")
        print("Both run rdma-core's own program, unmodified:\n")
        print("   ", *pingpong.command(SIZE, args.round_trips), "\n", flush=True)
        with recovery.under_faults(hosts, args.seed) as added:
            run = pingpong.run(hosts, SIZE, args.round_trips)

    print(f"{args.round_trips:,} round trips took {run.seconds:.1f} s; both ends exited with 0.\n")
    print(recovery.table(added), end="\n\n")
    problems = recovery.problems(added, in_lab=True)
    for problem in problems:
        print(f"FAILED: {problem}")
    if not problems:
        print(
            f"The cable dropped {added.total('cable_dropped')} frames and lost "
            f"{added.total('irq_rx_lost')} receive interrupts. Every message arrived, and the\n"
            "counts of both hosts and the cable agree to the frame. The lab has stopped."
        )
    return not problems


if __name__ == "__main__":
    output.run_command("demo", main)
