# SPDX-License-Identifier: GPL-2.0
"""explain and doctor on stored files, with a Mac added."""

import re

import pytest

from tbvlab import paths

COUNTERS = re.findall(r'\bX\((\w+), "', (paths.CHECKOUT / "engine/apple/apple.h").read_text())


def mac(**fields):
    return dict.fromkeys(COUNTERS, 0) | {"name": "1-1", "state": "up", "found_at_us": 5} | fields


@pytest.mark.parametrize(("found_at_us", "frames"), [(5, 4), (6, 7)], ids=["same", "replugged"])
def test_a_replug_starts_the_counters_again(tbverbs, stored, found_at_us, frames):
    stored["a-before"]["macs"] = [mac(rx_frames=3)]
    stored["a-after"]["macs"] = [mac(rx_frames=7, found_at_us=found_at_us)]
    done = tbverbs("explain", stored["a-before"], stored["a-after"])
    assert f"{frames} frames came from it" in done.stdout


@pytest.mark.parametrize("counter", ["rx_crc_errors", "rx_misfits", "rx_timeouts"])
def test_a_broken_message_is_a_warning(findings, stored, counter):
    stored["a-after"]["macs"] = [mac(**{counter: 1})]
    status, found = findings("explain", stored["a-after"])
    assert status == 1
    assert found["mac-broken-messages"]["cause"].startswith("1 message from the Mac")


@pytest.mark.parametrize(
    ("macs", "message"),
    [("none", "is not a list"), ([{"name": "1-1"}], 'a Mac has no "state"'), ([3], "a Mac has no")],
)
def test_an_incomplete_mac_is_refused(tbverbs, stored, macs, message):
    stored["a-after"]["macs"] = macs
    done = tbverbs("explain", stored["a-after"])
    assert done.returncode == 2
    assert message in done.stderr


def test_doctor_names_a_path_that_did_not_start(findings, stored):
    stored["doctor"]["after"]["macs"] = [mac(error=95)]
    status, found = findings("doctor", stored["doctor"])
    assert (status, list(found)) == (1, ["mac-path-failed"])


@pytest.mark.parametrize(
    ("vendor", "e2e", "warned"),
    [(0x1022, True, True), (0x1022, False, False), (0x8086, True, False)],
)
def test_two_rings_with_flow_control_matter_only_on_amd(findings, stored, vendor, e2e, warned):
    report = stored["doctor"]
    report["host"]["thunderbolt_net_e2e"] = e2e
    (cable,) = report["after"]["cables"]
    cable["vendor"] = vendor
    report["after"]["macs"] = [mac(name=cable["name"])]
    assert list(findings("doctor", report)[1]) == ["mac-two-e2e-rings"] * warned


def test_doctor_says_that_the_key_refuses_a_mac(findings, stored):
    stored["doctor"]["after"]["macs"] = [mac(state="key_required")]
    status, found = findings("doctor", stored["doctor"])
    assert (status, list(found)) == (1, ["mac-refused"])
