# SPDX-License-Identifier: GPL-2.0
"""Counts the instructions of a small message with callgrind."""

import json
import re
import subprocess
from collections import Counter
from pathlib import Path

ROUNDS = 2000

# glibc has one function for both, and callgrind picks the wrong name.
ALIASES = {"pthread_spin_init": "pthread_spin_unlock"}


def by_function(program: Path, half: str, burst: int) -> dict[str, float]:
    """Return what each function costs a message, without the rings that stand for hardware."""
    profile = program.with_name(f"{half}-{burst}.callgrind")
    options = ["--tool=callgrind", f"--toggle-collect={half}", f"--callgrind-out-file={profile}"]
    command = ["valgrind", "-q", *options, str(program), "small", str(burst), str(ROUNDS)]
    messages = json.loads(subprocess.check_output(command))["messages"]

    annotate = ["callgrind_annotate", "--auto=no", "--threshold=100", str(profile)]
    text = subprocess.check_output(annotate, text=True)
    counts: Counter[str] = Counter()
    for count, name in re.findall(r"^ *([\d,]+) \(.*?\)  \S+:(\w+)", text, re.M):
        counts[ALIASES.get(name, name)] += int(count.replace(",", ""))
    total = int(re.findall(r"^totals: (\d+)", profile.read_text(), re.M)[0])
    if counts.total() != total:
        raise SystemExit(f"{profile}: its functions add up to {counts.total()}, not {total}")
    return {
        name: count / messages
        for name, count in counts.most_common()
        if not name.startswith("ring_")
    }
