# SPDX-License-Identifier: GPL-2.0
"""Runs doctor without root, and does what it advises."""

import json
import re

from tbverbs_support import NOBODY, problems, tbverbs

IDENTITY = "sh /usr/local/lib/tbv-identity"


def start_doctor(lab, host, wrapper=""):
    return lab.start(host, "sh", "-ec", f"{wrapper} {NOBODY} tbverbs doctor --json")


def diagnosis(job, *expected):
    """Every finding by its ID. Each has a fix, and all but the expected ones are notes."""
    result = job.wait(check=False)
    assert problems(result).keys() == {*expected}
    findings = json.loads(result.stdout)["findings"]
    assert all(finding["fix"] for finding in findings)
    return {finding["id"]: finding for finding in findings}


def finds(lab, host, *expected, wrapper=""):
    return diagnosis(start_doctor(lab, host, wrapper), *expected)


def both_find(lab, *expected):
    """The diagnoses of a and b."""
    return [diagnosis(job, *expected) for job in [start_doctor(lab, host) for host in "ab"]]


def follow(lab, host, finding, mentioning="", **placeholders):
    """Runs the first command of the fix that needs root and has that word."""
    commands = re.findall("`(.*?)`", finding["fix"])
    command = next(each for each in commands if "sudo " in each and mentioning in each)
    for word, value in {"sudo ": "", "tbv-identity": IDENTITY, **placeholders}.items():
        command = command.replace(word, value)
    lab.sh(host, command)


def cure(lab, expected, host="a", fix_on="a"):
    """Doctor finds only that, and nothing once its fix is followed. Returns the cause."""
    finding = finds(lab, host, expected)[expected]
    follow(lab, fix_on, finding)
    assert expected not in finds(lab, host)
    return finding["cause"]


def cables(lab, host):
    return json.loads(tbverbs(lab, host, "counters").stdout)["cables"]


def wait_for_cable(lab, host, **fields):
    def matches():
        return any(fields.items() <= cable.items() for cable in cables(lab, host))

    lab.wait_until(matches, f"a cable on {host} with {fields}")
