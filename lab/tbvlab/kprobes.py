# SPDX-License-Identifier: GPL-2.0
"""Counts the calls of kernel functions in guests."""

import contextlib
from collections.abc import Iterator, Sequence

from .api import Lab
from .errors import LabError

TRACING = "/sys/kernel/tracing"
# A probe counts only while its event is enabled, but the event need not be recorded. Without a
# module's name before it, a function that is missing or ambiguous is refused, not awaited.
SET = f"""
cd {TRACING}
echo 0 >tracing_on
for name; do
    echo "p:counted/$name $name" >>kprobe_events || {{ echo "cannot probe $name" >&2; exit 1; }}
done
echo 1 >events/counted/enable
"""
CLEAR = f"""
cd {TRACING}
if [ -e events/counted ]; then
    echo 0 >events/counted/enable
    echo -:counted/ >>kprobe_events
fi
echo 1 >tracing_on
"""

Calls = dict[str, int]


def parse(profile: str, functions: Sequence[str]) -> Calls:
    """A call that interrupts another probe's handler is listed as a miss. It is still a call."""
    rows = map(str.split, profile.splitlines())
    calls = {name: int(hits) + int(misses) for name, hits, misses in rows}
    if lost := [name for name in functions if name not in calls]:
        raise LabError(f"there is no probe on {', '.join(lost)}")
    return {name: calls[name] for name in functions}


@contextlib.contextmanager
def counting(
    lab: Lab, hosts: Sequence[str], functions: Sequence[str]
) -> Iterator[dict[str, Calls]]:
    """Yield a dictionary that, after the block, has each host's calls during it."""

    def run(*command: str) -> list[str]:
        jobs = [lab.start(host, *command) for host in hosts]
        for job in jobs:
            job.wait(check=False)
        return [job.wait().stdout for job in jobs]

    calls: dict[str, Calls] = {}
    try:
        run("sh", "-ec", SET, "sh", *functions)
        yield calls
        profiles = run("busybox", "cat", f"{TRACING}/kprobe_profile")
        for host, profile in zip(hosts, profiles, strict=True):
            calls[host] = parse(profile, functions)
    finally:
        run("sh", "-ec", CLEAR)
