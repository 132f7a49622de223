# SPDX-License-Identifier: GPL-2.0
"""One rank of an MLX ring. Sums an array of the given MiB, checks it, and prints the seconds."""

import sys
import time

import mlx.core as mx

ring = mx.distributed.init(strict=True, backend="ring")
positions = mx.arange((int(sys.argv[1]) << 20) // mx.int32.size, dtype=mx.int32)
ours = positions * (ring.rank() + 1)
mx.eval(ours)
# The ranks wait for each other here, so that the clock sees only the sum.
mx.eval(mx.distributed.all_sum(mx.array([1])))

start = time.monotonic()
total = mx.distributed.all_sum(ours)
mx.eval(total)
seconds = time.monotonic() - start

if ring.size() < 2 or not mx.array_equal(total, positions * sum(range(ring.size() + 1))):
    sys.exit(f"rank {ring.rank()} of {ring.size()} has a wrong sum")
print(seconds)
