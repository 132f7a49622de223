# SPDX-License-Identifier: GPL-2.0
"""MLX's ring back end, which makes no verbs call and uses TCP over the netdev."""

from client_support import CLEAN_AND_LOSSY, MIB, TWO_HOSTS, counted
from mlx_all_sum import all_sum


@TWO_HOSTS
@CLEAN_AND_LOSSY
def test_ring_all_sum(lab, lossy):
    with counted(lab, lossy) as added:
        print(f"{all_sum(lab, 64):.1f} s")
    for counts in added.values():
        assert counts["ip_rx_bytes"] >= 64 * MIB
