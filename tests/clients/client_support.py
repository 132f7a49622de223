# SPDX-License-Identifier: GPL-2.0
"""What the tests of other people's programs share."""

import contextlib
import re
import shlex
from collections.abc import Iterator

import pytest

from tbvlab import Lab, paths
from tbvlab.ledger import Ledger

MIB = 1 << 20
GUEST_FILES = "/src/tests/clients/guest"
# Room for a program's own setup over TCP, and far less than any test's data.
SETUP_BYTES = MIB // 4
# Drops one of the first hundred frames in each direction, so that short runs lose some too.
SEED = 105

TWO_HOSTS = pytest.mark.lab(package_sets=("clients", "mlx"))
CLEAN_AND_LOSSY = pytest.mark.parametrize("lossy", [False, True], ids=["clean", "lossy"])


def recipe(title: str) -> list[str]:
    """The blocks of code under that heading of the manual."""
    manual = (paths.CHECKOUT / "docs/clients.md").read_text()
    section = manual.split(f"\n## {title}\n")[1].split("\n## ")[0]
    return re.findall(r"(?ms)^```\w*\n(.*?)^```", section)


def commands(lab: Lab, title: str) -> list[list[str]]:
    """The lines of a recipe, as words."""
    lines = recipe(title)[0].replace("$A", lab.address("a")).splitlines()
    return [shlex.split(line, comments=True) for line in lines]


def assert_rdma_brought(added: Ledger, **least_bytes: int) -> None:
    """The named hosts received their data through verbs, and none of it as IP."""
    for host, least in least_bytes.items():
        assert added[host]["verbs_rx_bytes"] >= least, f"{host} received too little over RDMA"
    assert added.total("ip_rx_bytes") < SETUP_BYTES, "data went over IP"


def _frames_dropped(lab: Lab) -> int:
    cables = [lab.cable(cable.name, "--stats") for cable in lab.shape.all_cables]
    return sum(way["dropped"] for cable in cables for way in cable["directions"].values())


@contextlib.contextmanager
def counted(lab: Lab, lossy: bool, may_fail: int = 0) -> Iterator[Ledger]:
    """Run the block on clean cables or at 1 drop in 300. The ledger then holds what it added.

    A request fails if the far program has already closed its QP, as MPI's ranks do when they end.
    """
    added, dropped = Ledger(), _frames_dropped(lab)
    before = Ledger.read_all_peers(lab)
    for cable in lab.shape.all_cables:
        lab.cable(cable.name, "--seed", SEED, "--drop", "1/300" if lossy else 0)
    yield added
    for cable in lab.shape.all_cables:
        lab.cable(cable.name, "--clear")
    added.update(Ledger.read_all_peers(lab) - before)
    print(added)
    assert (_frames_dropped(lab) > dropped) == lossy
    assert added.total("wr_errors") <= may_fail
    for name in ("access_errors", "rx_bad_records", "peer_timeouts"):
        assert added.total(name) == 0, name
