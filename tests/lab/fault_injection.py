# SPDX-License-Identifier: GPL-2.0
"""In a guest on the debug kernel: chooses which allocations fail, and reads the kernel's log."""

import contextlib
import functools
import os
import re
from pathlib import Path

DEBUGFS = Path("/sys/kernel/debug")
SLAB, PAGES = DEBUGFS / "failslab", DEBUGFS / "fail_page_alloc"
NOWHERE = range(0)
# The debug kernel's own records. Failing these would only turn its checks off.
CHECKERS_CACHES = ("kmemleak_object", "kmemleak_scan_area", "debug_objects_cache")
# The report of a failed allocation has a call trace, which is no complaint here.
COMPLAINT = re.compile(r"WARNING:|\bBUG\b|ODEBUG|DMA-API")


@functools.cache
def _symbols():
    return Path("/proc/kallsyms").read_text()


def code_of(function, near=0):
    """The addresses of a function, or of the nearest of that name. A module's are in no order."""
    symbols = _symbols()
    lines = list(re.finditer(rf" [tT] {function}(?:\.\w+\.0)?(\t.*)?\n", symbols))
    assert lines, f"the kernel has no function {function}"
    line = min(lines, key=lambda one: abs(int(symbols[one.start() - 16 : one.start()], 16) - near))
    at = line.start() - 16
    start = int(symbols[at : line.start()], 16)
    others = symbols[symbols.index(line[1]) - 200 :] if line[1] else symbols[at : at + 2000]
    addresses = (int(address, 16) for address in re.findall(r"(?m)^(\w{16}) ", others))
    return range(start, min(address for address in addresses if address > start))


def code_of_module(name):
    """The addresses of a module's code, which stay the same from one reload to the next."""
    addresses = re.findall(rf"(?m)^(\w+) [tT] \S+\t\[{name}\]$", _symbols()[-2_000_000:])
    start = int(Path(f"/sys/module/{name}/sections/.text").read_text(), 16)
    return range(start, max(int(address, 16) for address in addresses) + 1)


def configure(kind, **settings):
    for name, value in settings.items():
        (kind / name.replace("_", "-")).write_text(str(value))


def read(kind, name):
    return int((kind / name).read_text())


def set_own(name, value):
    Path("/proc/self", name).write_text(str(value))


def prepare():
    """Let any allocation fail, once something is chosen."""
    for setting in Path("/sys/kernel/slab").glob("*/failslab"):
        if setting.parent.name not in CHECKERS_CACHES and not setting.parent.is_symlink():
            setting.write_text("1")
    configure(SLAB, cache_filter=1)
    configure(PAGES, ignore_gfp_highmem=0)
    for kind in SLAB, PAGES:
        configure(kind, ignore_gfp_wait=0)
        (kind / "verbose_ratelimit_interval_ms").write_text("0")


@contextlib.contextmanager
def choosing(kinds, within, outside=NOWHERE, depth=32, min_order=0, verbose=0):
    """In the block, an allocation counts if one of its nearest callers is within, and none outside.

    Which of those fail is up to fail-nth, or to a later `probability`.
    """
    configure(PAGES, min_order=min_order)
    for kind in SLAB, PAGES:
        required = within if kind in kinds else NOWHERE
        configure(kind, require_start=required.start, require_end=required.stop)
        configure(kind, reject_start=outside.start, reject_end=outside.stop)
        configure(kind, stacktrace_depth=depth, verbose=verbose)
        configure(kind, times=-1, space=0, interval=1, task_filter=0)
    try:
        yield
    finally:
        for kind in SLAB, PAGES:
            configure(kind, probability=0)


def allow_lasting_shortage():
    """A task that sets make-it-fail now loses every allocation after its fail-nth."""
    for kind in SLAB, PAGES:
        configure(kind, task_filter=1, probability=100)


class KernelLog:
    """Takes the console's place as the witness of warnings, until it is closed."""

    def __init__(self):
        self._levels = Path("/proc/sys/kernel/printk")
        self._usual = self._levels.read_text()
        self._fd = os.open("/dev/kmsg", os.O_RDONLY | os.O_NONBLOCK)
        os.lseek(self._fd, 0, os.SEEK_END)
        self._levels.write_text("4")

    def new_text(self):
        lines = []
        with contextlib.suppress(BlockingIOError):
            while True:
                lines.append(os.read(self._fd, 8192).decode().split(";", 1)[1].split("\n")[0])
        text = "\n".join(lines)
        assert not COMPLAINT.search(text), text
        return text

    def close(self):
        self._levels.write_text(self._usual)
        self.new_text()
