# SPDX-License-Identifier: GPL-2.0
"""In guest a: fails the allocations of one task in turn. test_allocation_failures.py runs it."""

import contextlib
import ctypes
import errno
import json
import os
import re
import socket
import subprocess
import sys
import time
from pathlib import Path

import fault_injection as faults
from fault_injection import PAGES, SLAB, code_of, code_of_module

MODULE = "thunderbolt_ibverbs"
PEERS = faults.DEBUGFS / MODULE / "peers"
CONTROLLERS = Path("/sys/bus/pci/drivers/thunderbolt")
CARRIER = Path("/sys/class/net/tbv0/carrier")
RAILS = 3  # the cable's two, and the one to this host itself
PATIENCE_SECONDS = 60
MANY = 1_000_000
# Reaches each allocation of the module, and the first few of each function that it calls. Deeper
# lie thousands more in sysfs and the MAD layer, which would only repeat those functions' errors.
LOAD_DEPTH = 8
FRAME_DEPTH = 6
# Too few callers to reach a page that refills a slab, whose loss nobody would notice.
NEAR = 8
# A rail asks for its frames in pieces of each size from 2 MiB down to a page, after their table.
PIECE_SIZES = 10
POOL_TABLE_PAGES = 256
DATAGRAM_ALLOCATOR = "tbv_env_datagram_alloc"
ICMP_ECHO_HEADER = b"\x08" + bytes(7)

libc = ctypes.CDLL(None, use_errno=True)


def run(*command):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def report(**fields):
    print(json.dumps({"at": round(time.monotonic(), 1), **fields}), flush=True)


def wait_until(condition, what):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline, f"waited too long for {what}"
        time.sleep(0.05)


def wait_for_rails():
    wait_until(lambda: PEERS.read_text().count("rail_state: up") == RAILS, "the rails")


def echo(address, size):
    """Send an ICMP echo, and return a socket to pass to answered()."""
    Path("/proc/sys/net/ipv4/ping_group_range").write_text("0 0")
    sender = socket.socket(socket.AF_INET, socket.SOCK_DGRAM, socket.IPPROTO_ICMP)
    sender.settimeout(PATIENCE_SECONDS)
    payload = os.urandom(size)
    sender.sendto(ICMP_ECHO_HEADER + payload, (address, 0))
    return sender, payload


def check_link(size=60_000):
    sender, payload = echo("b", size)
    with sender:
        assert sender.recv(2 * size)[len(ICMP_ECHO_HEADER) :] == payload


def hidden_pages():
    """The pages that are in use and in none of the kernel's counts, as frames are."""
    Path("/proc/sys/vm/stat_refresh").read_text()
    zones, memory = Path("/proc/zoneinfo").read_text(), Path("/proc/meminfo").read_text()
    kib = {name: int(size) for name, size in re.findall(r"(?m)^(\w+): +(\d+)", memory)}
    counted = [
        "MemFree",
        "Active",
        "Inactive",
        "Unevictable",
        "Slab",
        "PageTables",
        "VmallocUsed",
        "Percpu",
    ]
    kept_by_cpus = sum(map(int, re.findall(r"count: +(\d+)", zones)))
    return (kib["MemTotal"] - sum(kib[name] for name in counted)) // 4 - kept_by_cpus


def dma_mappings():
    """All but the stock driver's pool of control packets, which keeps each page that it grows."""
    pools = "".join(path.read_text() for path in CONTROLLERS.glob("*/pools"))
    [pool_pages] = re.findall(r"(?m)^thunderbolt_ctl .* (\d+)$", pools)
    return (faults.DEBUGFS / "dma-api/dump").read_text().count("thunderbolt") - int(pool_pages)


