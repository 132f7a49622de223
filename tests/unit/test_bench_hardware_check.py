# SPDX-License-Identifier: GPL-2.0
"""`make hardware-check`, with the lab's guests as the machines and `lab on` in place of ssh."""

import re
import shlex
import subprocess

import pytest

from tbvbench.machines import Machines
from tbvlab import LabError, paths

# Like ssh, it takes a host and one string, and killing it leaves the command running.
REMOTE_SHELL = ["sh", "-c", '"$0" on "$1" sh -c "$2" & wait $!', str(paths.LAB / "lab")]
SHORT = (
    "--round-trips 100 --latency-runs 2 --latency-round-trips 50 --echoes 1 "
    "--only ip loss --rounds 1 --seconds 1"
)
STATE = "ls /tmp /sys/module; ip -brief address; grep -r '' /sys/module/thunderbolt*/parameters"


def state_of(lab):
    printed = lab.on_all("sh", "-c", STATE)
    return {(host, line) for host in printed for line in printed[host].stdout.splitlines()}


def hardware_check(report, peer):
    options = f"--rsh={shlex.join(REMOTE_SHELL)}", "--first=a", f"--report={report}"
    words = f"{shlex.join(options)} {SHORT}".replace("$", "$$")
    command = ["make", "-C", paths.CHECKOUT, "hardware-check", f"PEER={peer}", f"ARGS={words}"]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.mark.slow
def test_the_check_passes_and_leaves_the_machines_as_they_were(lab, tmp_path):
    before = state_of(lab)
    done = hardware_check(tmp_path / "report.md", "b")
    assert done.returncode == 0, done.stdout + done.stderr
    report = (tmp_path / "report.md").read_text()
    print(report)
    assert "The check passed." in report
    assert re.search(r"16 MiB echo.* Mbit/s, no byte differs +\| yes", report)
    assert re.search(r"iperf3 over `tbv0` +\| [\d,.]+ Mbit/s +\| thunderbolt-net: not run", report)
    assert re.search(r"1 drop in 300 +\| not run", report)
    assert state_of(lab) ^ before == set()


@pytest.mark.slow
def test_a_machine_without_the_module_is_reported(lab, tmp_path):
    lab.on("b", "rmmod", "thunderbolt_ibverbs")
    assert hardware_check(tmp_path / "report.md", "b").returncode != 0
    report = (tmp_path / "report.md").read_text()
    assert "The check FAILED." in report
    assert "`tbverbs counters` on b ended with status" in report


def test_a_command_that_times_out_is_ended_on_its_machine(lab):
    hosts = Machines({"b": [*REMOTE_SHELL, "b"]})
    assert hosts.on("b", "printf", "%s|", "two words", "$HOME", "it's") == "two words|$HOME|it's|"
    with pytest.raises(LabError, match="did not end within"):
        hosts.start("b", "sleep", 600).wait(0.1)
    lab.wait_until(
        lambda: lab.on("b", "pgrep", "-x", "sleep", check=False).returncode, "its end", 5
    )


@pytest.mark.parametrize("peer", ["", "-V"])
def test_a_peer_must_be_named(peer, tmp_path):
    done = hardware_check(tmp_path / "report.md", peer)
    assert done.returncode != 0
    assert "names no machine" in done.stderr
