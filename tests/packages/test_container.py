# SPDX-License-Identifier: GPL-2.0
"""A container needs only its own distribution's rdma-core."""

import functools
import shutil

from tbvlab import cache, root

OPTIONS = ["--variant=extract", "--include=ibverbs-utils,ibverbs-providers"]
# What `docker run --network host --device /dev/infiniband` gives.
ENTER = """
cd /lab/debian12
mount --bind /sys sys
mount -t proc proc proc
mount --bind /dev/infiniband dev/infiniband
exec chroot . "$@"
"""


def debian12():
    title = "making a Debian 12 root (once)"
    fill = functools.partial(root.bootstrap, title, OPTIONS, suite="bookworm")
    return cache.folder("bookworm", " ".join(OPTIONS), 256, fill)


def test_debian_12s_rdma_core_works_in_a_container(lab):
    container = lab.dir / "debian12"
    shutil.rmtree(container, ignore_errors=True)
    shutil.copytree(debian12(), container, symlinks=True)
    for name in ("sys", "proc", "dev/infiniband"):
        (container / name).mkdir(parents=True, exist_ok=True)
    assert list(container.glob("usr/lib/*/libibverbs.so.1.*.44.*"))

    enter = ["unshare", "--mount", "--pid", "--fork", "sh", "-ec", ENTER, "enter"]
    address = lab.address("a")
    before = lab.counters("b").peers["a"]["verbs_rx_bytes"]
    for program in ("ibv_rc_pingpong", "ibv_uc_pingpong"):
        command = [program, "-g", 1, "-c", "--events", "-s", 4096, "-n", 100]
        for end in lab.pair(command, [*enter, *command, address]):
            assert "100 iters in" in end.stdout and "invalid data" not in end.stdout
    assert lab.counters("b").peers["a"]["verbs_rx_bytes"] - before == 2 * 100 * 4096
    shutil.rmtree(container)
