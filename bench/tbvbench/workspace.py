# SPDX-License-Identifier: GPL-2.0
"""A temporary folder on each real machine, for the gate's programs that no package has."""

import base64
import contextlib
import io
import json
import tarfile
from collections.abc import Iterator

from tbvlab import paths

from .hosts import BOTH, CLIENT, DEVICE, SERVER, Hosts

SOURCES = {
    "traffic": "tests/lab/programs/traffic",
    "support": "tests/lab/programs/support",
    "all_sum.py": "tests/clients/guest/all_sum.py",
}
# Each machine compiles its own, since the two may differ in architecture.
BUILD = """
cd "$1"
echo "$2" | base64 -d | tar -xzm --no-same-owner
cc -O2 -D_GNU_SOURCE -I. -o tbv-traffic traffic/*.c support/*.c -libverbs
"""
PATIENCE = 240
MLX_PORT = 5000


def _archive() -> str:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, source in SOURCES.items():
            archive.add(paths.CHECKOUT / source, name)
    return base64.b64encode(packed.getvalue()).decode()


@contextlib.contextmanager
def prepared(hosts: Hosts) -> Iterator[dict[str, str]]:
    """Gives each host's folder."""
    with contextlib.ExitStack() as stack:
        folders, builds = {}, []
        for host in BOTH:
            folder = folders[host] = hosts.on(host, "mktemp", "-dt", "tbv-check.XXXXXX").strip()
            stack.callback(hosts.on, host, "rm", "-r", "--", folder)
            builds.append(hosts.start(host, "sh", "-ec", BUILD, "sh", folder, _archive()))
            stack.callback(builds[-1].stop)
        for build in builds:
            build.wait(PATIENCE)
        hosts.traffic_programs = {host: f"{folders[host]}/tbv-traffic" for host in BOTH}
        yield folders


def all_sum(hosts: Hosts, folders: dict[str, str], python: str, mebibytes: int) -> float:
    """The slower rank's seconds."""
    ring = json.dumps([[f"{hosts.address(host, DEVICE)}:{MLX_PORT}"] for host in BOTH])
    commands = {}
    for rank, host in enumerate(BOTH):
        listing, script = f"{folders[host]}/hosts.json", f"{folders[host]}/all_sum.py"
        hosts.on(host, "sh", "-c", 'echo "$1" >"$2"', "sh", ring, listing)
        settings = [f"MLX_HOSTFILE={listing}", f"MLX_RANK={rank}"]
        commands[host] = ["env", *settings, python, script, mebibytes]
    return max(map(float, hosts.pair(commands[SERVER], commands[CLIENT], MLX_PORT, PATIENCE)))
