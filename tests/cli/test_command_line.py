# SPDX-License-Identifier: GPL-2.0
"""Options, colour, completion, and a manual that keeps up with the code."""

import os
import pty
import re
import subprocess

import pytest

from tbvlab import paths

COMMANDS = ["status", "map", "doctor", "ping", "hosts", "watch", "counters", "explain", "key"]


def source(*patterns):
    return "".join(path.read_text() for each in patterns for path in paths.CHECKOUT.glob(each))


def test_version(tbverbs):
    assert tbverbs("--version").stdout == f"tbverbs {source('VERSION')}"


def test_help_and_the_man_page_name_every_command_and_option(tbverbs):
    shown = tbverbs("--help")
    assert (shown.returncode, re.findall(r"^  (\w+) ", shown.stdout, re.M)) == (0, COMMANDS)
    options = re.findall(r'\{ "(\w+)", \w+_argument', source("cli/main.c"))
    assert re.findall(r"-\w, --(\w+)", shown.stdout) == options
    page = source("cli/tbverbs.1")
    assert re.findall(r'^\.BR \\-\w ", " \\-\\-(\w+)', page, re.M) == options
    assert re.findall(r"^\.TP\n\.B[RI]? ([a-z]+)", page, re.M) == COMMANDS


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_its_own_help(tbverbs, command):
    shown = tbverbs(command, "--help")
    assert shown.returncode == 0 and shown.stdout.startswith(f"Usage: tbverbs {command} ")
    own = {"map": ["dot"], "hosts": ["mpi"], "watch": ["interval", "count"]}.get(command, [])
    assert re.findall(r"-\w, --(\w+)", shown.stdout) == ["json", *own]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--colour", "unrecognized option '--colour'"),
        ("statue", "there is no command 'statue'"),
        ("explain", "usage: tbverbs explain FILE..."),
        ("explain" + " x" * 65, "usage: tbverbs explain FILE..."),
        ("ping a b", "usage: tbverbs ping [PEER]"),
        ("explain x --count 1", "belong to watch"),
        ("status --mpi", "--mpi belongs to hosts"),
        ("status --dot", "--dot belongs to map"),
        ("map --dot --json", "--dot belongs to map, without --json"),
        ("key", "usage: tbverbs key ACTION"),
        ("key add", "usage: tbverbs key add HOST..."),
        ("key load b", "usage: tbverbs key load"),
        ("statue --help", "there is no command 'statue'"),
        ("watch --count 0", "--count takes a whole number from 1, not '0'"),
        ("watch --count=", "--count takes"),
        ("watch -i 1,5", "--interval takes 0.01 to 86400 seconds, not '1,5'"),
        ("watch -i nan", "--interval takes"),
        ("watch -i", "requires an argument"),
    ],
)
def test_bad_usage(tbverbs, line, message):
    done = tbverbs(*line.split())
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


def test_a_full_disk_is_an_error(tbverbs):
    with open("/dev/full", "w") as full:
        done = tbverbs("--help", stdout=full)
    assert done.returncode == 2 and "cannot write the output" in done.stderr


@pytest.mark.parametrize(
    ("settings", "coloured"),
    [({"TERM": "xterm"}, True), ({"TERM": "dumb"}, False), ({"NO_COLOR": "1"}, False)],
)
def test_colour_only_on_a_terminal_that_wants_it(tbverbs, stored, settings, coloured):
    environment = {"PATH": os.environ["PATH"], **settings}
    assert "\033" not in tbverbs("doctor", stored["doctor"], env=environment).stdout
    screen, terminal = pty.openpty()
    tbverbs("doctor", stored["doctor"], stdout=terminal, env=environment)
    assert (b"\033[" in os.read(screen, 4096)) == coloured
    os.close(screen)
    os.close(terminal)


@pytest.mark.parametrize(
    ("words", "offers"),
    [
        ([""], COMMANDS),
        (["--json", "do"], ["doctor"]),
        (["watch", "--i"], ["--interval"]),
        (["hosts", "--m"], ["--mpi"]),
        (["map", "--d"], ["--dot"]),
        (["key", "a"], ["add", "accept"]),
        (["key", "new", "b"], ["b"]),
        (["key", "load", ""], []),
        (["watch", "-i", ""], []),
        (["ping", ""], ["b", r"\$\(reboot\)"]),
    ],
)
def test_completion(words, offers):
    script = """
        . cli/completion.bash
        tbverbs() { printf '%s\\n' 'host a' 'peer b' 'peer $(reboot)'; }
        reboot() { echo expanded; }
        COMP_WORDS=(tbverbs "$@") COMP_CWORD=$#
        _tbverbs
        echo "${COMPREPLY[@]}"
    """
    shown = subprocess.check_output(["bash", "-c", script, "-", *words], cwd=paths.CHECKOUT)
    assert shown.decode().split() == offers


def test_the_manual_has_every_counter_field_and_parameter():
    counters = re.findall(r'\bX\((\w+), "', source("engine/**/*.h", "driver/verbs/*.h"))
    fields = re.findall(r'\(writer, "(\w+)", ', source("driver/report/describe.c"))
    parameters = re.findall(r"MODULE_PARM_DESC\((\w+)", source("driver/main.c"))
    assert counters and fields and parameters
    documented = set(re.findall(r"`(\w+)`", source("docs/counters.md", "docs/mac.md")))
    documented |= {name.removeprefix("rail_") for name in documented} | {"peer", "cable", "mac"}
    assert {*counters, *fields, *parameters} - documented == set()


def test_the_manual_has_every_finding():
    ids = set(re.findall(r'"([a-z]+(?:-[a-z]+)+)",', source("cli/*.c")))
    assert len(ids) > 30
    assert ids - set(re.findall(r"`([a-z-]+)`", source("docs/troubleshooting.md"))) == set()
