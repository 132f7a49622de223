# SPDX-License-Identifier: GPL-2.0
"""MLX's ring all_sum between guests a and b, for the tests and for `make gate`."""

import json

from tbvlab import Lab

PACKAGE_SETS = ("mlx",)
HOSTS = ("a", "b")
PORT = 5000
RANK = ["/opt/mlx/bin/python", "/src/tests/clients/guest/all_sum.py"]
TIMEOUT = 240


def all_sum(lab: Lab, mebibytes: int) -> float:
    """Return the slower rank's seconds for the sum alone. A wrong sum raises LabError."""
    addresses = lab.on("a", "getent", "hosts", *HOSTS).stdout.split()[::2]
    ring = [[f"{address}:{PORT}"] for address in addresses]
    (lab.dir / "mlx-hosts.json").write_text(json.dumps(ring))
    setting = "MLX_HOSTFILE=/lab/mlx-hosts.json"
    first, second = (["env", setting, f"MLX_RANK={rank}", *RANK, mebibytes] for rank in (0, 1))
    # Rank 0 listens before it connects, and rank 1 does the reverse.
    ends = lab.pair(first, second, hosts=HOSTS, port=PORT, timeout=TIMEOUT)
    return max(float(end.stdout) for end in ends)
