# SPDX-License-Identifier: GPL-2.0
"""The guest root: a Debian tree that holds QEMU, the kernels, the compiler and the programs."""

import functools
import os
import shlex
import subprocess
from collections.abc import Sequence
from pathlib import Path

from . import cache, conda, host, paths, steps
from .errors import LabError

SUITE = "trixie"
PACKAGE_LISTS = paths.LAB / "packages"
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"

UNUSED_DRIVERS = ["gpu", "media", "iio", "scsi", "staging", "net/wireless", "net/ethernet"]
UNUSED_PATHS = [
    *(f"/usr/share/{name}/*" for name in ["doc", "man", "info", "locale"]),
    *(f"/usr/lib/modules/*/kernel/drivers/{name}/*" for name in UNUSED_DRIVERS),
    "/usr/lib/modules/*/kernel/sound/*",
]
LEAN = [
    "--variant=apt",
    "--dpkgopt=force-unsafe-io",
    *(f"--dpkgopt=path-exclude={path}" for path in UNUSED_PATHS),
    "--dpkgopt=path-include=/usr/share/doc/rdma-core/*",
]


def _packages(name: str, suffix: str = ".list") -> list[str]:
    lines = (PACKAGE_LISTS / f"{name}{suffix}").read_text(encoding="utf-8-sig").splitlines()
    return sorted({word for line in lines for word in line.partition("#")[0].split()})


def _host_mirror() -> list[str]:
    """The host's Debian mirror. With none, as on Ubuntu, mmdebstrap uses its own default."""
    query = [
        "apt-get",
        "indextargets",
        "--format",
        "$(REPO_URI)",
        "Origin: Debian",
        "Label: Debian",
    ]
    return subprocess.check_output(query, text=True).split()[:1]


def _host_apt_options() -> list[str]:
    """How the host's apt reaches the network, and which dates it accepts."""
    topics = ["http", "https", "Retries", "Check-Valid-Until", "Check-Date", "ForceIPv4"]
    query = ["apt-config", "dump", "--no-empty", *(f"Acquire::{topic}" for topic in topics)]
    return [f"--aptopt={line}" for line in subprocess.check_output(query, text=True).splitlines()]


def bootstrap(title: str, options: Sequence[str], target: Path, suite: str = SUITE) -> None:
    """Fill the target from Debian's packages. Going through tar leaves the files ours."""
    host.require("mmdebstrap", "tar", *(["newuidmap"] if os.geteuid() else []))
    host.install(["debian-archive-keyring"])
    make = ["env", "INITRD=No", "mmdebstrap", "--verbose", "--architectures=amd64"]
    make += [f"--keyring={KEYRING}", *_host_apt_options(), *options, suite, "-", *_host_mirror()]
    unpack = ["tar", "-x", "--no-same-owner", "--exclude=./dev/*", "-C", str(target)]
    pipeline = ["bash", "-o", "pipefail", "-c", f"{shlex.join(make)} | {shlex.join(unpack)}"]
    steps.run(title, pipeline, paths.LOGS / "mmdebstrap.log")


def _cached(name: str, title: str, options: list[str]) -> Path:
    fill = functools.partial(bootstrap, title, options)
    return cache.folder(name, shlex.join([SUITE, *options]), 4096, fill)


@functools.cache
def base() -> Path:
    """The root, made on first use."""
    backports = f"{SUITE}-backports"
    options = [
        *LEAN,
        f"--include={','.join(_packages('base'))}",
        f"--setup-hook=sed -n 's/ {SUITE} main/ {backports} main/p' \"$1/etc/apt/sources.list\""
        ' > "$1/etc/apt/sources.list.d/backports.list"',
        # A second pass, because both kernels come from packages of the same name.
        "--customize-hook=APT_CONFIG=$MMDEBSTRAP_APT_CONFIG apt-get --yes"
        f' -oDPkg::Chroot-Directory="$1" -t {backports} install {" ".join(_packages("backports"))}',
        '--customize-hook=mkdir "$1/src" "$1/lab"',
    ]
    return _cached("root", "making the guest root (once, about 3 minutes)", options)


def layer(name: str) -> Path:
    """An optional set of packages, as a tree that the guests lay over the root."""
    known = sorted({path.stem for path in PACKAGE_LISTS.iterdir()} - {"base", "backports"})
    if name not in known:
        raise LabError(f"no package set is called {name!r}; there are: {', '.join(known)}")
    if (PACKAGE_LISTS / f"{name}.conda").exists():
        return conda.layer(name, _packages(name, ".conda"))
    options = [*LEAN, f"--include={','.join(_packages(name))}"]
    return _cached(f"with-{name}", f"adding the package set {name} (once)", options)


def inside(command: Sequence[str | Path]) -> list[str]:
    """The host command that runs a command among the root's programs.

    Only the system folders are replaced, so a path means the same inside and outside.
    """
    host.require("bwrap")
    root = base()
    wrapper = ["bwrap", "--die-with-parent", "--unshare-pid", "--dev", "/dev", "--proc", "/proc"]
    for name in ["usr", "etc", "boot"]:
        wrapper += ["--ro-bind", str(root / name), f"/{name}"]
    for name in ["bin", "sbin", "lib", "lib64"]:
        wrapper += ["--symlink", f"usr/{name}", f"/{name}"]
    for folder in ["/tmp", "/var/tmp", str(paths.CACHE), str(paths.CHECKOUT)]:
        wrapper += ["--bind", folder, folder]
    wrapper += ["--setenv", "PATH", "/usr/bin:/usr/sbin", "--setenv", "LC_ALL", "C.UTF-8"]
    return [*wrapper, "--", *map(str, command)]