class Module:
    """Loads and unloads with a bare system call, which is much quicker than modprobe."""

    def __init__(self):
        self._image = Path(f"/lib/modules/{os.uname().release}/updates/{MODULE}.ko").read_bytes()
        self._address = socket.gethostbyname("a")
        # At boot it may have been put elsewhere, round what other modules needed to start.
        self.unload()
        assert not self.load()
        self.code = code_of_module(MODULE)

    def load(self):
        failed = libc.init_module(self._image, ctypes.c_size_t(len(self._image)), b"")
        return errno.errorcode[ctypes.get_errno()] if failed else None

    def unload(self):
        assert not libc.delete_module(MODULE.encode(), 0), os.strerror(ctypes.get_errno())

    def check(self):
        start = int(Path(f"/sys/module/{MODULE}/sections/.text").read_text(), 16)
        assert start == self.code.start, "the module has moved out of the filter's range"
        run("busybox", "ifconfig", "tbv0", self._address, "netmask", "255.255.0.0", "up")
        # A load goes on without debugfs if that finds no memory.
        wait_until(lambda: CARRIER.read_text() == "1\n", "the carrier")
        check_link()

    def leftovers(self):
        """What kmemleak cannot see. Once the module has gone, its callers are bare addresses."""
        callers = re.findall(r"(?m)^\S+ +\d+ (0x\w+)", Path("/proc/vmallocinfo").read_text())
        return {
            "vmallocs": sum(int(caller, 16) in self.code for caller in callers),
            "mappings": dma_mappings(),
            "pages": hidden_pages(),
        }


@contextlib.contextmanager
def unloaded_module():
    module = Module()
    module.unload()
    before = module.leftovers()
    yield module
    report(leaked={name: count - before[name] for name, count in module.leftovers().items()})
    run("modprobe", MODULE)


