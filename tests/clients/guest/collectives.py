# SPDX-License-Identifier: GPL-2.0
"""One rank of an MPI job. Runs each collective on blocks of each given size, and checks them."""

import random
import sys

from mpi4py import MPI

world = MPI.COMM_WORLD
ranks = range(world.size)


def block(size: int, sender: int, receiver: int = -1) -> bytes:
    return random.Random(f"{size} {sender} {receiver}").randbytes(size)


def check(name: str, found: bytearray, expected: bytes) -> None:
    if found != expected:
        print(f"rank {world.rank} has a wrong {name} of {len(expected)} bytes", file=sys.stderr)
        world.Abort(1)


for size in map(int, sys.argv[1:]):
    blocks = [block(size, rank) for rank in ranks]
    own = blocks[world.rank]

    for root in ranks:
        found = bytearray(own)
        world.Bcast(found, root)
        check("broadcast", found, blocks[root])

    found = bytearray(size * world.size)
    world.Allgather(own, found)
    check("allgather", found, b"".join(blocks))

    world.Alltoall(b"".join(block(size, world.rank, rank) for rank in ranks), found)
    check("alltoall", found, b"".join(block(size, rank, world.rank) for rank in ranks))

    found, expected = bytearray(size), 0
    world.Allreduce([own, MPI.BYTE], [found, MPI.BYTE], MPI.BXOR)
    for each in blocks:
        expected ^= int.from_bytes(each)
    check("allreduce", found, expected.to_bytes(size))
    world.Barrier()
print(f"correct on {MPI.Get_processor_name()}")
