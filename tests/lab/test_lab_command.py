# SPDX-License-Identifier: GPL-2.0
"""lab/lab as its users run it."""

import contextlib
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from net_support import STOCK_MASKED_RING
from shared_lab import kernel_warnings
from tbvlab import console, paths, wait_until

LAB = str(paths.LAB / "lab")

pytestmark = pytest.mark.lab(driver=False)


def run(*words, wrapper=(), **options):
    command = [*wrapper, LAB, *words]
    return subprocess.run(command, capture_output=True, text=True, timeout=900, **options)


def lab_processes():
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            words = (process / "cmdline").read_bytes()
            supervisor = (
                b"tbvlab.supervisor\0" in words and (process / "cwd").resolve() == paths.LAB
            )
            if supervisor or bytes(paths.RUN) in words:
                found.append(words)
    return found


def test_on_passes_arguments_output_and_status(lab):
    words = ["", "two words", "$HOME", "--", "-h", "it's\n", "é*"]
    done = run("on", "b", "sh", "-c", 'printf "[%s]" "$@"; hostname >&2; exit 42', "sh", *words)
    assert done.stdout == "".join(f"[{word}]" for word in words)
    assert (done.stderr, done.returncode) == ("b\n", 42)
    assert run("on", "a", "seq", "200000").stdout.split() == [str(n + 1) for n in range(200000)]
    assert run("on", "a", "sh", "-c", "kill -TERM $$").returncode == 143
    assert run("on", "a", "no-such-program").returncode == 127


def test_commands_run_at_once_and_end_with_their_callers(lab):
    def sleepers():
        return int(lab.on("a", "pgrep", "--count", "--exact", "sleep", check=False).stdout)

    callers = [subprocess.Popen([LAB, "on", "a", "sleep", "1000"]) for _ in range(12)]
    try:
        lab.wait_until(lambda: sleepers() == 12, "12 commands")
    finally:
        for caller in callers:
            caller.kill()
            caller.wait()
    lab.wait_until(lambda: sleepers() == 0, "the commands to end")


def test_guests_see_the_shared_folder_and_a_read_only_checkout(lab):
    note = Path(run("dir").stdout.strip(), "note")
    note.write_text("host\n")
    lab.sh("a", "hostname >>/lab/note")
    assert lab.on("b", "cat", "/lab/note").stdout == note.read_text() == "host\na\n"
    assert "Read-only" in lab.on("a", "touch", "/src/Makefile", check=False).stderr