def sample(count):
    """A peer's memory is hundreds of pages from a few loops. These stand for them all."""
    return [count // 16, count // 4, count // 2, 3 * count // 4]


def callers(text):
    """The stack of the first failed allocation, unless it asked for no warning."""
    trace = text.partition("should_fail")[2].partition("</TASK>")[0]
    return re.findall(r"(?m)^ (\w+)[\w.]*\+0x", trace)


def load_failing(module, log, nth):
    """Fail that allocation and all after it. Return how many allocations were not reached."""
    faults.set_own("fail-nth", nth)
    faults.set_own("make-it-fail", 1)
    error = module.load()
    left = int(Path("/proc/self/fail-nth").read_text())
    faults.set_own("make-it-fail", 0)
    faults.set_own("fail-nth", 0)
    report(nth=nth, injected=not left, error=error, callers=callers(log.new_text()))
    if not error:
        module.check()
        module.unload()
    assert not any(Path("/sys/class").glob("*/tbv*"))
    return left


def load(log):
    with unloaded_module() as module:
        chosen = {"within": module.code, "depth": LOAD_DEPTH, "verbose": 2}
        with faults.choosing([SLAB, PAGES], min_order=1, **chosen):
            faults.allow_lasting_shortage()
            nth = 1
            while not load_failing(module, log, nth):
                nth += 1
        with faults.choosing([PAGES], within=module.code, depth=FRAME_DEPTH):
            faults.allow_lasting_shortage()
            pages = MANY - load_failing(module, log, MANY)
            report(pages=pages)
            for nth in range(1, pages + 1):
                load_failing(module, log, nth)


def plug_failing(module, log, kind, times=1, **settings):
    """A load finds the cable and the peer anew, with none of their memory left from before."""
    faults.configure(kind, times=times, **settings, probability=100)
    assert not module.load()
    module.check()
    wait_for_rails()
    faults.configure(kind, probability=0)
    module.unload()
    text, injected = log.new_text(), not faults.read(kind, "times")
    said = re.findall(rf"{MODULE}: ((?!peer b is).*)", text)
    report(**settings, injected=injected, said=said, callers=callers(text))
    return injected


def plug(log):
    # A work item has no fail-nth. `interval` does as well, but nothing can reset its count.
    Path("/run/interval-used").touch(exist_ok=False)
    # The DMA checks keep each mapping in a radix tree.
    Path("/sys/kernel/slab/radix_tree_node/failslab").write_text("0")
    with unloaded_module() as module:
        manager = code_of("manage", near=code_of("tbv_manager_wake").start)
        # The stock driver warns if an access to a router finds no memory. What follows for this
        # module is a refused path, which test_hardware_faults.py stages.
        accesses = range(code_of("tb_cfg_read").start, code_of("tb_cfg_write").stop)
        with faults.choosing([SLAB], manager, outside=accesses, verbose=2):
            nth, counted = 1, 0
            while plug_failing(module, log, SLAB, interval=counted + nth):
                counted += nth if nth > 1 else 0
                nth += 1
        with faults.choosing([PAGES], code_of("tb_ring_alloc"), depth=NEAR, verbose=2):
            for space in 1, 2:
                plug_failing(module, log, PAGES, space=space)
        with faults.choosing([PAGES], manager, verbose=2):
            plug_failing(module, log, PAGES, space=MANY)
            for space in sample(MANY - faults.read(PAGES, "space")):
                plug_failing(module, log, PAGES, space=space)
        rail = code_of("tbv_table_idle_rail")
        with faults.choosing([PAGES], rail, outside=code_of("tbv_table_init"), verbose=2):
            plug_failing(module, log, PAGES, times=PIECE_SIZES, space=POOL_TABLE_PAGES)


def fragmented(log):
    """No two pages are to be had side by side."""
    with unloaded_module() as module:
        with faults.choosing([PAGES], code_of("tbv_table_idle_rail"), min_order=1):
            faults.configure(PAGES, times=MANY, probability=100)
            assert not module.load()
            module.check()
            wait_for_rails()
            report(refused=MANY - faults.read(PAGES, "times"))
        module.check()
        module.unload()


@contextlib.contextmanager
def failing_first(kind, function, times):
    with faults.choosing([kind], code_of(function), depth=NEAR, verbose=2):
        faults.configure(kind, times=times, probability=100)
        yield
        wait_until(lambda: not faults.read(kind, "times"), f"failures in {function}")


def probe(log):
    with failing_first(SLAB, "get_cable", 1):
        report(ready=True)
    wait_for_rails()
    report(log=log.new_text())


def verbs(log):
    def walk(task):
        for line in run("tbv-starved", task).splitlines():
            word, name, value = line.split()
            report(**{word: name}, value=value)

    def vmallocs():
        return Path("/proc/vmallocinfo").read_text().count(f"[{MODULE}]")

    before, uverbs = vmallocs(), code_of_module("ib_uverbs")
    # The core's own table of QPs keeps an empty node if it fails to grow, and warns at unload.
    tracking = code_of("rdma_restrack_add")
    with faults.choosing([SLAB, PAGES], uverbs, outside=tracking):
        faults.allow_lasting_shortage()
        walk("objects")
    # The provider unmaps the old queue first, and has none left if it cannot map the new one.
    with faults.choosing([SLAB, PAGES], uverbs, outside=code_of("ib_uverbs_mmap")):
        faults.allow_lasting_shortage()
        walk("resizes")
    # If ib_uverbs cannot ring the doorbell, the provider reports an error, yet keeps the request.
    with faults.choosing([SLAB], code_of_module(MODULE)):
        walk("posts")
    report(leaked={"vmallocs": vmallocs() - before})


def ud_receives(log):
    with failing_first(SLAB, DATAGRAM_ALLOCATOR, 4):
        run("tbv-starved", "receives")


def ip_receives(log):
    """Lose two packets, one for want of a page."""
    for kind in SLAB, PAGES:
        with failing_first(kind, DATAGRAM_ALLOCATOR, 1):
            echo("b", 8000)[0].close()
        check_link()


def main():
    faults.prepare()
    with contextlib.closing(faults.KernelLog()) as log:
        tasks = (load, plug, fragmented, probe, verbs, ud_receives, ip_receives)
        {task.__name__: task for task in tasks}[sys.argv[1]](log)


main()
