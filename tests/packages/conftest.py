# SPDX-License-Identifier: GPL-2.0
"""Packages, a git repository and throwaway systems to install them on."""

import shutil
import subprocess
from pathlib import Path

import pytest

from shared_lab import kernel_warnings
from tbvlab import Lab, Shape, console, host, kernels, module, paths

SHAPE = Shape(driver=False, systemd=True, package_sets=("install",))
# Takes away what the lab gives a guest. depmod reads every module, so only a few are left to it.
PREPARE = """
rm /usr/local/bin/tbv* /usr/local/lib/tbv*
sed -i '/ibverbs/,$d' /etc/modprobe.d/lab.conf
git config --global safe.directory '*'
echo 'MAKE[0]="cp /lab/release/thunderbolt_ibverbs.ko ."' >/etc/dkms/thunderbolt-ibverbs.conf

cd /usr/lib/modules
kernel=$(uname -r)
needed=$(modprobe --all --ignore-install --show-depends thunderbolt rdma_ucm |
    sed -n 's|^insmod .*/modules/||p' | sort -u)
mkdir /run/modules
cp -P --parents $needed $kernel/build $kernel/modules.* /run/modules
mount --bind /run/modules /usr/lib/modules
"""
# A throwaway overlay on a root, with no network and no sight of the host's udev.
MOUNT = """
lower=$1 scratch=$2 share=$3; shift 3
cd "$scratch"
mkdir -p changes work root
mount -t overlay -o "lowerdir=$lower,upperdir=changes,workdir=work,userxattr" root root
"""
ENTER = f"""{MOUNT}
exec bwrap --bind root / --dev /dev --proc /proc --tmpfs /run --tmpfs /tmp --bind "$share" /mnt \
    --unshare-pid --unshare-net --die-with-parent --chdir /mnt --clearenv \
    --setenv PATH /usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin --setenv HOME /tmp "$@"
"""
# The root has no rpm, so the host's works on it. It runs each package's scripts inside.
RPM = f"""{MOUNT}
for folder in dev proc; do mount --rbind /$folder root/$folder; done
mount --bind "$share" root/mnt
exec rpm --root "$PWD/root" --dbpath /var/lib/rpm --nodeps "$@"
"""


def run(*command, cwd=paths.CHECKOUT, check=True):
    done = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    assert not check or done.returncode == 0, done.stdout[-6000:]
    return done


class System:
    """Runs scripts as root in a copy of a Debian root, at the host's speed. It shares /mnt."""

    def __init__(self, root: Path, scratch: Path, share: Path):
        self.root, self.scratch, self.share = root, scratch, share
        self.changes = scratch / "changes"

    def _run(self, how, *arguments, check=True):
        enter = ["unshare", "--map-root-user", "--mount", "--net", "sh", "-ec", how, "enter"]
        return run(*enter, self.root, self.scratch, self.share, *arguments, check=check)

    def sh(self, script, check=True):
        return self._run(ENTER, "sh", "-ec", script, check=check)

    def rpm(self, *arguments):
        return self._run(RPM, *arguments)


@pytest.fixture(name="run", scope="session")
def run_fixture():
    return run


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    """A folder whose `source` is a git repository of the checkout as it is now."""
    folder = tmp_path_factory.mktemp("release")
    source = folder / "source"
    listed = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard").stdout
    for name in listed.split("\0"):
        if (paths.CHECKOUT / name).is_file():
            (source / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(paths.CHECKOUT / name, source / name)
    git = ["git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--message=Release"]):
        run(*git, *command)
    return folder


@pytest.fixture(scope="session")
def debs(release):
    """What `make deb` builds, in the release's folder `deb`."""
    run("make", "deb", cwd=release / "source")
    return shutil.move(release / "source/build/deb", release / "deb")


@pytest.fixture(scope="session")
def rpms(release, debs):
    """What `make rpm` builds. Its libraries came with `debs`, so rpm does not know of them."""
    host.install(["rpm"])
    run("make", "rpm", "ARGS=--nodeps", cwd=release / "source")
    return sorted(release.glob("source/build/rpm/RPMS/*/*.rpm"))


@pytest.fixture
def system(tmp_path, release):
    return lambda root: System(root, tmp_path, release)


@pytest.fixture(scope="module")
def guests(release, debs):
    """Two that boot systemd and udev, with nothing of ours installed.

    Under emulation the module would compile for many minutes, so DKMS is told to take the one that
    the lab built. test_dkms.py lets it compile.
    """
    shared = paths.SHARED / "release"
    shutil.rmtree(shared, ignore_errors=True)
    shutil.copytree(release, shared, ignore=shutil.ignore_patterns("build"))
    shutil.copy(module.build(kernels.find(SHAPE.kernel)) / f"updates/{module.NAME}.ko", shared)
    with Lab.up(SHAPE) as lab:
        lab.on_all("sh", "-ec", PREPARE)
        yield lab
        consoles = {host: console.Reader(host).new_text() for host in lab.hosts}
    shutil.rmtree(shared)
    assert kernel_warnings(consoles) == []
