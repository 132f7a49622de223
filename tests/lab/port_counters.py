# SPDX-License-Identifier: GPL-2.0
"""Reads the counters that monitors read."""

WORD = 4


def _numbers(lines):
    pairs = (line.rsplit("/")[-1].split(":") for line in lines)
    return {name.strip(): int(value) for name, value in pairs}


def port_counters(lab, host, device="tbv0"):
    folder = f"/sys/class/infiniband/{device}/ports/1/counters"
    return _numbers(lab.on(host, "busybox", "grep", "-r", "", folder).stdout.splitlines())


def ethtool_statistics(lab, host):
    return _numbers(lab.on(host, "ethtool", "-S", "tbv0").stdout.splitlines()[1:])
