# SPDX-License-Identifier: GPL-2.0
"""tbverbs under the sanitizers, and what format 1 looked like when the lab first wrote it."""

import itertools
import json
import os
import subprocess
from pathlib import Path

import pytest

from tbvlab import paths, root

STORED = Path(__file__).parent / "format1"
FLAGS = "-O0 -g -fsanitize=address,undefined -fno-sanitize-recover=all"
SANITIZER_STATUS = 99
SANITIZERS = [f"{name}_OPTIONS=exitcode={SANITIZER_STATUS}" for name in ("ASAN", "UBSAN")]
STAND_IN = Path(__file__).parent / "stand_in"
OUT = paths.BUILD / "cli-checked"


@pytest.fixture(scope="session")
def program():
    make = ["make", "-s", f"-j{os.cpu_count()}", f"-C{paths.CHECKOUT}/cli", f"O={OUT}"]
    subprocess.run(root.inside([*make, f"CFLAGS={FLAGS}"]), check=True)
    return root.inside(["env", *SANITIZERS, OUT / "bin/tbverbs"])


@pytest.fixture(scope="session")
def stand_in_folder(program):
    """Holds a tbverbs that asks stand_in/module.c in place of the kernel."""
    folder = OUT / "stand-in"
    folder.mkdir(exist_ok=True)
    link = f"""
        cc {FLAGS} -Wall -Werror -Iinclude -Inss -o {folder}/tbverbs {STAND_IN}/module.c \\
            {OUT}/*.o -Wl,--wrap=netlink_ask,--wrap=module_family -lresolv \\
            $(pkg-config --cflags --libs libibverbs librdmacm libmnl json-c)
    """
    subprocess.run(root.inside(["sh", "-c", link]), cwd=paths.CHECKOUT, check=True)
    return folder


@pytest.fixture
def on(stand_in_folder, tmp_path):
    """Runs a shell line as root of a host, whose /etc is the folder of that name."""

    def run(host, line, **options):
        path = f"PATH={STAND_IN}:{stand_in_folder}:/usr/bin:/usr/sbin"
        command = ["env", *SANITIZERS, path, f"HOSTS={tmp_path}", "on-host", host, line]
        done = subprocess.run(
            root.inside(command), capture_output=True, text=True, check=False, **options
        )
        assert done.returncode in (0, 1, 2), done.stderr
        return done

    return run


@pytest.fixture
def tbverbs(program, tmp_path):
    """Runs it. A dict or bytes among the arguments is saved, and passed as 1.json, 2.json, ..."""

    def run(*arguments, **options):
        names = (f"{number}.json" for number in itertools.count(1))
        words = []
        for argument in arguments:
            content = json.dumps(argument).encode() if isinstance(argument, dict) else argument
            words.append(next(names) if isinstance(content, bytes) else argument)
            if isinstance(content, bytes):
                (tmp_path / words[-1]).write_bytes(content)
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        done = subprocess.run([*program, *words], cwd=tmp_path, text=True, check=False, **options)
        assert done.returncode in (0, 1, 2), done.stderr
        return done

    return run


@pytest.fixture
def findings(tbverbs):
    """The exit status, and each finding by its ID."""

    def run(*arguments):
        done = tbverbs("--json", *arguments)
        assert done.stderr == ""
        return done.returncode, {each["id"]: each for each in json.loads(done.stdout)["findings"]}

    return run


@pytest.fixture
def stored():
    """Fresh copies of the files in format1/. Later releases must read them as they are."""
    return {path.stem: json.loads(path.read_text()) for path in STORED.glob("*.json")}
