# SPDX-License-Identifier: GPL-2.0
"""What the tests of tbverbs share. It always runs without root."""

import json

NOBODY = "setpriv --reuid=65534 --regid=65534 --clear-groups"


def tbverbs(lab, host, arguments, check=True):
    return lab.sh(host, f"exec {NOBODY} tbverbs {arguments}", check=check)


def report(lab, host, arguments):
    return json.loads(tbverbs(lab, host, f"--json {arguments}").stdout)


def snapshots(lab, moment):
    lab.on_all(
        "sh",
        "-ec",
        f"{NOBODY} tbverbs counters >/tmp/now; cp /tmp/now /lab/$(hostname)-{moment}.json",
    )
    return [f"/lab/{host}-{moment}.json" for host in lab.hosts]


def problems(result):
    """The warnings and errors in a command's JSON, as each one's cause by its ID."""
    assert result.stderr == ""
    findings = json.loads(result.stdout)["findings"]
    print(*findings, sep="\n")
    found = {each["id"]: each["cause"] for each in findings if each["severity"] != "note"}
    assert result.returncode == bool(found)
    return found
