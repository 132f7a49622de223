# SPDX-License-Identifier: GPL-2.0
"""Starts and stops the supervisor."""

import contextlib
import json
import shutil
import socket
import subprocess
import sys

from . import client, host, initramfs, kernels, paths, programs, qemu, steps
from .errors import LabError
from .frames import Kind
from .shape import Shape

SPACE_MEBIBYTES = 200


def _lock_machine() -> socket.socket:
    """An abstract socket's name is a lock that all users share and that no crash leaves behind."""
    lock = socket.socket(socket.AF_UNIX)
    try:
        lock.bind("\0thunderbolt_ibverbs lab")
    except OSError:
        lock.close()
        raise LabError("a lab is already running here: end it with `lab/lab down`") from None
    return lock


def _prepare(shape: Shape) -> str:
    """Build what is missing, and return the supervisor's commands."""
    host.require("setpriv")
    kernel = kernels.find(shape.kernel)
    model = [str(programs.model()), "--dir", str(paths.RUN), "--controller", shape.controller]
    for cable in shape.all_cables:
        model += ["--cable", cable.name]
    guests = {name: qemu.command(shape, kernel, name) for name in shape.hosts}
    initramfs.write(shape, kernel)
    paths.SHAPE.write_text(shape.to_json())
    return json.dumps({"model": model, "guests": guests})


def _spawn(commands: str, lock: int) -> "subprocess.Popen[str]":
    log = paths.LOGS / "supervisor.log"
    with log.open("w") as errors:
        supervisor = subprocess.Popen(
            [sys.executable, "-m", "tbvlab.supervisor", str(lock)],
            cwd=paths.LAB,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            text=True,
            pass_fds=[lock],
            # Not a session: the scheduler would weigh that against `nice` jobs as an equal.
            process_group=0,
        )
    assert supervisor.stdout
    print(commands, file=supervisor.stdin, flush=True)
    if not supervisor.stdout.readline():
        supervisor.communicate()
        raise LabError(paths.FAILURE.read_text() if paths.FAILURE.exists() else steps.tail(log, 20))
    return supervisor


def start(shape: Shape) -> "subprocess.Popen[str]":
    """Set the guests booting. They end with this process, unless detach() is called."""
    for folder in [paths.LOGS, paths.SHARED, paths.RUN.parent]:
        host.require_space(folder, SPACE_MEBIBYTES)
    with _lock_machine() as lock:
        shutil.rmtree(paths.RUN, ignore_errors=True)
        paths.RUN.mkdir(0o700)
        try:
            return _spawn(_prepare(shape), lock.fileno())
        except BaseException:
            shutil.rmtree(paths.RUN, ignore_errors=True)
            raise


def detach(supervisor: "subprocess.Popen[str]") -> None:
    print("detach", file=supervisor.stdin, flush=True)


def stop() -> None:
    """End this checkout's lab, if there is one."""
    with contextlib.suppress(LabError):
        client.Request(Kind.STOP).finish()
    paths.FAILURE.unlink(missing_ok=True)
