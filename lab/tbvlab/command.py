# SPDX-License-Identifier: GPL-2.0
"""The command line of lab/lab."""

import argparse
import errno
import json
import os
import signal
import subprocess
import sys
from collections.abc import Callable

from . import client, host, kernels, launch, module, paths, programs, root, steps
from .api import Lab
from .errors import LabError
from .frames import Kind
from .shape import CONTROLLERS, IOMMUS, KERNELS, Shape

# As with env and timeout, this sets a failure of `lab on` itself apart from its command's.
STATUS_ON_FAILED = 125


def _up(args: argparse.Namespace) -> None:
    sets = tuple(args.package_sets)
    fields = (args.cables, args.controller, args.kernel, args.cpus, args.memory, args.driver, sets)
    released = tuple(args.released)
    shape = Shape(*fields, mac=args.mac, iommu=args.iommu, released=released, rate=args.rate)
    Lab.up(shape).detach()
    steps.say("the links are up")


def _build(args: argparse.Namespace) -> None:
    kernel = kernels.find(args.kernel)
    if args.check:
        module.check(kernel)
        return
    for name in args.package_sets:
        root.layer(name)
    if args.driver:
        module.build(kernel)
    programs.model()
    programs.for_guests()
    programs.nss_module()


def _write(kind: Kind, data: bytes) -> None:
    stream = sys.stdout.buffer if kind == Kind.STDOUT else sys.stderr.buffer
    stream.write(data)
    stream.flush()


def _on(words: list[str]) -> int:
    Lab.attach().check_host(words[0])
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    return client.Request(Kind.RUN, words).finish(_write)


def _cable(words: list[str]) -> int:
    reply = Lab.attach().cable(*words)
    if "help" in reply:
        print(reply["help"])
    elif "--stats" in words:
        print(json.dumps(reply, indent=2))
    return 0


def _tool(words: list[str]) -> int:
    command = root.inside(words)
    os.execvp(command[0], command)


def _dir(_: argparse.Namespace) -> None:
    paths.SHARED.mkdir(parents=True, exist_ok=True)
    print(paths.SHARED)


# These pass their words on untouched, which argparse cannot do: the action, its fewest words, its
# usage and its help.
VERBATIM: dict[str, tuple[Callable[[list[str]], int], int, str, str]] = {
    "on": (_on, 2, "HOST COMMAND...", "run a command as root in a guest"),
    "cable": (_cable, 2, "CABLE FLAG...", "set faults or read counts; see `cable a-b --help`"),
    "tool": (_tool, 1, "COMMAND...", "run one of the guest root's programs on the host"),
}


def _parser() -> argparse.ArgumentParser:
    default = Shape()
    parser = argparse.ArgumentParser(prog="lab", description="Guests on modelled USB4 cables.")
    add = parser.add_subparsers(required=True, metavar="COMMAND").add_parser
    up = add("up", help="build what is missing, boot the guests and wait for their links")
    up.add_argument("--cables", default=default.cables, metavar="a-b,b-c")
    up.add_argument("--controller", default=default.controller, choices=CONTROLLERS)
    up.add_argument("--cpus", default=default.cpus, type=int, help="for each guest")
    up.add_argument("--memory", default=default.memory, type=int, help="MiB for each guest")
    up.add_argument("--mac", default="", metavar="HOST", help="make it a stand-in for a Mac")
    up.add_argument("--iommu", default=default.iommu, choices=IOMMUS)
    up.add_argument(
        "--released",
        action="append",
        default=[],
        metavar="HOST",
        help="give it the released module",
    )
    up.add_argument("--rate", default="", metavar="150M", help="bit/s of each ring")
    up.set_defaults(action=_up)
    for name, (_, _, usage, summary) in VERBATIM.items():
        verbatim = add(name, help=summary, description=summary, usage=f"lab {name} {usage}")
        verbatim.set_defaults(action=lambda _, own=verbatim: own.error("too few arguments"))
    reboot = add("reboot", help="reset a guest and wait for its links")
    reboot.add_argument("host")
    reboot.add_argument(
        "--orderly", action="store_const", const="reboot", default="", help="shut it down first"
    )
    reboot.set_defaults(action=lambda args: Lab.attach().reboot(args.host, args.orderly))
    sleep = add("sleep", help="suspend a guest, and return when it has resumed")
    sleep.add_argument("host")
    sleep.add_argument("seconds", type=int)
    sleep.set_defaults(action=lambda args: Lab.attach().sleep(args.host, args.seconds))
    add("dir", help="print the folder that guests see as /lab").set_defaults(action=_dir)
    add("down", help="end everything that up started").set_defaults(action=lambda _: launch.stop())
    build = add("build", help="build what up would, and boot nothing")
    build.add_argument("--check", action="store_true", help="run sparse and W=1 on the module")
    build.set_defaults(action=_build)
    for each in (up, build):
        each.add_argument("--kernel", default=default.kernel, choices=KERNELS)
        each.add_argument("--no-driver", dest="driver", action="store_false")
        each.add_argument("--with", dest="package_sets", action="append", default=[], metavar="SET")
    need = add("need", help="install those of these host packages that are missing")
    need.add_argument("package", nargs="+")
    need.set_defaults(action=lambda args: host.install(args.package))
    return parser


def _dispatch(words: list[str]) -> int:
    if words and words[0] in VERBATIM:
        action, fewest, _, _ = VERBATIM[words[0]]
        if len(words) > fewest and not words[1].startswith("-"):
            return action(words[1:])
        words = [words[0], *(word for word in words[1:] if word.startswith("-"))]
    args = _parser().parse_args(words)
    args.action(args)
    return 0


def main(words: list[str]) -> int:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    try:
        return _dispatch(words)
    except (LabError, OSError, subprocess.CalledProcessError) as error:
        full = isinstance(error, OSError) and error.errno == errno.ENOSPC
        steps.say(f"the disk is full: {error}" if full else str(error))
        return STATUS_ON_FAILED if words[0] == "on" else 1
