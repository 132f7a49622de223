# SPDX-License-Identifier: GPL-2.0
"""What the tests of the verbs share."""

import contextlib

from tbvlab.ledger import Ledger

CASES_PORT = 18600
CASE_PATIENCE_SECONDS = 10
PARAMETERS = "/sys/module/thunderbolt_ibverbs/parameters"


def run_cases(lab, *patterns, responder="a", requester="b", timeout=240):
    """Run the cases in programs/cases whose names match. `tbv-cases` lists them."""
    command = ["tbv-cases", CASE_PATIENCE_SECONDS * lab.slowdown]
    server = lab.start(responder, *command)
    client = lab.on(requester, *command, responder, *patterns, timeout=timeout, check=False)
    server.stop()
    print(client.stdout)
    failures = [line for line in client.stdout.splitlines() if not line.startswith("ok ")]
    report = ["requester:", *failures, client.stderr, "responder:", server.stdout, server.stderr]
    assert client.returncode == 0 and not server.stdout, "\n".join(report)


@contextlib.contextmanager
def counting(lab, *faults):
    """Turn the faults on for the block. After it, the ledger holds what the block added."""
    before = Ledger.read_when_quiet(lab)
    added = Ledger()
    lab.cable("a-b", "--seed", 1, *faults)
    yield added
    lab.cable("a-b", "--clear")
    added.update(Ledger.read_when_quiet(lab) - before)
    print(added)


@contextlib.contextmanager
def parameter(lab, name, value):
    """Set a module parameter on every host for the block."""
    path = f"{PARAMETERS}/{name}"
    usual = lab.on("a", "cat", path).stdout.strip()
    lab.on_all("sh", "-c", f"echo {value} >{path}")
    yield
    lab.on_all("sh", "-c", f"echo {usual} >{path}")


def pinned_pages(lab):
    def count(text):
        statistics = dict(line.split() for line in text.splitlines())
        return int(statistics["nr_foll_pin_acquired"]) - int(statistics["nr_foll_pin_released"])

    # Each CPU otherwise keeps its part of the counts for up to a second.
    reads = lab.on_all("cat", "/proc/sys/vm/stat_refresh", "/proc/vmstat")
    return {host: count(read.stdout) for host, read in reads.items()}


def wait_until_no_page_is_pinned(lab):
    lab.wait_until(lambda: not any(pinned_pages(lab).values()), "the pages to be unpinned", 10)
