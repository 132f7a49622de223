# SPDX-License-Identifier: GPL-2.0
"""One rank of an MPI job. Sums arrays of each given size in bytes, and checks every element."""

import sys
from array import array

from mpi4py import MPI

# A prime, so that a block that lands in the wrong place shows.
PERIOD = 4099


def multiples(factor: int, size: int) -> array:
    period = array("q", range(factor, factor * (PERIOD + 1), factor))
    count = size // period.itemsize
    return (period * (count // PERIOD + 1))[:count]


world = MPI.COMM_WORLD
for size in map(int, sys.argv[1:]):
    total = multiples(1, size)
    world.Allreduce(multiples(1000**world.rank, size), total)
    if total.tobytes() != multiples(sum(1000**rank for rank in range(world.size)), size).tobytes():
        sys.exit(f"rank {world.rank} has a wrong sum of {size} bytes")
print(f"correct on {MPI.Get_processor_name()}")
