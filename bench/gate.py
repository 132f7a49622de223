# SPDX-License-Identifier: GPL-2.0
"""Runs the acceptance gate in the lab, under the faults seen on real hardware."""

import argparse
import sys

from tbvbench import acceptance, guests, output, recovery
from tbvlab import Shape, paths
from tbvlab.shape import KERNELS

sys.path.append(str(paths.CHECKOUT))

from tests.clients import mlx_all_sum


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kernel", choices=KERNELS, default=Shape().kernel)
    parser.add_argument("--seed", type=output.positive, default=1, help="picks the faults")
    parser.add_argument("--no-mlx", dest="mlx", action="store_false", help="leave MLX out")
    acceptance.add_options(parser, latency_round_trips=10_000)
    args = parser.parse_args()

    package_sets = mlx_all_sum.PACKAGE_SETS if args.mlx else ()
    with guests.boot(Shape(kernel=args.kernel, package_sets=package_sets)) as hosts:
        steps = acceptance.steps(hosts, args)
        if args.mlx:
            steps.append(acceptance.mlx_step(lambda size: mlx_all_sum.all_sum(hosts.lab, size)))
        report = acceptance.run(hosts, steps, args.seed)
        print(f"\nThe {args.kernel} kernel, with {recovery.FAULTS}; seed {args.seed}.\n")
        print(report.markdown(), end="\n\n", flush=True)
    print("The gate passed." if report.passed else "The gate FAILED.")
    return report.passed


if __name__ == "__main__":
    output.run_command("gate", main)