def test_cable_takes_settings_and_prints_them(lab):
    assert run("cable", "a-b", "--drop", "1/300", check=True).stdout == ""
    stats = json.loads(run("cable", "a-b", "--stats").stdout)
    assert stats["controllers"]["a"]["settings"]["drop"] == 300


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("up --no-driver", "already running"),
        ("up --cables a-a", "two different hosts"),
        ("up --released z", "'z' is no host with the module"),
        ("sleep a 0", "at least one second"),
        ("on z true", "no guest is called 'z'"),
        ("cable a-b --drop often", "--drop"),
        ("build --no-driver --with nothing", "no package set is called 'nothing'"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_the_lab_running(lab, words, message):
    done = run(*words.split())
    assert done.returncode != 0
    assert message in done.stderr
    assert done.stderr.count("\n") == 1
    assert lab.on("a", "hostname").stdout == "a\n"


def test_reboot_gives_a_new_boot_and_ends_its_commands(lab):
    first = lab.on("a", "cat", "/proc/sys/kernel/random/boot_id", "/etc/machine-id").stdout.split()
    talker = subprocess.Popen([LAB, "on", "a", "yes"], stdout=subprocess.PIPE)
    assert talker.stdout.readline() == b"y\n"
    run("reboot", "a", check=True)
    talker.communicate(timeout=60)
    assert talker.returncode == 125
    second = lab.on("a", "cat", "/proc/sys/kernel/random/boot_id", "/etc/machine-id").stdout.split()
    assert first[0] != second[0]
    assert first[1] == second[1] != lab.on("b", "cat", "/etc/machine-id").stdout.strip()


def test_sleep_returns_once_the_guest_has_resumed(lab):
    def sleeps():
        return int(lab.on("a", "cat", "/sys/power/suspend_stats/success").stdout)

    before = sleeps()
    run("sleep", "a", "1", check=True)
    assert sleeps() == before + 1


@pytest.mark.allow_warning("staged warning")
def test_a_kernel_warning_is_noticed(lab):
    reader = console.Reader("a")
    reader.new_text()
    lines = "'--[ cut here ]--' 'WARNING: staged warning' '--[ end trace 0 ]--'"
    lab.sh("a", f'for line in {lines}; do echo "<4>$line" >/dev/kmsg; done')
    consoles = {"a": reader.new_text()}
    assert "staged warning" in kernel_warnings(consoles, ["another warning"])[0]


def test_a_lock_cycle_is_allowed_only_by_name():
    consoles = {"a": "WARNING: possible circular locking\n&one->lock\nCall Trace:\n</TASK>\n"}
    assert kernel_warnings(consoles, ["other->lock"])
    assert not kernel_warnings(consoles, ["one->lock"])


@pytest.mark.parametrize(
    ("caller", "reported"), [("tbnet_tear_down", False), ("tbv_ring_stop", True)]
)
def test_a_masked_ring_is_allowed_only_to_thunderbolt_net(caller, reported):
    lines = [
        "--[ cut here ]--",
        "thunderbolt 0000:00:02.0: interrupt for RX ring 2 is already disabled",
        "WARNING: CPU: 0 PID: 150 at drivers/thunderbolt/nhi.c:146",
        " ? tbnet_tear_down+0x10/0x760",
        " tb_ring_stop+0x2f0/0x7a0",
        f" {caller}+0x41f/0x760",
        "--[ end trace 0 ]--",
    ]
    consoles = {"a": "".join(f"[   53.183651] {line}\n" for line in lines)}
    assert bool(kernel_warnings(consoles, [STOCK_MASKED_RING])) == reported


def test_a_program_that_crashes_is_no_kernel_warning():
    assert not console.first_warning("traps: program[488] general protection fault ip:7ff9 sp:7fff")
    assert console.first_warning("general protection fault, maybe for address 0x8: 0000 [#1]")


def test_a_missing_tool_is_named(tmp_path):
    (tmp_path / "setpriv").symlink_to(shutil.which("setpriv"))
    done = run("up", "--no-driver", env={**os.environ, "PATH": str(tmp_path)})
    assert done.returncode == 1
    assert "is missing" in done.stderr
    assert done.stderr.count("\n") == 1
    assert not lab_processes()


def test_the_release_needs_the_history(tmp_path):
    done = run("up", "--released", "a", env={**os.environ, "GIT_DIR": str(tmp_path)})
    assert done.returncode == 1
    assert "git commit c2d9541, which this copy lacks" in done.stderr
    assert not lab_processes()


def test_a_full_disk_is_named(tmp_path):
    run("need", "bubblewrap", check=True)
    small_disk = ["bwrap", "--dev-bind", "/", "/", "--size", "4096", "--tmpfs", str(tmp_path)]
    done = run("up", wrapper=small_disk, env={**os.environ, "XDG_CACHE_HOME": str(tmp_path)})
    assert done.returncode == 1
    assert done.stderr.startswith(f"lab: the disk is full: {tmp_path}")
    assert done.stderr.count("\n") == 1
    assert not lab_processes()


def test_a_panic_is_named_and_ends_the_lab():
    run("up", "--no-driver", check=True)
    try:
        assert len(lab_processes()) == 4
        done = run("on", "b", "sh", "-c", "echo c >/proc/sysrq-trigger")
        assert done.returncode == 125
        assert done.stderr.startswith("lab: guest b panicked")
        assert "sysrq triggered crash" in done.stderr
        wait_until(lambda: not lab_processes(), "the lab's processes to end", 10)
        assert "guest b panicked" in run("on", "a", "true").stderr
    finally:
        run("down", check=True)
    assert "no lab is running" in run("on", "a", "true").stderr


@pytest.mark.parametrize("end", ["terminate", "kill"])
def test_an_interrupted_up_leaves_no_process(end):
    with subprocess.Popen([LAB, "up", "--no-driver"], stderr=subprocess.PIPE, text=True) as up:
        assert any("booting" in line for line in up.stderr)
        assert lab_processes()
        getattr(up, end)()
    wait_until(lambda: not lab_processes(), "the lab's processes to end", 10)
    assert not paths.RUN.exists()
