# SPDX-License-Identifier: GPL-2.0
"""What the tests of other people's programs share."""

import contextlib
from collections import Counter
from collections.abc import Iterator

import pytest

from tbvlab import Lab

MIB = 1 << 20
GUEST_FILES = "/src/tests/clients/guest"
# Room for a program's own setup over TCP, and far less than any test's data.
SETUP_BYTES = MIB // 4
# Drops one of the first hundred frames in each direction, so that short runs lose some too.
SEED = 105

TWO_HOSTS = pytest.mark.lab(package_sets=("clients", "mlx"))
CLEAN_AND_LOSSY = pytest.mark.parametrize("lossy", [False, True], ids=["clean", "lossy"])


class Counts(dict[str, Counter[str]]):
    """Each host's counters, summed over its peers."""

    @classmethod
    def read(cls, lab: Lab) -> "Counts":
        counts = cls({host: Counter() for host in lab.hosts})
        for host in lab.hosts:
            for peer in lab.counters(host).peers.values():
                counts[host].update({name: n for name, n in peer.items() if isinstance(n, int)})
        return counts

    def total(self, name: str) -> int:
        assert all(name in counts for counts in self.values()), f"no counter is called {name}"
        return sum(counts[name] for counts in self.values())

    def assert_rdma_brought(self, **least_bytes: int) -> None:
        """The named hosts received their data through verbs, and none of it as IP."""
        for host, least in least_bytes.items():
            assert self[host]["verbs_rx_bytes"] >= least, f"{host} received too little over RDMA"
        assert self.total("ip_rx_bytes") < SETUP_BYTES, "data went over IP"


def _frames_dropped(lab: Lab) -> int:
    cables = [lab.cable(cable.name, "--stats") for cable in lab.shape.all_cables]
    return sum(way["dropped"] for cable in cables for way in cable["directions"].values())


@contextlib.contextmanager
def counted(lab: Lab, lossy: bool) -> Iterator[Counts]:
    """Run the block on clean cables or at 1 drop in 300. The counts are then what it added."""
    added, dropped = Counts(), _frames_dropped(lab)
    before = Counts.read(lab)
    for cable in lab.shape.all_cables:
        lab.cable(cable.name, "--seed", SEED, "--drop", "1/300" if lossy else 0)
    yield added
    for cable in lab.shape.all_cables:
        lab.cable(cable.name, "--clear")
    added.update(Counts.read(lab))
    for host, counts in added.items():
        counts.subtract(before[host])
        print(host, dict(+counts))
    assert (_frames_dropped(lab) > dropped) == lossy
    for name in ("wr_errors", "access_errors", "rx_bad_records", "peer_timeouts"):
        assert added.total(name) == 0, name
